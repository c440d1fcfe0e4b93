/* Turns counter values into figures: a count for each event, and a value for each metric. */
#pragma once

#include "count/scaling.h"

/*
 * Replaces `figures`, which starts zeroed, with rated figures from the values that pass the filter.
 * They are in the plan's order, and borrow their strings from the plan and its topology.
 */
void aggregate_values(struct plan *plan, const counter_value_vec *values,
                      struct value_filter filter, struct figures *figures);
