/* Measures how long each thread waited for a CPU, and which threads ran during its worst waits. */
#pragma once

#include "feature/sched/cpu_holders.h"
#include "profile/distribution.h"

#define REALTIME_DELAY_LIMIT_NS NS_PER_MS

/* Times are in nanoseconds. */
struct thread_latency {
    const struct sched_thread *thread;
    bool is_background; /* a kernel thread or one of perch's; set by sched_latency_finish */
    uint64_t runtime;
    uint64_t switches; /* the times that it left a CPU */
    uint64_t migrations;
    struct distribution delays; /* from each wake-up until the thread ran */
    struct worst_wait worst_delay;
    uint64_t preemptions;
    uint64_t preempted_time;
    struct worst_wait worst_preemption;
    uint64_t realtime_delays; /* waits at real-time priority over REALTIME_DELAY_LIMIT_NS */
};

/* Set `replay` and `filter`, and zero the rest. */
struct sched_latency {
    const struct replay *replay;
    const struct filter *filter;

    VEC(struct thread_latency) threads; /* by sched_thread.index, until sched_latency_finish */
    VEC(turn_vec) cpus;                 /* the recent switch-ins of each */
};

/* The `take` callback of struct schedule. `context` is a struct sched_latency. */
void sched_latency_take(void *context, const struct span *span);

/* Fills in the worst waits' holders, and drops threads that were inactive or filtered out. */
void sched_latency_finish(struct sched_latency *latency);
void sched_latency_free(struct sched_latency *latency);
