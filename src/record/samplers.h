/* The open events: each planned one, and one that tracks, for each thread and CPU of the target. */
#pragma once

#include "kernel/target.h"
#include "record/drain.h"

struct sampler {
    int fd;
    int cpu;
    bool is_whole_cpu; /* so it dies when the CPU goes offline */
    bool is_tracking;
    bool starts_at_exec;
    uint64_t enabled_ns; /* when last looked at */
};

/* Set the first four fields, which outlive it, and zero the rest. */
struct samplers {
    const struct target *target;
    plan_vec *plan; /* its attributes become what was granted */
    const struct ring_set *rings;
    struct drain *drain;

    /* There were too few descriptors for each thread: whole CPUs are sampled, for a filter. */
    bool is_filtered;
    bool tracks_all_tasks;
    unsigned changes; /* enum perf_change */

    VEC(struct sampler) open;
    struct perf_event_attr tracking_attr;
    struct cpu_list live_cpus;
    bool is_enabled;
};

/* Tracking starts at once, and sampling when enabled. Close it also when this fails. */
int samplers_open(struct samplers *samplers, struct error *err);
void samplers_close(struct samplers *samplers);

/* For a thread that has inherited nothing. */
int samplers_add_thread(struct samplers *samplers, pid_t tid, struct error *err);

void samplers_enable(struct samplers *samplers);
void samplers_disable(struct samplers *samplers);

/* Opens whole-CPU events again on CPUs that have come online. */
void samplers_follow_hotplug(struct samplers *samplers);

/* Records that found their ring full, also those not yet reported there. 0 before Linux 6.0. */
uint64_t samplers_lost(const struct samplers *samplers);
