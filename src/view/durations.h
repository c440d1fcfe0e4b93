/* Shows a distribution of durations in nanoseconds, as text or in an open JSON object. */
#pragma once

#include "base/io/json.h"
#include "profile/distribution.h"

/* A bar for each power of two. `title` heads the column of counts; `prefix` starts each line. */
void print_duration_histogram(const struct distribution *durations, const char *title,
                              const char *prefix, FILE *out);

/* Adds "min_ms", "median_ms", "avg_ms", "p99_ms" and "max_ms": null if `durations` is empty. */
void json_duration_figures(struct json *json, const struct distribution *durations);

/* Adds the array "histogram", with "from_ms", "below_ms" and `count_key` for each power of two. */
void json_duration_histogram(struct json *json, const struct distribution *durations,
                             const char *count_key);
