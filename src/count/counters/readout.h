/* Starts, stops and reads a set of open counters. */
#pragma once

#include "count/counters/counters.h"

/*
 * Starts the wall clock and enables the counters. Those for which starts_at_exec is true are left
 * for the kernel to enable. Call it in every pass, even if all the counters start at exec.
 */
void counters_start(struct counters *counters);
void counters_stop(struct counters *counters);

/*
 * Reads every open counter, and marks in the plan the events whose zero is in doubt. Call it after
 * counters_stop, which reads nothing. While counting, call counters_update (upkeep.h) instead.
 */
void counters_read(struct counters *counters);

/* Replaces `values` with the counts of all passes, up to the last read. */
void counters_total(const struct counters *counters, counter_value_vec *values);

/* As counters_total, but gives only what was read since the previous counters_interval. */
void counters_interval(struct counters *counters, counter_value_vec *values);
