/* A result of `stat` for people. */
#pragma once

#include <stdio.h>

#include "pmu/result.h"

void stat_text_print(const struct stat_result *result, FILE *out);

/* A line for each figure of an interval that ended `time_s` after the start. */
void stat_text_print_interval(const struct stat_result *interval, double time_s, FILE *out);
