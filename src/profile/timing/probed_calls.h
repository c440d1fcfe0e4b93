/* Measures the latency of probed functions, by pairing each return probe's hit with its entry. */
#pragma once

#include "profile/distribution.h"
#include "profile/replay.h"
#include "profile/timing/pairer.h"

enum call_state {
    CALL_RUNNING,
    CALL_RESTARTING, /* looping back to its entry, which is not a new call */
    CALL_IN_TAIL_CALL,
    CALL_RETURNED,
};

struct probed_call {
    struct interval time;
    uint32_t entry_event; /* its index in the capture */
    int32_t pid;
    int32_t tid;
    enum call_state state;
    bool is_wanted; /* by the filter */
};

struct function_latency {
    struct distribution durations; /* in nanoseconds */
    struct probed_call slowest;
    uint64_t unfinished;      /* calls whose end was not seen */
    uint64_t lost_tail_calls; /* the part of `unfinished` that left by a tail call */
};

/* Set `replay` and `filter`, and optionally `take` and `context`. Zero the rest. */
struct probed_calls {
    struct replay *replay;
    const struct filter *filter;
    void (*take)(void *context, const struct probed_call *call); /* gets each call that returned */
    void *context;

    VEC(struct function_latency) by_entry_event; /* may be shorter than the list of events */

    /*
     * With perch's own probes, a call's key is its entry event and stack pointer. With the kernel's
     * return probes, the key is its function and thread.
     */
    struct pairer pairer;

    struct map exit_states;          /* by process and address */
    VEC(struct probed_event) events; /* by index */
};

/* Whether the capture has probes on both entries and returns. */
bool probed_calls_are_recorded(struct replay *replay);

/* Attaches to `calls->replay`. The results are complete after replay_run. */
void probed_calls_attach(struct probed_calls *calls);
void probed_calls_free(struct probed_calls *calls);
