/* An unwind rule: how to get from the frame at one address to its caller's, from any source. */
#pragma once

#include "arch/arch.h"
#include "arch/frames.h"

enum {
    CFA = 0xfd /* in place of a register: the canonical frame address, the caller's stack pointer */
};

/*
 * The value of register `base` plus `offset` or, if `is_loaded`, the word at that address. `base`
 * is a DWARF number, CFA, UNKNOWN_VALUE, or NO_REGISTER for a constant.
 */
struct place {
    int32_t offset;
    uint8_t base;
    bool is_loaded;
    uint8_t target; /* in a rule's list: the register that gets the value */
    uint8_t unused; /* keep it 0: rules are compared as bytes */
};

static inline struct place place_at(unsigned base, int32_t offset)
{
    return (struct place){.base = (uint8_t)base, .offset = offset};
}

static inline struct place place_loaded(unsigned base, int32_t offset)
{
    return (struct place){.base = (uint8_t)base, .offset = offset, .is_loaded = true};
}

static inline bool place_equals(struct place left, struct place right)
{
    return left.base == right.base && left.offset == right.offset &&
           left.is_loaded == right.is_loaded;
}

/* Offsets come from files, so they wrap and never overflow. */
static inline int32_t offset_sum(int64_t left, int64_t right)
{
    return (int32_t)(uint32_t)((uint64_t)left + (uint64_t)right);
}

enum rule_kind {
    RULE_NONE,
    RULE_STEP,         /* `cfa`, `return_address` and `restored` lead to the caller */
    RULE_ROOT,         /* the first function of a thread or fibre: it has no caller */
    RULE_SIGNAL,       /* the kernel saved the interrupted registers on the stack */
    RULE_STACK_SWITCH, /* the caller's frame is on another stack */

    /* On 32-bit ARM, only a guess leads out of these: see arm_throw.h. */
    RULE_THROW,
    RULE_END_CLEANUP,
};

/* Where a rule is from, which says how far it is trusted. */
enum rule_origin {
    ORIGIN_NO_FILE, /* a RULE_STEP of this origin is a guess from JIT code */
    ORIGIN_NO_TABLE,
    ORIGIN_EXACT,           /* CFI, Go's table, or code that is recognised */
    ORIGIN_CHECKED,         /* exidx and the like: trusted if it returns to just after a call */
    ORIGIN_GUESS,           /* checked likewise, but from the instructions alone */
    ORIGIN_GUESS_NO_RETURN, /* from the prologue of a function that may have no caller */
};

enum {
    RULE_RESTORED_LIMIT = 13
};

/* A zeroed rule is RULE_NONE. */
struct frame_rule {
    uint8_t kind;                  /* enum rule_kind */
    uint8_t origin;                /* enum rule_origin */
    bool is_return_site : 1;       /* the rule's own address is a plausible return address */
    bool awaits_frame_pointer : 1; /* in a prologue: the frame pointer is still the caller's */
    bool is_fibre_root : 1;        /* no call left this return address: it was put on a new stack */
    bool is_go : 1;
    bool may_jump_to_handler : 1; /* libgcc's throw, which overwrites its saved registers */
    uint8_t unused : 3;
    uint8_t restored_count;

    /* Set by the cache. If not 0, all of `restored` is saved within so many bytes below the CFA. */
    uint32_t pushed_size;

    int32_t cfa_addend; /* added to the value of `cfa`, after any load */
    struct place cfa;
    struct place return_address;
    struct place restored[RULE_RESTORED_LIMIT]; /* the cache keeps only `restored_count` */
};

/* Records that the caller's register `number` is at `place`. Does nothing if `restored` is full. */
static inline void rule_restore(struct frame_rule *rule, unsigned number, struct place place)
{
    place.target = (uint8_t)number;
    if (rule->restored_count < RULE_RESTORED_LIMIT)
        rule->restored[rule->restored_count++] = place;
}

/* Whether the function keeps its caller's frame pointer and its return address side by side. */
static inline bool rule_has_frame_record(const struct frame_rule *rule, const struct arch_ops *arch)
{
    struct place record = rule->return_address;

    record.offset = offset_sum(record.offset, -(int64_t)arch->word_size);
    for (unsigned i = 0; i < rule->restored_count; i++) {
        if (rule->restored[i].target == arch->frames->frame_pointer)
            return record.is_loaded && place_equals(rule->restored[i], record);
    }
    return false;
}

/* The rule at a function's first instruction. */
static inline struct frame_rule rule_at_entry(const struct arch_ops *arch, enum rule_origin origin)
{
    const struct frame_ops *ops = arch->frames;
    bool is_pushed = ops->link_register == NO_REGISTER;

    return (struct frame_rule){
        .kind = RULE_STEP,
        .origin = origin,
        .cfa = place_at(ops->stack_pointer, is_pushed ? (int32_t)arch->word_size : 0),
        .return_address = is_pushed ? place_loaded(CFA, -(int32_t)arch->word_size)
                                    : place_at(ops->link_register, 0),
    };
}
