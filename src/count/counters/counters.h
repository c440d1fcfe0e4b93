/* Opens a plan's events on a target. readout.h reads them, and upkeep.h keeps them running. */
#pragma once

#include "count/counters/counter.h"
#include "count/plan.h"
#include "kernel/hotplug.h"
#include "kernel/target.h"

/*
 * Pass this as the group to open them all at once. With --no-multiplex, the caller instead opens
 * one group in each pass.
 */
#define ALL_GROUPS SIZE_MAX

/*
 * Set `plan`, `target`, `per_cpu` and `starts_late`, and zero the rest. CPUs that are offline at
 * first are counted only if the plan's topology is from topology_add_offline.
 */
struct counters {
    struct plan *plan;
    const struct target *target;
    bool per_cpu;     /* keep the CPUs apart, even for threads */
    bool starts_late; /* a command's events wait for counters_start, and not for its exec */

    VEC(struct counter) items;
    size_t first_open; /* earlier items are from earlier passes: closed, but still tallied */
    bool takes_turns;  /* several unpinned groups are open, and so are multiplexed */
    bool is_counting;
    uint64_t start_ns; /* CLOCK_MONOTONIC, like the next two */
    uint64_t stop_ns;
    uint64_t read_ns;
    unsigned quick_reads; /* still to come, while groups adapt to another user of the PMU */

    /* CPU hot-plug, when counting CPUs or a cgroup. The last three survive counters_close. */
    struct hotplug hotplug;
    struct cpu_list returned_cpus; /* came online while they were being counted */
    struct cpu_list lost_cpus;     /* returned CPUs on which an event would not reopen */
    uint64_t longest_gap_ns;       /* the longest that a returned CPU may have gone uncounted */
};

/*
 * Begins a pass by opening one of the plan's groups, or ALL_GROUPS. The events start disabled.
 * Non-core events are opened only with group 0 or ALL_GROUPS.
 *
 * An event that will not open is marked as unsupported in the plan, and is no error by itself. The
 * call fails if an event is refused and no other opens, if a filter is bad, if a clock will not
 * open, or if descriptors or memory run out.
 */
int counters_open(struct counters *counters, size_t group, struct error *err);

/* Closes the descriptors without reading them. Keeps the readings, for another pass to add to. */
void counters_end_pass(struct counters *counters);

/* Closes the descriptors and forgets the readings. The counters may then be opened again. */
void counters_close(struct counters *counters);

/* Iterates over the counters of the current pass. */
#define counters_each_open(item, counters)                                                    \
    for (struct counter *item = (counters)->items.items + (counters)->first_open;             \
         (counters)->items.count && item < (counters)->items.items + (counters)->items.count; \
         item++)

static inline struct counter *counter_leader(const struct counters *counters,
                                             const struct counter *counter)
{
    return &counters->items.items[counter->leader];
}

static inline enum event_kind counter_kind(const struct counters *counters,
                                           const struct counter *counter)
{
    return counter->event == CPU_TIME_CLOCK
               ? EVENT_SOFTWARE
               : counters->plan->list.events.items[counter->event].kind;
}

static inline bool is_on_whole_cpu(const struct perf_place *place)
{
    return place->cpu >= 0 && (place->pid == -1 || place->is_cgroup);
}

static inline bool starts_at_exec(const struct counters *counters, const struct perf_place *place)
{
    return counters->target->kind == TARGET_COMMAND && place->pid != -1 && !counters->starts_late;
}

/*
 * Reopens a counter, and keeps its count as last read. Reopen a leader before its members. The
 * leader comes back disabled. Returns false on failure. An offline CPU counts as success, because
 * the counter is retried when the CPU returns, except for an uncore event.
 */
bool counter_reopen(struct counters *counters, struct counter *counter);
