#include "unwind/rules/instruction_scan.h"

#include "base/map.h"

enum {
    INSTRUCTION_BUDGET = 4000,
    WAITING_PATH_LIMIT = 24,
};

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

/* As the tables have it, since a walk has a fast path for registers saved below the CFA. */
static struct place from_cfa(struct place word, struct place cfa)
{
    return word.is_loaded ? place_loaded(CFA, offset_sum(word.offset, -(int64_t)cfa.offset)) : word;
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
    *rule = (struct frame_rule){
        .kind = RULE_STEP, .cfa = cfa, .return_address = from_cfa(return_address, cfa)};
    for (unsigned number = 0; number < ops->register_count; number++) {
        if (ops->preserved & REGISTER_BIT(number) && is_in_frame(path->values[number], cfa, ops))
            rule_restore(rule, number, from_cfa(path->values[number], cfa));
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

    bool has_frame; /* a path has shown that the return address was saved before the start */
    enum scan_result result;
    struct frame_rule *rule;
};

static void search_add(struct search *search, const struct path *path)
{
    if (search->waiting_count < WAITING_PATH_LIMIT)
        search->waiting[search->waiting_count++] = *path;
}

/* A call may never return, and a switch never falls through: such a path may be impossible. */
static unsigned doubt_of(const struct path *path)
{
    return path->calls + (path->is_past_switch ? INSTRUCTION_BUDGET : 0);
}

static struct path search_take(struct search *search)
{
    struct path *best = search->waiting;

    for (size_t i = 1; i < search->waiting_count; i++) {
        if (doubt_of(&search->waiting[i]) <= doubt_of(best))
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
        search->has_frame |=
            ops->link_register != NO_REGISTER && !(path->saved & REGISTER_BIT(ops->link_register));
        path->calls++;
        path_pass_call(path, ops);
        search_add(search, path);
    } else if (last->flow == FLOW_CALL) {
        /* The frame is as it will be at that call, so this is neither prologue nor epilogue. */
        if (place_equals(path->values[ops->stack_pointer], place_at(ops->stack_pointer, 0)))
            search->budget = 0;
    } else if (last->flow == FLOW_RETURN && path->is_past_switch) {
        search->has_frame |= path->values[last->through].is_loaded;
    } else if (last->flow == FLOW_RETURN) {
        if (rule_from_return(path, ops, path->values[last->through], search->rule))
            search->result = SCAN_RETURNED;
    } else if (ops->link_register != NO_REGISTER) {
        if (last->flow == FLOW_INDIRECT && search->result == SCAN_FAILED && !path->is_past_switch &&
            rule_from_return(path, ops, path->values[ops->link_register], search->rule))
            search->result = SCAN_JUMPED_AWAY;
        /* A case of a switch may follow, and show the frame. Another function would show none. */
        if (search->may_pass_calls && !search->has_frame && !path->is_past_switch) {
            path->is_past_switch = true;
            search_add(search, path);
        }
    }
}

/* A jump after the return address has been popped is a tail call, and so as good as a return. */
static bool is_tail_call(const struct path *path, const struct frame_ops *ops)
{
    unsigned link = ops->link_register;

    if (link == NO_REGISTER)
        return false;

    struct place top = path->values[ops->stack_pointer];
    struct place word =
        path->saved & REGISTER_BIT(link) ? path->saved_at[link] : path->values[link];

    return word.is_loaded && word.base == top.base && word.offset < top.offset;
}

/* Takes every conditional branch, and queues the path that falls through. */
static void search_follow(struct search *search, struct path *path)
{
    const struct frame_ops *ops = search->start->arch->frames;
    struct path unpopped; /* a conditional pop happens only if the branch after it is taken */
    bool has_popped = false;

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
            struct path *other = has_popped ? &unpopped : path;

            other->offset = offset + instruction.size;
            other->conditional_left = path->conditional_left;
            search_add(search, other);
            path->offset = offset;
        }
        if (!is_conditional || instruction.flow != FLOW_NEXT) {
            has_popped = false;
        } else if (!has_popped && instruction.target == ops->stack_pointer) {
            unpopped = *path;
            has_popped = true;
        }
        path_execute(path, search->start->arch, &instruction);
        if (instruction.flow == FLOW_JUMP && is_tail_call(path, ops)) {
            instruction.flow = FLOW_RETURN;
            instruction.through = ops->link_register;
        }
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
    /* A jump that leaves the saved return address on the stack is a switch, and no tail call. */
    if (search.has_frame && search.result != SCAN_RETURNED &&
        (search.result == SCAN_FAILED || !rule->return_address.is_loaded))
        return SCAN_IN_FRAME;
    return search.result;
}
