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

/* A dummy event of perch's own owns the ring, so the ring outlives the events that write to it. */
struct cpu_ring {
    int cpu;
    bool is_tracking;
    int fd; /* of the dummy event */
    struct ring ring;
    size_t watermark;         /* the kernel wakes the reader after each so many bytes */
    uint64_t newest_time;     /* of the last record seen, with `lets_stacks_wait` */
    uint64_t unmarked_losses; /* samples lost here that no queued LOST record reports yet */
};

struct ring_set {
    VEC(struct cpu_ring) rings;
    struct perf_event_attr idle_attr; /* of the dummy events; `use_clockid` is 0 on old kernels */
    bool lets_stacks_wait;            /* samples may stay in their rings until they are unwound */
};

/*
 * Opens a sample ring on each CPU of `sampled`, and a tracking ring on each of `tracked`. An old
 * kernel's offline CPUs get none. `ring_size` is each sample ring's bytes, or 0 for an automatic
 * size. It may shrink the rings and the stack copies in `plan`, with a remark in `capture`.
 */
int ring_set_open(struct ring_set *set, const struct cpu_list *sampled,
                  const struct cpu_list *tracked, size_t ring_size,
                  const struct memory_budget *budget, plan_vec *plan, struct capture *capture,
                  struct error *err);
void ring_set_close(struct ring_set *set);

/* The CPU's tracking ring if `is_tracking`, else its sample ring. NULL if it has no such ring. */
const struct cpu_ring *ring_set_find(const struct ring_set *set, int cpu, bool is_tracking);
