/* Prints a result of `stat` as human-readable text. */
#pragma once

#include <stdio.h>

#include "count/result.h"

enum stat_detail {
    /*
     * Only as many main figures as fit one screen. For an interval, or a result that is split by
     * CPU or thread, it acts as STAT_CHOSEN.
     */
    STAT_BRIEF,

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

/*
 * Formats the figure's value, and adds the unit if it is a metric. A figure without a value gives
 * "<not supported>" or "<not counted>".
 */
struct number_text stat_text_figure(const struct figure *figure, bool is_metric);
