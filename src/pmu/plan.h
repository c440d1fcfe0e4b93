/* What to count: the events, the metrics that they give, and the groups that they go in. */
#pragma once

#include "base/intern.h"
#include "pmu/event.h"
#include "pmu/figure.h"

struct plan_request {
    string_vec events;  /* each the text of an -e */
    string_vec filters; /* as for event_list_parse_all */
    string_vec metrics; /* each the text of an -M */
    int detail;         /* how many times -d was given */
    bool no_default;    /* without -e or -M, count nothing */
    bool is_wide;       /* the target is whole CPUs */
    bool is_on_paper;   /* only choose: try nothing on the PMUs, and make no groups */
};

/* A core event on one cluster. */
struct plan_member {
    size_t event;
    int cluster;
};

/* Events that are on the counters together. Each cluster opens its members as one kernel group. */
typedef VEC(struct plan_member) plan_group;

/* How a metric is computed on one cluster. */
struct plan_formula {
    const struct metric *metric;
    const char *text;   /* NULL if it cannot be */
    const char *reason; /* why not */
    enum figure_status status;
    VEC(size_t) inputs; /* events */
};

struct plan_metric {
    const char *name;
    bool is_global; /* from events outside the cores: only on[0] is used */
    size_t group;
    struct plan_formula on[CLUSTER_LIMIT];
};

struct plan {
    struct event_list list;
    bool is_default;   /* neither -e nor -M was given */
    size_t own_events; /* those after this many are there only for the metrics */
    VEC(struct plan_metric) metrics;
    VEC(plan_group) groups;
    struct intern texts;
    unsigned changes; /* the perf_changes that opening has met */
};

/*
 * Chooses events and metrics, then tries the core events on the PMUs to pack them into the fewest
 * groups. Pair it with plan_free, also when it fails.
 */
int plan_build(struct plan *plan, const struct topology *topology,
               const struct plan_request *request, struct error *err);
void plan_free(struct plan *plan);

/* Stands for the time that CPUs were not idle, which comes from /proc/stat, not from an event. */
#define PLAN_BUSY_TIME_TYPE UINT32_MAX

/* A text that lives as long as the plan, and is kept once however often it is made. */
const char *plan_text(struct plan *plan, const char *format, ...) PRINTF_LIKE(2);

/* Whether it keeps its counters all the time: each of its events is pinned. */
bool plan_group_is_pinned(const struct plan *plan, const plan_group *group);

/* The groups that share what the pinned ones leave. More than one have to take turns. */
size_t plan_count_unpinned(const struct plan *plan);

/* NULL if the event has none there. An event outside the cores has the same one everywhere. */
struct event_encoding *plan_encoding(const struct plan *plan, size_t event, int cluster);

/* Opens an encoding for counting. On failure, records the reason in it for all but -ESRCH. */
int plan_open_event(struct plan *plan, const struct event *event, struct event_encoding *encoding,
                    struct perf_request *request, struct perf_event_attr attr, struct error *err);
