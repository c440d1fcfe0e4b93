/*
 * The kernel's ring buffers, up to two for each CPU. The sample ring wakes the reader thread when
 * it is half full, or sooner if samples come fast or in bursts. Tracking records (mappings, names,
 * forks, exits) have their own ring, which wakes the reader at once and which a flood of samples
 * cannot fill.
 */
#pragma once

#include "kernel/ring.h"
#include "record/events/sampling_plan.h"
#include "record/memory_budget.h"

/* An idle event on this thread owns the ring, so it outlives the threads and CPUs that write it. */
struct cpu_ring {
    int cpu;
    bool is_tracking;
    int fd;
    struct ring ring;
    size_t watermark;         /* the kernel wakes the reader each time it has written this much */
    uint64_t newest_time;     /* of the last record that was left to wait there */
    uint64_t unmarked_losses; /* samples lost here that no queued LOST record reports yet */
};

/* A zeroed one is empty. */
struct ring_set {
    VEC(struct cpu_ring) rings;
    struct perf_event_attr idle_attr; /* an event that never samples, with the rings' clock */
    bool lets_stacks_wait;            /* samples may stay in their rings until they are unwound */
};

/*
 * Opens a sample ring on each CPU of `sampled`, and a tracking ring on each of `tracked`.
 * `ring_size` is each sample ring's bytes, or 0 to choose. If rings or the plan's stack copies have
 * to shrink, `capture` gets a remark. Call ring_set_close even if this fails.
 */
int ring_set_open(struct ring_set *set, const struct cpu_list *sampled,
                  const struct cpu_list *tracked, size_t ring_size,
                  const struct memory_budget *budget, plan_vec *plan, struct capture *capture,
                  struct error *err);
void ring_set_close(struct ring_set *set);

/* The CPU's tracking ring or sample ring. NULL if it has none. */
const struct cpu_ring *ring_set_find(const struct ring_set *set, int cpu, bool is_tracking);
