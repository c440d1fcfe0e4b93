/*
 * Writes JSON as a stream, so a large export is never held in memory. `key` is NULL in an array and
 * for the outermost value. Strings are made clean text (base/text.h). Read JSON with cJSON.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/vec.h"

/* Set `out`, and `compact` for one line; zero the rest. */
struct json {
    FILE *out;
    bool compact;
    bool has_sibling;
    unsigned depth;
    uint64_t array_levels; /* a bit for each open level, 64 at most */
};

/* Initialises `json`, opens the outermost object and writes "schema". Close it with json_end. */
void json_begin_document(struct json *json, FILE *out, unsigned schema);

void json_object(struct json *json, const char *key);
void json_array(struct json *json, const char *key);

/* Closes the innermost object or array. A newline follows the outermost. */
void json_end(struct json *json);

/* NULL gives null. */
void json_string(struct json *json, const char *key, const char *value);
void json_strings(struct json *json, const char *key, const string_vec *values);

/* NaN and infinities give null. */
void json_double(struct json *json, const char *key, double value);

/* value / 1000, with three decimals however large it is. */
void json_thousandths(struct json *json, const char *key, uint64_t value);

/* Writes a pid, a CPU number or the like. A negative id means unknown, and gives null. */
void json_id(struct json *json, const char *key, int32_t id);

void json_u64(struct json *json, const char *key, uint64_t value);
void json_i64(struct json *json, const char *key, int64_t value);
void json_bool(struct json *json, const char *key, bool value);

/* These write null unless `is_known`. */
void json_known_u64(struct json *json, const char *key, bool is_known, uint64_t value);
void json_known_i64(struct json *json, const char *key, bool is_known, int64_t value);

/* Writes `text` unchanged: it must be JSON already. */
void json_literal(struct json *json, const char *key, const char *text);
void json_null(struct json *json, const char *key);
