/* Tests that the PMU can sample. A wrong interrupt in the device tree shows in no other way. */
#pragma once

#include "base/cpu_list.h"

enum pmu_health {
    PMU_SAMPLES,
    PMU_UNTESTED,     /* the test's event did not open, or got no counter */
    PMU_NO_INTERRUPT, /* no sample came, or the driver refuses to sample */
    PMU_BLOCKED,      /* it does not even count */
};

/* Samples the calling thread on one of `cpus`. Takes about 1 ms, or 300 ms without a sample. */
enum pmu_health pmu_check(const struct cpu_list *cpus);
