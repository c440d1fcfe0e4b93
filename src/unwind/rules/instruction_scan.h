/*
 * Unwind rules from the instructions themselves, where tables are missing or incomplete. A scan
 * simulates their effect on the stack pointer and saved registers.
 */
#pragma once

#include "unwind/rules/instruction_path.h"

enum scan_result {
    SCAN_FAILED,
    SCAN_IN_FRAME,    /* no rule, but the function has saved its return address */
    SCAN_JUMPED_AWAY, /* the rule is right if an indirect jump was a tail call */
    SCAN_RETURNED,
};

/*
 * Scans forwards along any path to a return. *rule is valid only after SCAN_RETURNED or
 * SCAN_JUMPED_AWAY, and the caller must set its `origin`. With `may_pass_calls` the scan goes on
 * past calls, which is less safe, since a call may never return.
 */
enum scan_result scan_to_return(const struct scan_start *start, bool may_pass_calls,
                                struct frame_rule *rule);

/* A cache for scan_prologue: the longest stretch of code that it has read back. Zero it first. */
struct scanned_span {
    const uint8_t *save; /* the stretch starts with its only save of the link register */
    size_t size;
};

/*
 * For when scan_to_return fails. Scans backwards for the prologue, no further than `earliest`: the
 * function's offset in the code, or 0 if that is unknown. The rule has ORIGIN_GUESS.
 */
bool scan_prologue(const struct scan_start *start, size_t earliest, struct scanned_span *longest,
                   struct frame_rule *rule);

/*
 * Use this in place of scan_prologue where `frame_ops.has_partial_decoder` is set, as on x86-64. It
 * reads the prologue forwards from `entry`, the function's offset in the code. Returns false if it
 * finds no saved register.
 */
bool scan_from_entry(const struct scan_start *start, size_t entry, struct frame_rule *rule);

/* Whether the frame pointer is about to be set, and so is still the caller's. */
bool scan_awaits_frame_pointer(const struct scan_start *start);
