/* Keeps running counters right through wrap-around, CPU hot-plug and other users of the PMU. */
#pragma once

#include "count/counters/readout.h"

/* Reads the counters now, then resizes starved groups and reopens halted uncore events. */
void counters_update(struct counters *counters);

/*
 * Reopens the events of CPUs that have come online: the kernel ends them for good when a CPU goes
 * offline. Call it also while waiting for counters_start.
 */
void counters_follow_cpus(struct counters *counters);

/*
 * Call it while counting. It runs counters_follow_cpus, and counters_update if a read is due.
 * Returns the nanoseconds until the next read, or UINT64_MAX. To notice CPUs that come online, also
 * call it when `hotplug.fd` is readable, and every HOTPLUG_INTERVAL_NS.
 */
uint64_t counters_keep_up(struct counters *counters);
