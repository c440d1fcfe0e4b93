/* Times and priorities, written alike in every view of waiting. */
#pragma once

#include "base/json.h"
#include "base/number.h"

struct number_text format_milliseconds(uint64_t nanoseconds); /* 12.345 */
struct number_text format_moment(uint64_t nanoseconds);       /* seconds as `script` prints them */

/* From the kernel's scale: "rt 80", "nice 0", "deadline", or "" if it is unknown. */
struct number_text format_priority(int priority);

void json_milliseconds(struct json *json, const char *key, uint64_t nanoseconds);
void json_seconds(struct json *json, const char *key, uint64_t nanoseconds);

/* Adds "priority", on the kernel's scale, and "realtime". */
void json_priority(struct json *json, int priority);

/* Null if it is negative. */
void json_id(struct json *json, const char *key, int32_t id);
