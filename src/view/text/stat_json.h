/* Writes a result of `stat` as the JSON document that count/result.h reads back. */
#pragma once

#include "base/io/json.h"
#include "count/result.h"

/* These add the "board" or the "verdict" member to the open object. */
void stat_json_add_board(struct json *json, const struct stat_result *result);
void stat_json_add_verdict(struct json *json, const struct verdict *verdict);

/* Adds an interval that ended `time_s` after the start. Zero `json` before the first call. */
void stat_json_add_interval(struct json *json, FILE *out, const struct stat_result *interval,
                            double time_s);

/*
 * Writes the result and closes the document. `json` must be zeroed, unless stat_json_add_interval
 * has already begun the document in it.
 */
void stat_json_finish(struct json *json, FILE *out, const struct stat_result *result);
