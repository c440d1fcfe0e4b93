/*
 * Unwind rules from the instructions themselves, where tables are missing or incomplete. A scan
 * simulates their effect on the stack pointer and saved registers.
 */
#pragma once

#include "unwind/rules/instruction_path.h"

enum scan_result {
    SCAN_FAILED,
    SCAN_IN_FRAME,    /* no rule either, but the function has saved its return address */
    SCAN_JUMPED_AWAY, /* the rule is right if an indirect jump was a tail call */
    SCAN_RETURNED,
};

/*
 * Scans forwards along any path to a return, and fills *rule. `may_pass_calls` is less safe, since
 * a call may never return. The caller sets the rule's `origin`.
 */
enum scan_result scan_to_return(const struct scan_start *start, bool may_pass_calls,
                                struct frame_rule *rule);

/* A cache for scan_prologue: the longest stretch of code that it has read back. Zero it first. */
struct scanned_span {
    const uint8_t *save; /* the stretch starts with its only save of the link register */
    size_t size;
};

/*
 * For functions whose return is out of reach. Scans back to the prologue, down to `earliest`: the
 * function's offset, or 0 if that is unknown. The rule has ORIGIN_GUESS.
 */
bool scan_prologue(const struct scan_start *start, size_t earliest, struct scanned_span *longest,
                   struct frame_rule *rule);

/* In its place, for a partial decoder: reads the prologue forwards, from the function's offset. */
bool scan_from_entry(const struct scan_start *start, size_t entry, struct frame_rule *rule);

/* Whether the frame pointer is about to be set, and so is still the caller's. */
bool scan_awaits_frame_pointer(const struct scan_start *start);
