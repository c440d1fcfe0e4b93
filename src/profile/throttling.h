/*
 * Tracks throttling: the kernel pauses an event that samples too often until the next tick, while
 * the other events go on. Samples taken during such a pause can distort a ratio of events.
 */
#pragma once

#include "capture/format/record.h"

/*
 * Which events were paused on a sample's CPU when it was taken. Only pauses of hardware events
 * count. Here "cycles" must include user space: kernel-only cycles are treated like any other
 * event.
 */
enum sample_pairing {
    SAMPLE_PAIRED,         /* no event was paused: use the sample in any ratio */
    SAMPLE_WITHOUT_CYCLES, /* only cycles were paused: leave it out of ratios with cycles */
    SAMPLE_UNPAIRED,       /* another event was paused, or two together: it may bias any ratio */
};

/* The weights of the samples that were not SAMPLE_PAIRED. */
struct paused_weights {
    uint64_t without_cycles;
    uint64_t unpaired;
};

static inline void paused_weights_add(struct paused_weights *sum, struct paused_weights more)
{
    sum->without_cycles += more.without_cycles;
    sum->unpaired += more.unpaired;
}

/* A zeroed one has seen no pause. */
struct throttling {
    VEC(struct cpu_pauses) cpus;
};

/*
 * Call it for each THROTTLE and UNTHROTTLE record, in time order. Returns the nanoseconds of the
 * pause that the record ends, or 0. A pause over 11 ms gives 0: it may have ended unreported.
 */
uint64_t throttling_see(struct throttling *throttling, const struct record *record);

/*
 * Call it for each sample, in time order with the calls of throttling_see. A sample with
 * PERF_SAMPLE_READ carries the counts of its whole group, so it is always SAMPLE_PAIRED.
 */
enum sample_pairing throttling_judge(struct throttling *throttling, const struct record *sample);

void throttling_free(struct throttling *throttling);

static inline bool record_is_throttling(const struct record *record)
{
    return record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE;
}
