/* The CPU time that a target spends in user mode and in the kernel, by the scheduler's account. */
#pragma once

#include "kernel/target.h"

struct cpu_time {
    uint64_t user_ns;
    uint64_t system_ns;
};

/* Start it zeroed. The first sample of each process, thread or CPU only sets its baseline. */
struct cpu_time_tracker {
    struct cpu_time spent;
    VEC(struct tracked_time) last; /* indexed by the target's thread or CPU */
};

/*
 * Adds the time since the last call to `spent`, mostly in 10 ms ticks. A process or -t thread that
 * has ended meanwhile adds nothing. With `inherit`, a process's children count once it has waited
 * for them. A version 1 cgroup gives no times.
 */
void cpu_time_sample(struct cpu_time_tracker *tracker, const struct target *target);
void cpu_time_free(struct cpu_time_tracker *tracker);
