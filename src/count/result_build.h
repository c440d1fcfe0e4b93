/* Fills a result from this board and its counters. It borrows texts from the topology and plan. */
#pragma once

#include "count/counters/counters.h"
#include "count/result.h"
#include "hardware/physical_cores.h"

/* Which parts to show beside the total. Clusters are shown whenever there are several. */
struct result_split {
    bool by_cpu;
    bool by_thread;
    physical_core_vec *cores; /* NULL, or cores to show; grows as CPUs come online */
};

/* Starts a result of no runs, with the board's model, kernel and clusters. */
void result_start(struct stat_result *result, const struct topology *topology);

/* Fills in the cache sizes. It is separate because it can take a dozen sysfs reads a cluster. */
void result_add_caches(struct stat_result *result, const struct topology *topology);

/*
 * Merges one run's `values` into the means of the total and the parts. Needs unclosed `counters`.
 */
void result_add_run(struct stat_result *result, const struct counters *counters,
                    const counter_value_vec *values, struct result_split split, double elapsed_s);

/* Adds one run's value to result->elapsed, ->user or ->system. */
void result_add_time(struct figure *time, double seconds);

/*
 * Adds the caveats: other users of the PMU, hot-plug, modes, board quirks and throttling. Call it
 * once, after the last run.
 */
void result_add_counting_notes(struct stat_result *result, const struct counters *counters);
