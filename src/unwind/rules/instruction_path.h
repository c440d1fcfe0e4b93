/* Simulates one path through a function: what each register holds, and where it was saved. */
#pragma once

#include "unwind/rules/rule.h"

struct scan_start {
    const struct arch_ops *arch;
    struct code code;
    size_t offset; /* in `code`, of the next instruction to run */
    unsigned mode; /* an address's mode bits: 1 for Thumb */
    bool is_return_address;
    bool has_frame; /* for a prologue scan: the return address is known to be saved by now */
};

/* Places are in terms of the registers as they were at the start. */
struct path {
    size_t offset;
    unsigned calls;            /* how many the path has passed */
    unsigned conditional_left; /* instructions left in a Thumb IT block */
    bool is_past_switch;       /* it has fallen through an indirect jump, and gives no rule */
    int32_t top_at_call;       /* SP's highest offset at any of those calls */
    struct place values[REGISTER_LIMIT];
    uint64_t saved;                        /* a bit for each register pushed unchanged */
    struct place saved_at[REGISTER_LIMIT]; /* where each of those was stored */
};

void path_init(struct path *path, const struct frame_ops *ops, size_t offset);

/* Applies all of the instruction's effects but a jump or a call. */
void path_execute(struct path *path, const struct arch_ops *arch,
                  const struct instruction *instruction);

/* Forgets the registers that a callee may change. */
void path_pass_call(struct path *path, const struct frame_ops *ops);

static inline bool is_register_sum(struct place place)
{
    return place.base < REGISTER_LIMIT && !place.is_loaded;
}

static inline bool is_worth_saving(const struct frame_ops *ops, unsigned number)
{
    return ops->preserved & REGISTER_BIT(number) || number == ops->link_register;
}

static inline struct instruction decode_at(const struct scan_start *start, size_t offset)
{
    return start->arch->frames->decode(&start->code, offset, start->mode);
}
