/* What to count: the events, their metrics and their groups. planner.h builds a plan. */
#pragma once

#include "base/intern.h"
#include "count/figure.h"
#include "count/free_counters.h"
#include "event/event.h"
#include "kernel/target.h"

/* The privilege levels to count. --all-user and --all-kernel override each event's modifiers. */
enum plan_modes {
    PLAN_MODES_AS_TYPED,
    PLAN_ALL_USER,
    PLAN_ALL_KERNEL
};

struct plan_request {
    enum plan_modes modes;
    string_vec events;  /* each the text of an -e */
    string_vec filters; /* as for event_list_parse_all */
    string_vec metrics; /* each the text of an -M */
    int detail;         /* how many times -d was given */
    bool no_default;    /* leave out the default events, even without -e or -M */
    bool is_dry_run;    /* open nothing on the PMUs, and make no groups */

    const struct target *target; /* what will be counted; NULL stands for a thread on any CPU */

    /*
     * perch may be sampling at the same time. On ARMv7, the plan then leaves the cycle counter to
     * the sampler if enough general counters are free.
     */
    bool is_beside_sampler;
};

/* A core event on one cluster. Events are indexes into plan.list.events, here and below. */
struct plan_member {
    size_t event;
    int cluster;
};

/* Events that are on the counters together. Each cluster opens its members as one kernel group. */
typedef VEC(struct plan_member) plan_group;

typedef VEC(size_t) event_numbers;

/* How a metric is computed on one cluster. */
struct plan_formula {
    const struct metric *metric; /* NULL if this cluster's core has no such metric */
    const char *text;            /* the formula; NULL if the metric cannot be computed here */
    const char *reason;          /* why `text` is NULL */
    enum figure_status status;   /* of the figure, if `text` is NULL */
    event_numbers inputs;
};

struct plan_metric {
    const char *name;
    bool is_global; /* made of software or uncore events: only on[0] is used */
    bool is_main;   /* IPC or L2 MPKI in the default set, which get counters first */
    struct plan_formula on[CLUSTER_LIMIT];
};

struct plan {
    struct event_list list;
    bool is_default;   /* the default events and metrics were chosen */
    size_t own_events; /* events from this index on were added only as inputs of metrics */
    VEC(struct plan_metric) metrics;
    VEC(plan_group) groups;
    /* A bundle is the events of one {group}, metric or lone event. The most important is first. */
    VEC(plan_group) bundles;
    struct free_counters counters[CLUSTER_LIMIT]; /* by cluster; all zero in a dry run */
    bool has_other_users; /* other users held counters, at the start or later */
    struct intern texts;
    enum plan_modes modes;

    /*
     * The caller sets this to a reason if the counts have missed some of the target's work. Every
     * event except uncore ones and duration_time is then reported as not counted, with that reason.
     */
    const char *missed_work;

    unsigned changes; /* enum perf_change: the fallbacks that any event needed to open */
};

void plan_free(struct plan *plan);
void plan_metric_free(struct plan_metric *metric);

/* The attribute type of busy-time: the CPUs' non-idle time, read from /proc/stat. */
#define PLAN_BUSY_TIME_TYPE UINT32_MAX

/* Formats a string, cut at 1 KiB, and interns it. It lives as long as the plan. */
const char *plan_text(struct plan *plan, const char *format, ...) PRINTF_LIKE(2);

/* Whether the group has events and all are pinned, so that it is never multiplexed. */
bool plan_group_is_pinned(const struct plan *plan, const plan_group *group);

/* The number of groups that are not pinned. If there are several, they are multiplexed. */
size_t plan_count_unpinned(const struct plan *plan);

/* The entry of `counters` for the cluster where other users held the most counters at the start. */
const struct free_counters *plan_most_held(const struct plan *plan);

/* The event's bit in a mask of the group's members on that cluster. 0 if it is not a member. */
uint64_t plan_member_bit(const plan_group *group, size_t event, int cluster);

/* Whether the member counts cycles on the dedicated cycle counter, if that is free. */
bool plan_takes_cycle_counter(const struct plan *plan, struct plan_member member);

/* The event's encoding on the cluster, or NULL. A non-core event has one for all clusters. */
struct event_encoding *plan_encoding(const struct plan *plan, size_t event, int cluster);

/*
 * Opens `attr` for counting, and returns the descriptor or -errno. The caller sets only `place` and
 * `group_fd` in `request`. Notes fallbacks in `encoding` and the plan. A failure's reason goes into
 * encoding->unsupported, unless the thread has gone (-ESRCH) or the CPU is offline (-ENODEV).
 */
int plan_open_event(struct plan *plan, const struct event *event, struct event_encoding *encoding,
                    struct perf_request *request, struct perf_event_attr attr, struct error *err);

/* Tests an encoding on this thread with plan_open_event, then closes it. Returns 0 or -errno. */
int plan_try_event(struct plan *plan, const struct event *event, struct event_encoding *encoding);
