/*
 * How a capture stores the results of `perch calls`: as samples of the events below, whose first
 * frame is a function's entry. Figures are changes since the last sample, so readers add them up.
 */
#pragma once

#include "capture/format/record.h"

#define FACT_CALLS "calls" /* marks such a capture: CALLS_ARE_COUNTED or CALLS_ARE_TIMED */
#define CALLS_ARE_COUNTED "counted"
#define CALLS_ARE_TIMED "timed"
#define FACT_CALLS_CHOICE "calls_choice"   /* the globs of -f, if any, joined by spaces */
#define FACT_CALLS_HOOK_NS "calls_hook_ns" /* the cost of timing a call, already taken off */
#define FACT_CALLS_TIMELINE_CUT "calls_timeline_cut" /* later calls are not in the timeline */
#define FACT_CALLS_GAP "calls_gap" /* repeated: a sentence on calls that are in no figure */

/* Each value is the event's index in the capture. */
enum call_event {
    /*
     * The period is a number of calls. The second frame is the return address; for a tail call, an
     * address just after the jump. Without a second frame, the caller is unknown.
     */
    CALL_COUNT,

    /* A chosen function, called or not. call_function_encode gives the raw data. */
    CALL_FUNCTION,

    /* Frames as for CALL_COUNT. The period is self time; call_times_encode gives the raw data. */
    CALL_TIMES,

    /* One of the slowest calls, with its whole stack. The raw data is one span. */
    CALL_SLOW,

    /* The raw data is spans of the sample's thread, in any order. Its frame means nothing. */
    CALL_TIMELINE,
    CALL_EVENT_COUNT
};

extern const char *const call_event_names[CALL_EVENT_COUNT];

static inline bool capture_is_of_calls(const struct capture *capture)
{
    return capture_fact(capture, FACT_CALLS);
}

/*
 * Adds FACT_CALLS and the events of enum call_event to `capture`, which must have no events yet.
 * Without `is_timed`, the only events are CALL_COUNT and CALL_FUNCTION.
 */
void call_records_describe(struct capture *capture, bool is_timed);

/* Captures store these numbers. */
enum call_coverage {
    FUNCTION_PATCHED,
    FUNCTION_NOT_PATCHED, /* its calls are unknown */
    FUNCTION_NOT_TIMED,   /* its calls are counted, and its times are unknown */
};

/* `reason` is a short phrase, such as "shorter than a jump"; "" for FUNCTION_PATCHED. */
void call_function_encode(enum call_coverage coverage, const char *reason, struct buffer *raw);

/* In nanoseconds, without the hooks' own cost. */
struct call_times {
    uint64_t calls; /* those that were timed; one that never ended may be missing */
    uint64_t total; /* a call inside another of the same function adds nothing */
    uint64_t least, most;
};

/* Calls of call_bucket_encode may follow, to append a histogram. */
void call_times_encode(const struct call_times *times, struct buffer *raw);

/* `count` calls took at most `limit` ns, and more than the limit of the bucket below. */
void call_bucket_encode(uint64_t limit, uint64_t count, struct buffer *raw);

/* One call. Times are in nanoseconds. */
struct call_span {
    uint64_t function; /* its entry at run time, without mode bits */
    uint64_t start;    /* on the samples' clock */
    uint64_t duration; /* less the hooks' cost in CALL_SLOW, but not in CALL_TIMELINE */
};

/* Stores `span` relative to `last`, and updates `last`. Zero `last` for each sample. */
void call_span_encode(struct call_span span, struct call_span *last, struct buffer *raw);

/* Replaces `last` with the next span. False at the end, or if the rest is damaged. */
bool call_span_decode(struct cursor *raw, struct call_span *last);
