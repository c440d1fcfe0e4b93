/* Writes a result of `stat` as CSV or in Prometheus's text format. */
#pragma once

#include <stdio.h>

#include "count/result.h"

void stat_data_print_csv_heading(FILE *out);

/*
 * Prints a row for each figure. `time_s` is when the interval ended, counted from the start of
 * counting. Pass NAN for a whole run.
 */
void stat_data_print_csv(const struct stat_result *result, double time_s, FILE *out);

void stat_data_print_prometheus(const struct stat_result *result, FILE *out);
