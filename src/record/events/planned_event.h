/* One event on one cluster, with the attribute that will sample it. */
#pragma once

#include "event/event.h"

enum call_graph_mode {
    CALL_GRAPH_NONE,
    CALL_GRAPH_FRAME_POINTERS, /* followed by the kernel */
    CALL_GRAPH_UNWIND,         /* from a copy of the stack */
};

struct planned_event {
    const struct event *event; /* the user's event, even if cpu-clock is sampled instead */
    const char *name;
    const char *canonical;         /* as in struct event_encoding; or NULL */
    const struct cluster *cluster; /* NULL unless it is for the PMU of an online cluster */
    struct cpu_list cpus;          /* offline ones too */
    struct perf_event_attr attr;
    bool is_grouped; /* in its cluster's kernel group: see record/events/core_group.h */

    enum call_graph_mode call_graph;
    uint32_t stack_size;       /* bytes to copy; 0 for as many as the rings allow */
    bool on_all_tasks;         /* system-wide whatever the target, as wake-ups must be */
    bool makes_switch_records; /* a sched_switch that emulates PERF_RECORD_SWITCH (before 4.3) */

    /* If set, samples bypass the recorder: they go to the tracking rings of this set instead. */
    const struct ring_set *own_rings;
};

typedef VEC(struct planned_event) plan_vec;
