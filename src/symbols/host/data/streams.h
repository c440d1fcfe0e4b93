/* Finds how each address moves from one iteration to the next, and groups accesses by that. */
#pragma once

#include "symbols/host/data/accesses.h"

/*
 * Fills `accesses` and `access_of_line` with the loads and stores that may share a stream with one
 * of `wanted_lines`, or with all of them if that is NULL.
 */
void streams_list_accesses(struct function_data *function, const struct value_flow *values,
                           const bool *wanted_lines);

/* Set each access's `place` first. Adds `streams`, and sets each access's `stream` and `offset`. */
void streams_find(struct function_data *function, const struct value_flow *values);
