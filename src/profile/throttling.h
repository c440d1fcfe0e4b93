/*
 * Tracks throttling: the kernel pauses an event that samples too often until the next tick, while
 * the other events go on. Samples taken during such a pause can distort a ratio of events.
 */
#pragma once

#include "capture/format/record.h"

enum sample_pairing {
    SAMPLE_PAIRED,         /* every event was being sampled */
    SAMPLE_WITHOUT_CYCLES, /* only cycles were throttled, which affects all code alike */
    SAMPLE_UNPAIRED,       /* another was throttled, which depends on the code; or two at once */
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
 * pause that the record ends, or 0.
 */
uint64_t throttling_see(struct throttling *throttling, const struct record *record);

/* Call it for each sample, in time order with the calls of throttling_see. */
enum sample_pairing throttling_judge(struct throttling *throttling, const struct record *sample);

void throttling_free(struct throttling *throttling);

static inline bool record_is_throttling(const struct record *record)
{
    return record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE;
}
