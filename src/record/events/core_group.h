/*
 * A cluster's sampled events form one kernel group, so they are on the counters at the same times
 * and their ratios hold whoever else uses the PMU.
 */
#pragma once

#include "kernel/target.h"
#include "record/events/planned_event.h"

enum group_fit {
    GROUP_FITS,
    GROUP_IS_TOO_LARGE,   /* for this PMU */
    GROUP_IS_CROWDED_OUT, /* by other users' pinned events */
};

/*
 * Tries the cluster's planned events as a group. If they fit, sets their `is_grouped`, and may pin
 * them or move cycles to an event counter. An unrelated failure to open also returns GROUP_FITS.
 */
enum group_fit core_group_arrange(plan_vec *plan, const struct cluster *cluster,
                                  const struct target *target);
