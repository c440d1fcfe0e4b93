/* Puts a plan's core events into groups, by trying on each PMU what fits. */
#pragma once

#include "count/plan.h"

/*
 * The last step of plan_build: fills the plan's groups, bundles and `counters`. The events of a
 * {group} stay in one group, as do a metric's if they can. An event may be in several groups. A
 * {group} too large for the PMU is an error. A metric or event that does not fit only gets a reason
 * in the plan.
 */
int packing_arrange(struct plan *plan, const struct plan_request *request, struct error *err);
