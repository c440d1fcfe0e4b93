/* Writes a result of `stat` in the formats of `perf stat -x` and `-j`, for existing scripts. */
#pragma once

#include <stdio.h>

#include "count/result.h"

struct stat_perf_style {
    const char *separator; /* of -x; NULL selects -j */
    const char *cgroup;    /* the name for the cgroup column, or NULL for no such column */
    bool has_spread;       /* add the variance column of -r */
};

/*
 * `result` must have been measured, not read from a file. If it has parts for CPUs, cores or
 * threads, those are printed instead of the total. Parts for clusters are never printed. `time_s`
 * is when the interval ended, or NAN for a whole run.
 */
void stat_perf_print(const struct stat_result *result, const struct stat_perf_style *style,
                     double time_s, FILE *out);
