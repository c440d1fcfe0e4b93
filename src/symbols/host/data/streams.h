/* Finds how each address moves from one iteration to the next, and groups accesses by that. */
#pragma once

#include "symbols/host/data/accesses.h"

/* Fill `function->accesses` first. Adds `streams`, and sets each access's `stream` and `offset`. */
void streams_find(struct function_data *function, const struct value_flow *values);

/*
 * A flag for each line: whether it is an access that may share a stream with one of `wanted_lines`.
 * If `wanted_lines` is NULL, every access is flagged. The caller frees the result.
 */
bool *streams_reach(struct function_data *function, const struct value_flow *values,
                    const bool *wanted_lines);
