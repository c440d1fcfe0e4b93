/* Decides which events to count for -e, -M and -d, and which formula gives each metric. */
#pragma once

#include "count/plan.h"

/*
 * Chooses events and metrics, then tries the core events on the PMUs to pack them into groups that
 * fit the free counters. An event or metric that the board lacks is no error, but gets a reason in
 * the plan. Call plan_free even if this fails.
 */
int plan_build(struct plan *plan, const struct topology *topology,
               const struct plan_request *request, struct error *err);
