/* `check memory`: takes the place of malloc, free and their kin. */
#include "agent/checker.h"

enum {
    SITE_PROBES = 16,
    EARLY_BLOCKS = 4096, /* these all get a guard page, and then the first of each site */
    BLOCKS_PER_SITE = 8,
    LATER_ONE_IN = 2039,
    LARGEST_ALIGNMENT = 64 * 1024,
    LARGEST_SIZE = 1 << 30,
    MARK_REACH = 512,
    FLAGS_ALIGNMENT = 0x1f, /* its logarithm, in the flags of STYLE_FLAGS */
    FLAGS_ZERO = 0x40,
};

void report_problem(const struct call *call, struct memory_report *report)
{
    struct agent_request request;

    report->stack = stack_identify(call->thread, call->registers);
    request.kind = REQUEST_CHECK;
    request.registers = (word)call->registers;
    request.report = (word)report;
    channel_ask(&request);
}

/* 0 stands for all the sites that find no room. */
uint32_t site_index(const struct call *call, uint64_t stack)
{
    word key = (word)stack;

    for (uint32_t i = 0; key && i < SITE_PROBES; i++) {
        uint32_t index = (slot_of((word)(stack ^ stack >> 32), CHECKER_SITES) + i) % CHECKER_SITES;
        struct checker_site *site = &checker()->sites[index];

        if (!index)
            continue;
        if (LOAD(*(word *)&site->stack) == key)
            return index;
        if (!call || LOAD(*(word *)&site->stack) || !CLAIM(*(word *)&site->stack, key))
            continue;
        site->stack = stack;
        if (checker()->settings.asks_for_sites) {
            struct memory_report question = {PROBLEM_NONE};

            report_problem(call, &question);
            site->is_chosen = question.is_chosen;
        }
        return index;
    }
    return 0;
}

void mark_call(const struct call *call, enum block_family family, word value)
{
    call->thread->mark = (uint64_t)value << 2 | family;
    call->thread->marked_stack_pointer = call->registers[STACK_POINTER];
    call->thread->marked_return = call->registers[RETURN_ADDRESS];
}

bool is_inside_marked_call(const struct call *call)
{
    word depth = (word)call->thread->marked_stack_pointer - call->registers[STACK_POINTER];

    return depth ? depth < MARK_REACH
                 : call->thread->marked_return == call->registers[RETURN_ADDRESS];
}

/* An operator may round a size up or keep a header, so the marked value need only be in a range. */
static enum block_family take_family(const struct call *call, word lowest, word span)
{
    bool is_marked = is_inside_marked_call(call) && marked_value(call) - lowest <= span;
    enum block_family family = is_marked ? call->thread->mark & 3 : FAMILY_MALLOC;

    call->thread->mark = 0;
    return family;
}

/* new[] goes on to new, and a sized delete to the plain one. The first call counts. */
void memory_note_operator(const struct call *call)
{
    word value = argument(call, 0);

    mark_call(call, take_family(call, value, 0) ?: call->hook->operation, value);
}

static bool deserves_guard(struct checker_site *site)
{
    uint32_t number = checker()->allocations++;

    if (site->is_chosen || checker()->settings.asks_for_sites)
        return site->is_chosen;
    return (site->guarded_count < BLOCKS_PER_SITE && ++site->guarded_count) ||
           number < EARLY_BLOCKS || number % LATER_ONE_IN == 0;
}

static void clear(word address, word size)
{
    word page = (word)1 << checker()->settings.page_bits;
    word start = (address + page - 1) & -page, end = (address + size) & -page;

    if (size > 2 * LARGEST_FILL && discard_pages(start, end - start)) {
        fill_words(address, start - address, 0);
        fill_words(end, address + size - end, 0);
    } else {
        fill_words(address, size, 0);
    }
}

/* Unless it `writes` them, returns whether both fences are whole. */
static bool write_or_check_fences(const struct checked_block *block, bool writes)
{
    const word pattern = (word)-1 / 0xff * FENCE_BYTE;
    word differences = 0;

    for (int is_before = 0; is_before < 2; is_before++) {
        uint32_t size = fence_size(&checker()->settings, block->address, block->size, is_before);
        volatile uint8_t *fence =
            (uint8_t *)(word)(block->address + (is_before ? -(uint64_t)size : block->size));

        for (uint32_t i = 0; i < size;) {
            bool is_word = (word)(fence + i) % sizeof(word) == 0 && size - i >= sizeof(word);

            if (writes && is_word)
                *(volatile word *)(fence + i) = pattern;
            else if (writes)
                fence[i] = FENCE_BYTE;
            else
                differences |= is_word ? *(volatile word *)(fence + i) ^ pattern
                                       : (word)(fence[i] ^ FENCE_BYTE);
            i += is_word ? sizeof(word) : 1;
        }
    }
    return !differences;
}

/* Returns 0 if the call must go to the real allocator. */
static word allocate(const struct call *call, word size, word alignment, bool is_zeroed)
{
    struct checked_block block = {
        .size = size, .family = take_family(call, size - LARGEST_ALIGNMENT, LARGEST_ALIGNMENT)};

    if (size > LARGEST_SIZE)
        return 0;
    block.stack = stack_identify(call->thread, call->registers);

    uint32_t site = site_index(call, block.stack);

    bool is_exact = checker()->settings.guards_exactly && !call->hook->alignment_argument &&
                    alignment <= sizeof(word);

    alignment = alignment < 2 * sizeof(word) ? 2 * sizeof(word) : alignment;
    if (deserves_guard(&checker()->sites[site]))
        guarded_allocate(&block, is_exact ? 1 : alignment);
    if (!block.address)
        fenced_allocate(&block, alignment);
    if (!block.address)
        return 0;
    if (is_zeroed)
        clear((word)block.address, size);
    else
        fill_words((word)block.address, size < LARGEST_FILL ? size : LARGEST_FILL,
                   fill_pattern(site, false));
    write_or_check_fences(&block, true);
    send_event(call, EVENT_ALLOCATE, (word)block.address, size, block.stack);
    return (word)block.address;
}

static bool run_allocation(const struct call *call)
{
    const struct agent_hook *hook = call->hook;
    word size = argument(call, hook->size_argument), first = argument(call, 0);
    word page = (word)1 << checker()->settings.page_bits;
    word alignment = hook->alignment_argument ? argument(call, hook->alignment_argument - 1U)
                     : hook->operation        ? page
                                              : sizeof(word);
    bool is_through_pointer = hook->kind == HOOK_ALLOCATE_THROUGH_POINTER;
    bool is_zeroed = hook->count_argument != AGENT_NO_ARGUMENT;

    if (hook->operation == STYLE_WHOLE_PAGES && size <= LARGEST_SIZE)
        size = (size + page - 1) & -page;

    bool is_usual =
        hook->operation != STYLE_FLAGS && alignment >= (is_through_pointer ? sizeof(word) : 1) &&
        alignment <= LARGEST_ALIGNMENT && !(alignment & (alignment - 1)) &&
        !(is_zeroed && __builtin_mul_overflow(size, argument(call, hook->count_argument), &size));
    word address = is_usual ? allocate(call, size, alignment, is_zeroed) : 0;

    if (!address) {
        bool is_done = run_allocator(call);

        checker()->settings.has_foreign_blocks |=
            !is_done || !call->registers[0] == is_through_pointer;
        return is_done;
    }
    if (is_through_pointer)
        *(word *)first = address;
    call->registers[0] = is_through_pointer ? 0 : address;
    return true;
}

static void release(const struct call *call, struct checked_block *block)
{
    send_event(call, EVENT_FREE, (word)block->address, 0, 0);
    block->freed_stack = stack_identify(call->thread, call->registers);
    block->is_freed = true;
    if (checker_guards(&checker()->settings, block->address))
        guarded_quarantine(block);
    else
        fenced_quarantine(call, block);
}

static void copy_block(word to, const struct checked_block *from, word size)
{
    size = size < from->size ? size : (word)from->size;

    word words = (to | (word)from->address) % sizeof(word) ? 0 : size / sizeof(word);

    for (word i = 0; i < words; i++)
        ((volatile word *)to)[i] = ((const word *)(word)from->address)[i];
    for (word i = words * sizeof(word); i < size; i++)
        ((volatile uint8_t *)to)[i] = ((const uint8_t *)(word)from->address)[i];
}

/* Every realloc moves its block, so that a stale pointer is found. False if the old block stays. */
static bool move_block(const struct call *call, const struct checked_block *old, bool is_checking)
{
    word size = argument(call, call->hook->size_argument);
    word flags = call->hook->operation == STYLE_FLAGS ? argument(call, 2) : 0;
    word alignment = (word)1 << (flags & FLAGS_ALIGNMENT);
    word address = is_checking && (size || !old->address) && alignment <= LARGEST_ALIGNMENT
                       ? allocate(call, size, alignment, flags & FLAGS_ZERO)
                       : 0;

    /* jemalloc aligns a block to the largest power of two that divides its size, up to a page. */
    if (!address && size &&
        (address = call_real(SHORTCUT_MALLOC, (size + alignment - 1) & -alignment))) {
        if (flags & FLAGS_ZERO)
            clear(address, size);
        checker()->settings.has_foreign_blocks = true;
        if (call->thread)
            note_allocation(call, address, size);
    }
    if (address)
        copy_block(address, old, size);
    call->registers[0] = address;
    return address || !size;
}

/* Reports what is wrong with freeing `address`. True if it is a live block of the agent's. */
static bool inspect(const struct call *call, word address, struct memory_report *report)
{
    struct checked_block *block = &report->block;
    bool is_live = block_find(address, false, block) && !block->is_freed;

    report->start = address;
    report->other = take_family(call, address, is_live ? (word)block->size : 0);
    report->problem = PROBLEM_NONE;
    if (is_live) {
        if (!write_or_check_fences(block, false))
            report->problem = PROBLEM_FENCE;
        else if (block->family != report->other && !checker()->settings.ignores_families)
            report->problem = PROBLEM_FAMILY;
        if (report->problem)
            report_problem(call, report);
        return true;
    }
    if (block_find(address, true, block)) {
        report->problem = PROBLEM_BAD_FREE;
    } else if (fenced_owns(address)) {
        *block = (struct checked_block){.address = address};
        report->problem = PROBLEM_FENCE;
    } else if (!checker()->settings.has_foreign_blocks ||
               checker_guards(&checker()->settings, address)) {
        *block = (struct checked_block){0};
        report->problem = PROBLEM_BAD_FREE;
    }
    if (report->problem)
        report_problem(call, report);
    if (report->problem == PROBLEM_FENCE)
        send_event(call, EVENT_FREE, address, 0, 0);
    return false;
}

bool memory_intercept(const struct call *call)
{
    if (call->hook->kind < HOOK_RESIZE)
        return run_allocation(call);

    word address = argument(call, 0);
    struct memory_report report;

    if (!address) {
        call->thread->mark = 0;
        if (call->hook->kind == HOOK_RESIZE)
            move_block(call, &(struct checked_block){0}, true);
    } else if (inspect(call, address, &report)) {
        if (call->hook->kind == HOOK_FREE || move_block(call, &report.block, true))
            release(call, &report.block);
    } else if (report.problem) {
        call->registers[0] = 0;
    } else {
        return run_allocator(call);
    }
    return true;
}

bool memory_serve_unchecked(const struct call *call)
{
    const struct agent_hook *hook = call->hook;
    word address = argument(call, 0);
    bool is_guarded = checker_guards(&checker()->settings, address);
    struct checked_block block;

    if (!is_guarded && !fenced_owns(address))
        return false;

    bool is_live = block_find(address, false, &block) && !block.is_freed;

    call->registers[0] = is_live && hook->kind == HOOK_MEASURE ? (word)block.size : 0;
    if (!is_live || hook->kind == HOOK_MEASURE ||
        (hook->kind == HOOK_RESIZE && !move_block(call, &block, false)))
        return true;
    if (is_guarded)
        guarded_release(&block);
    else
        fenced_release(address);
    return true;
}
