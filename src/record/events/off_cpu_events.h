/* The events that `record --off-cpu` adds, to show waiting. */
#pragma once

#include "kernel/target.h"
#include "record/events/sampling_plan.h"

#define SWITCH_EVENT "sched:sched_switch"

/* The `context` of the functions below, which fit struct recording_style. Start it zeroed. */
struct off_cpu_events {
    const struct event_list *events;
    const struct target *target;
    size_t first; /* the index in `events` of the first added event */
    const char *remark;
    bool makes_switch_records; /* the kernel has no PERF_RECORD_SWITCH: sched_switch stands in */
};

/*
 * Call it after adding all other events. It adds the first choice that is permitted: scheduler
 * tracepoints, context-switches, or a dummy event for PERF_RECORD_SWITCH. It fails with -C. Before
 * Linux 4.3, it also fails with -G, or if sched_switch cannot be sampled.
 */
int off_cpu_add_events(void *context, struct event_list *events, const struct target *target,
                       struct error *err);
void off_cpu_tune(void *context, struct planned_event *planned);
/* Marks the added events as auxiliary, and stores the state of each thread that already runs. */
void off_cpu_add_facts(void *context, struct capture *capture);

/* sched:sched_waking, or before Linux 4.3 sched:sched_wakeup. */
const char *wake_event_name(void);
