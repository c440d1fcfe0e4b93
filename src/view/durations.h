/* Shows times and distributions of durations, all in nanoseconds, as text or JSON. */
#pragma once

#include "base/io/json.h"
#include "base/number.h"
#include "profile/distribution.h"

struct number_text format_milliseconds(uint64_t nanoseconds); /* 12.345 */
struct number_text format_timestamp(uint64_t nanoseconds);    /* seconds as `script` prints them */

void json_seconds(struct json *json, const char *key, uint64_t nanoseconds);
void json_milliseconds(struct json *json, const char *key, uint64_t nanoseconds);
void json_known_milliseconds(struct json *json, const char *key, bool is_known,
                             uint64_t nanoseconds); /* or null */

/*
 * Prints a histogram with a bar for each power of two. `title` heads the column of counts, and
 * `prefix` starts each line.
 */
void print_duration_histogram(const struct distribution *durations, const char *title,
                              const char *prefix, FILE *out);

/* Adds "min_ms", "median_ms", "avg_ms", "p99_ms" and "max_ms": null if `durations` is empty. */
void json_duration_figures(struct json *json, const struct distribution *durations);

/* Adds the array "histogram", with "from_ms", "below_ms" and `count_key` for each power of two. */
void json_duration_histogram(struct json *json, const struct distribution *durations,
                             const char *count_key);
