/* Turns the rows of `perf stat` into a result's events and times. rating.h adds the metrics. */
#pragma once

#include "count/import/perf_paste.h"
#include "count/result.h"

/*
 * Fills a `result` that stat_result_init has prepared. It adds up intervals, CPUs and threads, and
 * averages the runs. It fails if the runs are of different commands, or differ by over 10% in
 * cycles, instructions or time. Unknown events are left out, with a warning.
 *
 * `core` is as for perf_clusters_open. `*cpus_utilized` gets perf's own figure, or NAN. The caller
 * may need it because -x and -j give no elapsed time to derive it from.
 */
int perf_counts_collect(struct stat_result *result, const struct perf_paste *paste,
                        const char *core, double *cpus_utilized, struct error *err);
