/* Writes a result of `stat` as CSV or in Prometheus's text format. */
#pragma once

#include <stdio.h>

#include "count/result.h"

void stat_data_print_csv_heading(FILE *out);

/* A row for each figure. `time_s` is the interval's end since counting began; NAN for a total. */
void stat_data_print_csv(const struct stat_result *result, double time_s, FILE *out);

void stat_data_print_prometheus(const struct stat_result *result, FILE *out);
