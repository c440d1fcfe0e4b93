/* The kinds of error that `check` finds, and the keys of the facts that hold them in a capture. */
#pragma once

#include "capture/capture.h"

/* Captures store the names, not these numbers. */
enum finding_kind {
    FINDING_OVERRUN,
    FINDING_UNDERRUN,
    FINDING_USE_AFTER_FREE,
    FINDING_DOUBLE_FREE,
    FINDING_BAD_FREE,
    FINDING_MISMATCHED_FREE,
    FINDING_OVERLAP,
    FINDING_UNINITIALIZED,
    FINDING_LEAK,
    FINDING_CRASH,
    FINDING_DEADLOCK,
    FINDING_LOCK_ORDER,
    FINDING_LOCK_MISUSE,
    FINDING_RACE,
    FINDING_KIND_COUNT
};

/* "overrun", "use-after-free"... */
const char *finding_kind_name(enum finding_kind kind);

/* docs/reference/capture-format.md has the fields of these facts. */
#define FACT_CHECK "check"                 /* marks the capture: "memory" or "threads" */
#define FACT_FINDING "finding"             /* repeated; numbered from 0 */
#define FACT_FINDING_COUNT "finding_count" /* repeated: a finding's number and newer count */
#define FACT_SUPPRESSED_FINDINGS "check_suppressed"
#define FACT_UNLISTED_FINDINGS "check_unlisted" /* those past FINDING_LIMIT */
#define FACT_CHECKED_PROCESSES "check_processes"
#define FACT_CHECK_GAP "check_gap" /* repeated: a sentence on what was not seen */

/* In a finding's summary, this and MODULE+0xADDRESS stand for a variable without a known name. */
#define UNNAMED_VARIABLE "the variable at "

enum {
    FINDING_LIMIT = 1000,     /* listed findings of one check */
    FINDING_STACK_LIMIT = 16, /* call stacks of one finding, not frames of a stack */
};

/* Facts that say how much of the program a check has seen. Each is a number. */
#define FACT_CHECKED_BLOCKS "check_blocks"
#define FACT_GUARDED_BLOCKS "check_guarded_blocks"
#define FACT_LOCK_CALLS "check_lock_calls"
#define FACT_TRIED_ACCESSES "check_tried_accesses" /* single-stepped in search of a race */

/* 1 if the mode for small programs, which checks each access, lasted to the end; otherwise 0. */
#define FACT_WATCHED_THROUGHOUT "check_watched_throughout"
