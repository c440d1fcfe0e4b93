/* Calls of probed functions: each return probe's hit, with the entry that it belongs to. */
#pragma once

#include "analysis/distribution.h"
#include "analysis/filter.h"
#include "analysis/gap_guard.h"
#include "analysis/replay.h"

struct probed_call {
    struct interval time;
    uint32_t entry_event; /* its index in the capture */
    int32_t pid;
    int32_t tid;
};

struct function_latency {
    struct distribution durations;
    struct probed_call slowest;
};

/* Set the first two fields, and perhaps the next two; zero the rest. */
struct probed_calls {
    struct replay *replay;
    const struct filter *filter;
    void (*take)(void *context, const struct probed_call *call);
    void *context;

    VEC(struct function_latency) by_entry_event;
    uint64_t unsound_calls; /* left out, because lost events fall in them */

    struct gap_guard guard;
    struct map open_calls;
};

/* Whether the capture has probes on both entries and returns. */
bool probed_calls_are_recorded(struct replay *replay);

/* Takes the replay's current record. It fits `observe` in struct replay. */
void probed_calls_add(void *context);

void probed_calls_finish(struct probed_calls *calls);
void probed_calls_free(struct probed_calls *calls);
