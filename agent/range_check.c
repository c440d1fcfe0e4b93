/* `check memory`: the arguments of memcpy, strcpy, write and their kin, before the call runs. */
#include "agent/checker.h"

enum {
    MOST_VECTORS = 1024,
    MESSAGE_VECTORS = 2, /* the words of a struct msghdr that hold msg_iov and msg_iovlen */
};

/* Returns whether the range lies in a live block, which is then in `report`. */
static bool check_range(const struct call *call, enum memory_problem problem, word start, word size,
                        struct memory_report *report)
{
    const struct checked_block *block = &report->block;

    report->problem = PROBLEM_NONE;
    if (!size || !block_find(start, true, &report->block))
        return false;

    word offset = start - (word)block->address;

    if (!block->is_freed && offset <= block->size && size <= block->size - offset)
        return true;
    report->problem = problem;
    report->start = start;
    report->size = size;
    report_problem(call, report);
    return false;
}

/* In bytes, without the terminator. It reads nothing outside a block, or in a freed one. */
static word string_size(word start, word unit, word limit)
{
    struct checked_block block;
    word size = 0;

    if (block_find(start, true, &block)) {
        word offset = start - (word)block.address;
        word room = block.is_freed || offset > block.size ? 0 : (word)block.size - offset;

        limit = limit < room ? limit : room;
    }
    while (size + unit <= limit &&
           (unit == 1 ? *(const uint8_t *)(start + size) : *(const uint32_t *)(start + size)))
        size += unit;
    return size;
}

static void check_copy(const struct call *call, enum range_operation operation)
{
    const word unit = call->hook->count_argument, to = argument(call, 0), from = argument(call, 1);
    const bool has_count = operation != RANGE_COPY_STRING && operation != RANGE_APPEND;
    word count = has_count ? argument(call, 2) * unit : (word)-1;
    word read = operation == RANGE_SET ? 0 : count, written = count;
    struct memory_report report;

    if (operation >= RANGE_COPY_STRING) {
        word length = string_size(from, unit, count);

        read = length < count ? length + unit : count;
        if (operation != RANGE_COPY_PADDED)
            written =
                (operation >= RANGE_APPEND ? string_size(to, unit, (word)-1) : 0) + length + unit;
    }
    check_range(call, PROBLEM_READ, from, read, &report);
    check_range(call, PROBLEM_WRITE, to, written, &report);

    /* A fortified form's last argument is the size of the object. */
    word room = call->hook->size_argument ? argument(call, call->hook->size_argument) : (word)-1;

    /* Some libraries' memmove goes on to memcpy. Compilers copy a struct onto itself. */
    word range = (to ^ from * 31 ^ count * 997) << 2 >> 2;
    bool may_overlap = operation == RANGE_MOVE || (operation == RANGE_COPY && to == from) ||
                       (marked_value(call) == range && is_inside_marked_call(call));

    if (operation == RANGE_MOVE)
        mark_call(call, FAMILY_MALLOC, range);
    if (!report.problem && room != (word)-1 && written > room * unit)
        report = (struct memory_report){PROBLEM_FORTIFIED, .size = written, .other = room * unit};
    else if (!may_overlap && read && written && (to - from < read || from - to < written))
        report = (struct memory_report){PROBLEM_OVERLAP, .start = to, .size = written,
                                        .other = from, .other_size = read};
    else
        return;
    report_problem(call, &report);
}

/* The kernel would refuse a bad address, so the agent reads only blocks and the caller's stack. */
static bool is_readable(const struct call *call, word start, word size,
                        struct memory_report *report)
{
    word low = call->registers[STACK_POINTER], high = (word)call->thread->stack_high;

    if (check_range(call, PROBLEM_READ, start, size, report))
        return true;
    report->block.address = 0;
    return low >= call->thread->stack_low && start >= low && start < high && size <= high - start;
}

/*
 * How many bytes must match a pattern, to keep the chance of a false finding in the whole run below
 * 1 in 10,000. Only bytes that are not ASCII can match by chance.
 */
static word shortest_run(void)
{
    word length = 3;

    for (uint32_t limit = 160; length < 7 && LOAD(checker()->non_ascii_bytes) > limit; limit *= 256)
        length++;
    return length;
}

/* In a block whose pattern is known, a few bytes are enough. Returns `size` if there are none. */
static word find_own_pattern(const uint8_t *bytes, word size, uint64_t stack)
{
    const uint64_t pattern = fill_pattern(site_index(0, stack), false);
    uint32_t high_bytes = 0, before = LOAD(checker()->non_ascii_bytes);

    /* Text can match nothing. */
    for (word i = 0; i < size; i++)
        high_bytes += bytes[i] >> 7;
    STORE(checker()->non_ascii_bytes,
          before + high_bytes < before ? UINT32_MAX : before + high_bytes);
    for (word i = 0, run = 0, needed = shortest_run(); high_bytes && i < size; i++) {
        run = bytes[i] == ((const uint8_t *)&pattern)[(word)(bytes + i) % 8] ? run + 1 : 0;
        if (run == needed)
            return i + 1 - run;
    }
    return size;
}

/* Bytes that were copied from another block name its site by a whole pattern. */
static word find_any_pattern(const uint8_t *bytes, word size, uint64_t *stack)
{
    uint64_t window = 0;

    for (word i = 0; i < size; i++) {
        window = window >> 8 | (uint64_t)bytes[i] << 56;
        if (bytes[i] == fill_pattern(0, false) >> 56 &&
            window == fill_pattern(fill_pattern_site(window), false) &&
            (*stack = checker()->sites[fill_pattern_site(window)].stack))
            return i - 7;
    }
    return size;
}

static void check_sent(const struct call *call, word start, word size)
{
    const uint8_t *bytes = (const uint8_t *)start;
    struct memory_report report;

    if (!is_readable(call, start, size, &report))
        return;
    report.other = report.block.address ? find_own_pattern(bytes, size, report.block.stack) : size;
    if (report.other == size) {
        report.block.address = 0;
        report.other = find_any_pattern(bytes, size, &report.block.stack);
    }
    report.problem = PROBLEM_UNSET;
    report.start = start;
    report.size = size;
    if (report.other < size)
        report_problem(call, &report);
}

static void check_vectors(const struct call *call, word vectors, word count)
{
    struct memory_report report;

    if (count > MOST_VECTORS || !is_readable(call, vectors, 2 * count * sizeof(word), &report))
        return;
    for (const word *vector = (const word *)vectors; count--; vector += 2) {
        if (call->hook->operation < RANGE_SEND)
            check_range(call, PROBLEM_WRITE, vector[0], vector[1], &report);
        else
            check_sent(call, vector[0], vector[1]);
    }
}

void memory_check_ranges(const struct call *call)
{
    enum range_operation operation = call->hook->operation;
    word second = argument(call, 1), third = argument(call, 2);
    struct memory_report report;

    if (operation < RANGE_RECEIVE)
        check_copy(call, operation);
    else if (operation == RANGE_RECEIVE)
        check_range(call, PROBLEM_WRITE, second, third, &report);
    else if (operation == RANGE_SEND)
        check_sent(call, second, third);
    else if (operation == RANGE_SEND_ITEMS)
        check_sent(call, argument(call, 0), second * third);
    else if (operation == RANGE_SEND_VECTOR || operation == RANGE_RECEIVE_VECTOR)
        check_vectors(call, second, (uint32_t)third);
    else if (is_readable(call, second, (MESSAGE_VECTORS + 2) * sizeof(word), &report))
        check_vectors(call, ((const word *)second)[MESSAGE_VECTORS],
                      (uint32_t)((const word *)second)[MESSAGE_VECTORS + 1]);
}
