/* Starts, stops and reads a set of open counters. */
#pragma once

#include "count/counters/counters.h"

/* Starts the wall clock and enables the counters, except those that start at a command's exec. */
void counters_start(struct counters *counters);
void counters_stop(struct counters *counters);

/*
 * Reads every open counter, and marks in the plan the events whose zero is in doubt. While they are
 * counting, call counters_update (upkeep.h) instead.
 */
void counters_read(struct counters *counters);

/* Replaces `values` with the counts of all passes, up to the last read. */
void counters_total(const struct counters *counters, counter_value_vec *values);

/* Replaces `values` with the counts from the previous call up to the last read. */
void counters_interval(struct counters *counters, counter_value_vec *values);
