/* Prints a result of `stat` as human-readable text. */
#pragma once

#include <stdio.h>

#include "count/result.h"

enum stat_detail {
    STAT_BRIEF,  /* what fits one screen; acts as STAT_CHOSEN for intervals, CPUs or threads */
    STAT_CHOSEN, /* every figure, except a wildcard's tracepoints that counted 0 */
    STAT_EVERYTHING
};

/* Tracepoints that a wildcard matched come after the other events, the most frequent first. */
void stat_text_print(const struct stat_result *result, enum stat_detail detail, FILE *out);

/*
 * Prints a line for each figure of an interval that ended `time_s` after the start. Skips
 * unsupported events, and any metric or per-part figure that has no value.
 */
void stat_text_print_interval(const struct stat_result *interval, enum stat_detail detail,
                              double time_s, FILE *out);

/* Formats the value, with its unit for a metric. No value is <not supported> or <not counted>. */
struct number_text stat_text_figure(const struct figure *figure, bool is_metric);
