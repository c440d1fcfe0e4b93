/* How many of a cluster's counters other users of the PMU leave free, found by counting on them. */
#pragma once

#include "hardware/topology.h"

struct counter_room {
    size_t general; /* the counters other than the cycle counter */
    bool has_cycle_counter;
};

/* One cluster's counters. All zero if its PMU could not be probed. */
struct free_counters {
    struct counter_room all;
    struct counter_room free; /* the least that any probed CPU has */

    /* The driver puts `cycles` on no other counter: ARMv7's, and arm64's before Linux 4.14. */
    bool needs_cycle_counter;

    /* The probe's events: `cycles` occupies the cycle counter, and `filler` a general counter. */
    struct perf_event_attr cycles;
    struct perf_event_attr filler;
};

/*
 * Fills found[N] for each cluster N, by briefly counting on up to 8 of its online CPUs in `cpus`.
 * Without permission to count system-wide, it probes only this thread's CPU, and assumes that as
 * many counters are held on every cluster.
 */
void free_counters_find(const struct topology *topology, const struct cpu_list *cpus,
                        struct free_counters *found);

/* How many counters other users hold, including the cycle counter. */
size_t free_counters_held(const struct free_counters *counters);

/* Whether the kernel opens these as one group, ignoring other users. Always true for one event. */
bool free_counters_accept(const struct perf_event_attr *attrs, size_t count);
