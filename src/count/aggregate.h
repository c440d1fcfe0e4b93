/* Turns counter values into figures: a count for each event, and a value for each metric. */
#pragma once

#include "count/scaling.h"

/*
 * Frees `figures`, and refills it in the plan's order with rated figures from the values that pass
 * the filter. The figures borrow their strings from the plan and its topology.
 */
void aggregate_values(struct plan *plan, const counter_value_vec *values,
                      struct value_filter filter, struct figures *figures);
