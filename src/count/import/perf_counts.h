/* Turns the rows of `perf stat` into a result's events and times. rating.h adds the metrics. */
#pragma once

#include "count/import/perf_paste.h"
#include "count/result.h"

/*
 * Fills a `result` from stat_result_init: adds up intervals, CPUs and threads, and averages runs.
 * Fails if runs differ in command, or by over 10% in cycles, instructions or time. Unknown events
 * are left out, with a warning. `core` is the value of --core, or NULL to go by the PMU names. Sets
 * `*cpus_utilized` to perf's own figure, or NAN: -x and -j give no elapsed time to derive it from.
 */
int perf_counts_collect(struct stat_result *result, const struct perf_paste *paste,
                        const char *core, double *cpus_utilized, struct error *err);
