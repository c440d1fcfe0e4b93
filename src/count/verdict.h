/* Names the bottleneck of a result, from its times and its lost cycles (count/cycle_account.h). */
#pragma once

#include "count/result.h"

struct verdict_context {
    const char *arguments; /* the target for a suggested command: "-- ./app"; or NULL */
    bool is_system_wide;   /* whole CPUs */
    bool has_pmu;
    bool is_default; /* the default events were counted, so suggesting them would not help */
};

/*
 * Replaces result->verdict, and turns any of the total's ratings that would seem to contradict it
 * into a fair one. The metrics must be rated first. With several clusters, it judges the summed
 * counts as if they all came from the busiest cluster's core.
 */
void verdict_decide(struct stat_result *result, const struct verdict_context *context);
