/*
 * Opens the planned events for each thread and CPU of the target. Beside them, a dummy "tracking"
 * event reports mappings, thread names, forks and exits.
 */
#pragma once

#include "kernel/hotplug.h"
#include "record/drain.h"

/* Set `target`, `plan`, `rings`, `drain` and `awaits_exec`, and zero the rest. */
struct samplers {
    const struct target *target;
    plan_vec *plan; /* its attributes are updated to what the kernel accepted */
    const struct ring_set *rings;
    struct drain *drain;
    bool awaits_exec; /* sampling starts at the command's exec */

    /* Descriptors ran out, so whole CPUs are sampled and the source drops other tasks' samples. */
    bool is_filtered;
    bool tracks_all_tasks; /* some event is on whole CPUs, so tracking is too */
    unsigned changes;      /* the enum perf_change bits of the fallbacks that were taken */
    struct hotplug hotplug;

    VEC(struct sampler) open;
    struct perf_event_attr tracking_attr;
    uint64_t lost_by_closed;
    bool is_enabled;
};

/*
 * Opens the events. Tracking starts at once. Sampling starts at samplers_enable, but with
 * `awaits_exec` the command's own events start at its exec. Call samplers_close even on failure.
 */
int samplers_open(struct samplers *samplers, struct error *err);
void samplers_close(struct samplers *samplers);

/*
 * Opens the events on a thread that has not inherited them. It is no error if the thread has
 * already ended.
 */
int samplers_add_thread(struct samplers *samplers, pid_t tid, struct error *err);

/* Closes a thread's events once it and every task that inherited them have ended. */
void samplers_close_ended(struct samplers *samplers);

void samplers_enable(struct samplers *samplers);
void samplers_disable(struct samplers *samplers);

/* Restarts the pinned groups, which the kernel stops when others hold the counters. */
void samplers_revive(struct samplers *samplers);

/* Replaces the whole-CPU events of a CPU that has been offline. */
int samplers_reopen_cpu(struct samplers *samplers, int cpu, struct error *err);

/*
 * Returns how many records the sample rings have lost by being full, including losses that no
 * PERF_RECORD_LOST has reported yet. Tracking rings are not counted. Always 0 before Linux 6.0.
 */
uint64_t samplers_lost(const struct samplers *samplers);

/* The fraction of its sampling time for which the event was on a counter; 1 if unknown. */
double samplers_counter_share(const struct samplers *samplers, const struct planned_event *planned);
