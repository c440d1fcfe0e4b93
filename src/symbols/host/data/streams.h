/* Finds how each address moves from one iteration to the next, and groups accesses by that. */
#pragma once

#include "symbols/host/data/accesses.h"

/* Fills `streams`, and each access's `stream` and `offset`. */
void streams_find(struct function_data *function, const struct value_flow *values);

/*
 * A flag for each line: whether it is an access that may share a stream with one of `wanted_lines`.
 * NULL wants every access. The caller frees the result.
 */
bool *streams_reach(struct function_data *function, const struct value_flow *values,
                    const bool *wanted_lines);
