/*
 * Unwind rules from the instructions themselves, where tables are missing or incomplete. A scan
 * simulates their effect on the stack pointer and saved registers. It uses frame_ops.decode, or
 * else `decode_simple`.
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
 * a call may never return. Here and in scan_prologue, set the rule's `origin` afterwards.
 */
enum scan_result scan_to_return(const struct scan_start *start, bool may_pass_calls,
                                struct frame_rule *rule);

/* Code that follows a save of the link register, and has no other. It need not be read again. */
struct scanned_span {
    const uint8_t *save;
    size_t size;
};

/*
 * For functions whose return is out of reach. Scans back to the prologue, down to `earliest`: the
 * function's offset, or 0 if that is unknown. With `decode_simple`, it must be known.
 */
bool scan_prologue(const struct scan_start *start, size_t earliest, struct scanned_span *longest,
                   struct frame_rule *rule);

/* Whether the frame pointer is about to be set, and so is still the caller's. */
bool scan_awaits_frame_pointer(const struct scan_start *start);
