/* Fills a result from this board and its counters. It borrows texts from the topology and plan. */
#pragma once

#include "count/counters/counters.h"
#include "count/result.h"
#include "hardware/physical_cores.h"

/* Which parts to add. Clusters are added whenever there are several and core events are counted. */
struct result_split {
    bool by_cpu;
    bool by_thread;
    bool by_core;
    physical_core_vec cores; /* those seen so far; the caller frees it */
};

/* Starts a result of no runs, with the board's model, kernel and clusters. */
void result_start(struct stat_result *result, const struct topology *topology);

/* Fills in the cache sizes. `topology` must have each cluster of `result`, even offline ones. */
void result_add_caches(struct stat_result *result, const struct topology *topology);

/*
 * Merges one run's `values` into the means, and adds the elapsed time. Call it before
 * counters_close. `by_cpu` and `by_core` need counters that were opened with `per_cpu`.
 */
void result_add_run(struct stat_result *result, const struct counters *counters,
                    const counter_value_vec *values, struct result_split *split, double elapsed_s);

/* Adds one run's value to result->elapsed, ->user or ->system. */
void result_add_time(struct figure *time, double seconds);

/*
 * Adds the caveats: other users of the PMU, hot-plug, modes, board quirks and throttling. Call it
 * once, after the last run.
 */
void result_add_counting_notes(struct stat_result *result, const struct counters *counters);
