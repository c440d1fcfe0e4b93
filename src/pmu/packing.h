/* Puts a plan's core events into groups, by trying on each PMU what fits. */
#pragma once

#include "pmu/plan.h"

/* A metric's events share a group, and so do those in braces: only too many of those are an error.
 */
int packing_arrange(struct plan *plan, struct error *err);
