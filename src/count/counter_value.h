/* One counter's raw count and times over an interval, before any scaling. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

/* In place of an event's index: a clock that times a thread on one CPU. See counters/counter.h. */
#define CPU_TIME_CLOCK SIZE_MAX

/* Times are in nanoseconds. */
struct counter_value {
    size_t event; /* index into the plan's events, or CPU_TIME_CLOCK */
    size_t group; /* index into the plan's groups; 0 for a non-core event */
    int cluster;  /* NO_CLUSTER for a non-core event */
    pid_t tid;    /* -1 for whole CPUs or a cgroup */
    int cpu;      /* -1 for any */

    double count;
    double running;  /* the kernel's time_running */
    double eligible; /* its time_enabled, less the thread's time on CPUs where it cannot count */
    double wall;

    /* A counter gives one value for each shape that its group had: see counters/shedding.h. */
    uint64_t shed;  /* the members that were switched off, by plan_member_bit */
    bool continues; /* it is from the same counter as the previous value */
};

typedef VEC(struct counter_value) counter_value_vec;
