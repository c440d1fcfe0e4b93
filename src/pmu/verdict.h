/* What held the work back, judged from a result's metrics and their ratings. */
#pragma once

#include "pmu/result.h"

struct verdict_subject {
    const char *arguments; /* that give another perch command the same target: "-- ./app", "-a" */
    bool is_wide;          /* whole CPUs */
    bool has_pmu;
    bool is_default; /* the usual events were counted, so asking for them would not help */
};

void verdict_reach(struct stat_result *result, const struct verdict_subject *subject);
