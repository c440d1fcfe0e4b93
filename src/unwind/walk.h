/* A walk up one sample's copy of its user stack, a frame at a time. */
#pragma once

#include "capture/machine.h"
#include "unwind/call_stack.h"
#include "unwind/rules/rule_cache.h"

/* The registers as they stand in one frame, by their DWARF numbers. */
struct frame_state {
    uint64_t values[REGISTER_LIMIT]; /* the program counter has its mode bits, if they are known */
    uint64_t known;                  /* a bit for each valid register */
    bool is_return_address;
    bool is_guess;
    bool is_stack_pointer_low; /* only a lower bound: a frame of unknown size was passed */
};

struct walk_input {
    struct rule_cache *cache;
    const struct arch_ops *arch; /* of the process */
    const struct address_space *space;
    uint64_t signature_mask; /* pointer authentication bits, cleared from return addresses */
    const struct thread *live_thread; /* to read JIT code from; NULL if not running here */

    const uint8_t *stack; /* the copy of the stack */
    size_t stack_size;
    uint64_t stack_start; /* the address of its first byte in the process */
};

/* An address in a process, with what is known of it. `rule` is NULL if no code is mapped there. */
struct resolved_site {
    const struct mapping *mapping;
    struct frame_site site;
    const struct frame_rule *rule;
};

struct walk {
    struct walk_input input;
    struct frame_state frame;
    struct resolved_site at;
    const struct module *callee_module; /* of the frame before, or NULL */
    bool has_passed_throw;              /* a throw may have half overwritten saved registers */
    bool is_trial;                      /* this walk checks a guess, and starts no further checks */

    /* Set when a step returns false: why, and the address past the copy that it needed, or 0. */
    enum stack_end end;
    uint64_t wanted_address;
};

/* Looks up the first frame's rule. Set `input` and `frame` and zero the rest first. */
void walk_start(struct walk *walk);

/*
 * Each moves to the caller, or returns false with `end` set, as at the root. walk_step uses the
 * unwind tables. Call walk_guess only after walk_step has returned false.
 */
bool walk_step(struct walk *walk);
bool walk_guess(struct walk *walk);

struct call_frame walk_frame(const struct walk *walk);

static inline uint64_t walk_stack_pointer(const struct walk *walk)
{
    return walk->frame.values[walk->input.arch->frames->stack_pointer];
}

static inline uint64_t stack_word(const uint8_t *bytes, bool is_wide)
{
    uint64_t wide;
    uint32_t narrow;

    if (is_wide) {
        __builtin_memcpy(&wide, bytes, sizeof(wide));
        return wide;
    }
    __builtin_memcpy(&narrow, bytes, sizeof(narrow));
    return narrow;
}

/* Reads a word of the process's size from the stack's copy. False outside the copy. */
static inline bool walk_read(const struct walk_input *input, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - input->stack_start;

    if (offset >= input->stack_size || input->stack_size - offset < input->arch->word_size)
        return false;
    *word = stack_word(input->stack + offset, input->arch->word_size == sizeof(*word));
    return true;
}

/*
 * Fills *site for a runtime address, whose pointer authentication bits must already be cleared.
 * First set `site->mapping` to a mapping that probably holds the address, or to NULL.
 */
void walk_resolve(const struct walk_input *input, uint64_t address, bool is_return_address,
                  struct resolved_site *site);

/*
 * Moves to the caller as walk_step does, but by the given rule. With `is_doubted`, the step fails
 * unless the return address is plausible: just after a call, or at a signal trampoline or a root.
 */
bool walk_apply(struct walk *walk, const struct frame_rule *rule, bool is_doubted);

/*
 * Retries a failed step with another rule for the same address, found without scan_to_return (see
 * rules/instruction_scan.h), since that scan can mislead.
 */
bool walk_retry_by_tables(struct walk *walk);

/*
 * Tests a guess: applies `rule` to a copy of the walk, then takes up to `steps` more steps. Returns
 * true if every frame is plausible. If the copy stops early, it must have reached the root, or have
 * taken at least one more step and stopped for a reason other than STACK_BAD_FRAME or
 * STACK_NO_TABLE.
 */
bool walk_confirms(const struct walk *walk, const struct frame_rule *rule, unsigned steps);

/* Whether the registers saved in a frame of libgcc's throw still lead to its true callers. */
bool walk_throw_is_intact(const struct walk *walk);
