#include "unwind/rules/instruction_scan.h"

#include "base/map.h"

enum {
    INSTRUCTION_BUDGET = 4000,
    WAITING_PATH_LIMIT = 24,
    PROLOGUE_REACH = 8192,
    PROLOGUE_LEAD = 4, /* instructions that may make room before the return address is saved */
    PROLOGUE_LENGTH = 48,
};

/* Places are in terms of the registers as they were at the start. */
struct path {
    size_t offset;
    unsigned calls;
    unsigned conditional_left;
    int32_t top_at_call; /* the highest stack pointer at a call */
    struct place values[REGISTER_LIMIT];
    uint64_t saved;                        /* a bit for each one whose first value was stored */
    struct place saved_at[REGISTER_LIMIT]; /* and where */
};

static struct place unknown(void)
{
    return place_at(UNKNOWN_VALUE, 0);
}

static bool is_register_sum(struct place place)
{
    return place.base < REGISTER_LIMIT && !place.is_loaded;
}

static bool is_worth_saving(const struct frame_ops *ops, unsigned number)
{
    return ops->preserved & REGISTER_BIT(number) || number == ops->link_register;
}

static void path_pass_call(struct path *path, const struct frame_ops *ops)
{
    struct place top = path->values[ops->stack_pointer];

    if (top.base == ops->stack_pointer && !top.is_loaded)
        path->top_at_call = MAX(path->top_at_call, top.offset);
    for (unsigned number = 0; number < ops->register_count; number++) {
        if (!(ops->preserved & REGISTER_BIT(number)) && number != ops->stack_pointer)
            path->values[number] = unknown();
    }
}

static void path_init(struct path *path, const struct frame_ops *ops, size_t offset)
{
    path->offset = offset;
    path->calls = path->conditional_left = 0;
    path->top_at_call = INT32_MIN;
    path->saved = 0;
    for (unsigned number = 0; number < REGISTER_LIMIT; number++)
        path->values[number] = place_at(number, 0);
    path->values[ops->program_counter] = unknown();
}

static struct place path_load(const struct path *path, struct place word)
{
    for (uint64_t left = path->saved; left; left &= left - 1) {
        unsigned number = (unsigned)__builtin_ctzll(left);

        if (place_equals(path->saved_at[number], word))
            return place_at(number, 0);
    }
    return word;
}

/* A later copy of a register is not its first value: not every write to it is followed. */
static void path_store(struct path *path, const struct frame_ops *ops, unsigned number,
                       struct place word)
{
    if (is_worth_saving(ops, number) && word.base == ops->stack_pointer &&
        place_equals(path->values[number], place_at(number, 0)) &&
        !(path->saved & REGISTER_BIT(number))) {
        path->saved |= REGISTER_BIT(number);
        path->saved_at[number] = word;
    }
}

static void path_transfer(struct path *path, const struct arch_ops *arch,
                          const struct instruction *instruction)
{
    struct place base = path->values[instruction->base];

    for (unsigned i = 0; i < instruction->transfer_count; i++) {
        unsigned number = instruction->transferred[i];
        int32_t offset =
            offset_sum(base.offset, instruction->offset + (int64_t)i * arch->word_size);
        struct place word = is_register_sum(base) ? place_loaded(base.base, offset) : unknown();

        if (number == NO_REGISTER)
            continue;
        if (instruction->is_load)
            path->values[number] = path_load(path, word);
        else
            path_store(path, arch->frames, number, word);
    }
}

static struct place path_sum(const struct path *path, const struct instruction *instruction)
{
    unsigned source = instruction->source;
    struct place sum = source < REGISTER_LIMIT ? path->values[source] : place_at(source, 0);
    int64_t addend = instruction->addend;

    if (instruction->index_scale) {
        struct place index = path->values[instruction->index];

        if (index.base != NO_REGISTER)
            return unknown();
        addend += (int64_t)instruction->index_scale * index.offset;
    }
    if (sum.is_loaded && addend)
        return unknown();
    sum.offset = offset_sum(sum.offset, addend);
    return sum;
}

/* Applies all of the instruction's effects but a jump. */
static void path_execute(struct path *path, const struct arch_ops *arch,
                         const struct instruction *instruction)
{
    path_transfer(path, arch, instruction);
    if (instruction->target != NO_REGISTER)
        path->values[instruction->target] = path_sum(path, instruction);
    path->offset += instruction->size;
}

static struct instruction decode_at(const struct scan_start *start, size_t offset)
{
    const struct frame_ops *ops = start->arch->frames;

    return (ops->decode ?: ops->decode_simple)(&start->code, offset, start->mode);
}

static bool is_in_frame(struct place word, struct place cfa, const struct frame_ops *ops)
{
    return word.is_loaded && word.base == cfa.base && word.offset < cfa.offset &&
           (word.base != ops->stack_pointer || word.offset >= 0);
}

/*
 * After a call that never returns, a path runs into the next function. With a link register, that
 * one's return address is unknown. Without, it seems to be on top of the stack at the call.
 */
static bool has_overrun(const struct path *path, const struct frame_ops *ops,
                        struct place return_address)
{
    return ops->link_register == NO_REGISTER && return_address.base == ops->stack_pointer &&
           return_address.offset <= path->top_at_call;
}

/* A frame can have two bases: the stack pointer and the frame pointer. */
static bool rule_from_return(const struct path *path, const struct frame_ops *ops,
                             struct place return_address, struct frame_rule *rule)
{
    struct place cfa = path->values[ops->stack_pointer];
    bool is_in_register = is_register_sum(return_address) && !return_address.offset &&
                          is_worth_saving(ops, return_address.base);

    if (!is_register_sum(cfa) || (cfa.base == ops->stack_pointer && cfa.offset < 0) ||
        !(is_in_register || is_in_frame(return_address, cfa, ops)) ||
        has_overrun(path, ops, return_address))
        return false;
    *rule = (struct frame_rule){.kind = RULE_STEP, .cfa = cfa, .return_address = return_address};
    for (unsigned number = 0; number < ops->register_count; number++) {
        if (ops->preserved & REGISTER_BIT(number) && is_in_frame(path->values[number], cfa, ops))
            rule_restore(rule, number, path->values[number]);
    }
    return true;
}

struct search {
    const struct scan_start *start;
    bool may_pass_calls;
    unsigned budget;
    struct map jumps_seen;
    struct path *waiting;
    size_t waiting_count;

    enum scan_result result;
    struct frame_rule *rule;
};

static void search_add(struct search *search, const struct path *path)
{
    if (search->waiting_count < WAITING_PATH_LIMIT)
        search->waiting[search->waiting_count++] = *path;
}

/* The one that has passed the fewest calls is the likeliest to be a path that can run. */
static struct path search_take(struct search *search)
{
    struct path *best = search->waiting;

    for (size_t i = 1; i < search->waiting_count; i++) {
        if (search->waiting[i].calls <= best->calls)
            best = &search->waiting[i];
    }

    struct path path = *best;

    *best = search->waiting[--search->waiting_count];
    return path;
}

static void search_end_path(struct search *search, struct path *path,
                            const struct instruction *last)
{
    const struct frame_ops *ops = search->start->arch->frames;

    if (last->flow == FLOW_CALL && search->may_pass_calls) {
        path->calls++;
        path_pass_call(path, ops);
        search_add(search, path);
    } else if (last->flow == FLOW_CALL) {
        /* The frame is as it will be at that call, so this is neither prologue nor epilogue. */
        if (place_equals(path->values[ops->stack_pointer], place_at(ops->stack_pointer, 0)))
            search->budget = 0;
    } else if (last->flow == FLOW_RETURN) {
        if (rule_from_return(path, ops, path->values[last->through], search->rule))
            search->result = SCAN_RETURNED;
    } else if (last->flow == FLOW_INDIRECT && search->result == SCAN_FAILED) {
        if (rule_from_return(path, ops, path->values[ops->link_register], search->rule))
            search->result = SCAN_JUMPED_AWAY;
    }
}

/* Takes every conditional branch, and queues the path that falls through. */
static void search_follow(struct search *search, struct path *path)
{
    while (search->budget && path->offset < search->start->code.size) {
        size_t offset = path->offset;
        struct instruction instruction = decode_at(search->start, offset);
        bool is_conditional = instruction.is_conditional || path->conditional_left;

        search->budget--;
        path->conditional_left =
            path->conditional_left ? path->conditional_left - 1 : instruction.conditional_after;
        if (instruction.flow != FLOW_NEXT && map_put(&search->jumps_seen, offset)->number++)
            return;
        if (instruction.flow != FLOW_NEXT && is_conditional) {
            path->offset = offset + instruction.size;
            search_add(search, path);
            path->offset = offset;
        }
        path_execute(path, search->start->arch, &instruction);
        if (instruction.flow == FLOW_JUMP) {
            path->offset = offset + (size_t)instruction.distance;
        } else if (instruction.flow != FLOW_NEXT) {
            search_end_path(search, path, &instruction);
            return;
        }
    }
}

enum scan_result scan_to_return(const struct scan_start *start, bool may_pass_calls,
                                struct frame_rule *rule)
{
    struct path waiting[WAITING_PATH_LIMIT]; /* too large to clear for each search */
    struct search search = {
        .waiting = waiting,
        .start = start,
        .may_pass_calls = may_pass_calls,
        .budget = INSTRUCTION_BUDGET,
        .waiting_count = 1,
        .rule = rule,
    };

    path_init(&search.waiting[0], start->arch->frames, start->offset);
    if (start->is_return_address)
        path_pass_call(&search.waiting[0], start->arch->frames);
    while (search.waiting_count && search.budget && search.result != SCAN_RETURNED) {
        struct path path = search_take(&search);

        search_follow(&search, &path);
    }
    map_free(&search.jumps_seen);
    return search.result;
}

static bool lowers_stack(const struct instruction *instruction, const struct frame_ops *ops)
{
    return instruction->target == ops->stack_pointer && instruction->source == ops->stack_pointer &&
           (instruction->addend < 0 || instruction->index_scale < 0);
}

static bool saves_link(const struct instruction *instruction, const struct frame_ops *ops)
{
    return !instruction->is_load && instruction->base == ops->stack_pointer &&
           memchr(instruction->transferred, ops->link_register, instruction->transfer_count);
}

/* Simulates from `first` to the scan's start or the first call, then inverts the effect. */
static bool rule_from_prologue(const struct scan_start *start, size_t first,
                               struct frame_rule *rule)
{
    const struct frame_ops *ops = start->arch->frames;
    struct path path;

    path_init(&path, ops, first);
    for (unsigned i = 0; i < PROLOGUE_LENGTH && path.offset < start->offset; i++) {
        struct instruction instruction = decode_at(start, path.offset);

        if (instruction.flow != FLOW_NEXT &&
            !(instruction.flow == FLOW_JUMP && instruction.is_conditional))
            break;
        path_execute(&path, start->arch, &instruction);
    }

    struct place top = path.values[ops->stack_pointer];

    if (top.base != ops->stack_pointer || top.is_loaded || top.offset > 0)
        return false;
    *rule = rule_at_entry(start->arch, ORIGIN_GUESS);

    int32_t pushed_by_call = rule->cfa.offset;

    rule->cfa.offset = offset_sum(pushed_by_call, -(int64_t)top.offset);
    for (unsigned number = 0; number < ops->register_count; number++) {
        if (!(path.saved & REGISTER_BIT(number)))
            continue;

        struct place word =
            place_loaded(CFA, offset_sum(path.saved_at[number].offset, -pushed_by_call));

        if (number == ops->link_register)
            rule->return_address = word;
        else
            rule_restore(rule, number, word);
    }
    return rule->return_address.is_loaded || !start->is_return_address;
}

/* The earliest of the few instructions before `offset` that makes room on the stack. */
static size_t prologue_start(const struct scan_start *start, size_t offset, size_t earliest,
                             size_t step)
{
    size_t first = offset;

    for (size_t back = step; back <= 4 * PROLOGUE_LEAD && offset >= earliest + back; back += step) {
        struct instruction instruction = decode_at(start, offset - back);

        if (instruction.flow != FLOW_NEXT)
            break;
        if (lowers_stack(&instruction, start->arch->frames) && instruction.size <= back)
            first = offset - back - (instruction.index_scale ? 4 : 0);
    }
    return first;
}

bool scan_prologue(const struct scan_start *start, size_t earliest, struct frame_rule *rule)
{
    size_t step = start->mode ? 2 : 4;
    size_t offset = start->offset;

    /* x86 cannot be read backwards. The cold part of a function has a name, but no prologue. */
    if (!start->arch->frames->decode)
        return earliest && rule_from_prologue(start, earliest, rule) && rule->restored_count;
    while (offset >= earliest + step && start->offset - offset < PROLOGUE_REACH) {
        offset -= step;

        struct instruction instruction = decode_at(start, offset);

        if (saves_link(&instruction, start->arch->frames) &&
            rule_from_prologue(start, prologue_start(start, offset, earliest, step), rule) &&
            rule->return_address.is_loaded)
            return true;
        /* That return ends the function before, so this one is a leaf. */
        if (instruction.flow == FLOW_RETURN && !start->is_return_address)
            return rule_from_prologue(start, offset + instruction.size, rule);
    }
    return offset == earliest && rule_from_prologue(start, earliest, rule);
}

bool scan_awaits_frame_pointer(const struct scan_start *start)
{
    const struct frame_ops *ops = start->arch->frames;

    for (size_t i = 0, offset = start->offset; i < PROLOGUE_LENGTH; i++) {
        struct instruction instruction = decode_at(start, offset);

        if (instruction.flow != FLOW_NEXT)
            break;
        if (instruction.target == ops->frame_pointer && instruction.source == ops->stack_pointer)
            return true;
        offset += instruction.size;
    }
    return false;
}
