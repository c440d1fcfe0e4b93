/* Reads a heap capture: the figures of each call stack, and of each process over time. */
#pragma once

#include "capture/heap_update.h"
#include "profile/profile.h"

enum {
    HEAP_PERIODS = 16, /* the run is cut into at most so many equal periods */
    HEAP_POINTS_PER_PERIOD = 16,
};

struct heap_site {
    uint32_t stack;
    uint32_t task;
    int64_t values[HEAP_FIELD_COUNT]; /* by enum heap_site_field */
    int64_t growth;                   /* in bytes a minute, if it keeps growing; or 0 */

    int64_t floors[HEAP_PERIODS]; /* the fewest live bytes in each period */
    uint32_t period;              /* the last one that `floors` has */
};

/* A process's sizes in bytes, at the moment in a short interval when `live` was highest. */
struct heap_point {
    uint64_t time; /* nanoseconds since the first record, as is `end_time` below */
    int64_t live, mapped, rss;
};

/* One process. `values` is indexed by enum heap_process_field. */
struct heap_history {
    uint32_t task;
    int64_t values[HEAP_FIELD_COUNT];
    VEC(struct heap_point) points;
    uint64_t end_time;
    bool is_chosen; /* by the filter */
};

/* One thread's use of its stack. `values` is indexed by enum heap_thread_field. */
struct heap_stack_use {
    uint32_t task;
    int64_t values[HEAP_FIELD_COUNT];
};

/* Set the first three fields, and zero the rest. */
struct heap_profile {
    struct replay *replay;
    struct filter *filter;
    struct profile *profile;

    /*
     * `sites` and `threads` hold only what passes the filter, but `processes` holds every process.
     * Sites that have the same stack are merged into one.
     */
    VEC(struct heap_site) sites;
    VEC(struct heap_history) processes;
    VEC(struct heap_stack_use) threads;
    VEC(uint32_t) stacks_by_row; /* the stack of every site, as the capture numbers them */

    /*
     * The sums over the sites, by enum heap_site_field. Processes peak at different times, so the
     * peak figures count only the process `largest`.
     */
    int64_t totals[HEAP_FIELD_COUNT];

    const struct heap_history *largest; /* the chosen process with the highest peak; or NULL */
    size_t chosen_count;                /* of processes */
    uint64_t sample_interval;           /* in bytes; 0 if every block was recorded */
    uint64_t first_time, elapsed_ns, period_ns;
    bool has_scan; /* a chosen process was scanned for leaks; if not, leaks are unknown */
};

/* A figure that views can show. Each becomes a series of the profile, in this order. */
struct heap_measure {
    const char *name;
    const char *pprof_name;
    enum heap_site_field field;
    enum weight_unit_id unit;
};

enum {
    HEAP_MEASURE_COUNT = 9
};

extern const struct heap_measure heap_measures[HEAP_MEASURE_COUNT];

/*
 * Runs the replay, and fills `profile`, which must use the replay's stacks and have no series. With
 * --time ,END the figures are those of that moment. Fails with --tid, or if --time has a START.
 */
int heap_profile_read(struct heap_profile *heap, struct error *err);

/* Whether the field was measured: sampling hides temporary blocks, and leaks need a scan. */
static inline bool heap_profile_knows(const struct heap_profile *heap, enum heap_site_field field)
{
    if (field == SITE_TEMPORARY)
        return !heap->sample_interval;
    return heap->has_scan || field < SITE_LEAKED_BYTES;
}

void heap_profile_free(struct heap_profile *heap);
