/* Formats times, priorities and source lines for the off-CPU, sched, lock and latency views. */
#pragma once

#include "base/io/json.h"
#include "base/number.h"
#include "profile/stacks.h"

struct number_text format_milliseconds(uint64_t nanoseconds); /* 12.345 */
struct number_text format_timestamp(uint64_t nanoseconds);    /* seconds as `script` prints them */

/* Formats a kernel priority as "rt 80", "nice 0" or "deadline", or as "" if it is unknown. */
struct number_text format_priority(int priority);

/* Prints `before`, FILE:LINE without folders, and `after`; none of them if the line is unknown. */
void print_source_line(const char *before, const struct frame *frame, const char *after, FILE *out);

/* Adds arrays for the frames from `first` on: "stack" of names, "source" of PATH:LINE or null. */
void json_stack(struct json *json, const struct stack_table *stacks, const frame_vec *frames,
                size_t first);

void json_milliseconds(struct json *json, const char *key, uint64_t nanoseconds);
void json_known_milliseconds(struct json *json, const char *key, bool is_known,
                             uint64_t nanoseconds); /* or null */
void json_seconds(struct json *json, const char *key, uint64_t nanoseconds);

/* Adds "priority", on the kernel's scale, and "realtime". Both are null for PRIORITY_UNKNOWN. */
void json_priority(struct json *json, int priority);
