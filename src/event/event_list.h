/* A list of events, with the attribute that perf_event_open takes on each PMU of this board. */
#pragma once

#include "hardware/topology.h"
#include "kernel/perf_event.h"
#include "kernel/tracing/probes.h"

enum event_kind {
    EVENT_CORE, /* counted by the cores' PMUs */
    EVENT_SOFTWARE,
    EVENT_UNCORE, /* counted system-wide on its encoding's CPUs, and never sampled */
    EVENT_TRACE,  /* tracepoints, probes and breakpoints */
};

enum {
    NO_CLUSTER = -1
};

/* The attr.type of duration_time. It is the wall clock, so the kernel cannot open it. */
#define EVENT_DURATION_TYPE (UINT32_MAX - 1)

/* How to open an event on some CPUs: one cluster's for a core event. */
struct event_encoding {
    int cluster; /* in `topology->clusters`; NO_CLUSTER for all but core events */
    struct cpu_list cpus;
    /*
     * Holds the type, configuration and modifiers. It has a sampling period or frequency only if
     * the event was given a period= or freq= term.
     */
    struct perf_event_attr attr;
    const char *canonical;   /* its name on this core: l1d_cache_refill for cache-misses */
    const char *unsupported; /* why it must not be opened on these CPUs, or NULL */
    const char *doubt;       /* if not NULL, why a count of zero means "unsupported" */

    /* The code that opens and reads the event sets these. */
    bool is_refused; /* `unsupported` holds a failure to open it, such as no permission */
    bool has_counted;
    unsigned changes; /* enum perf_change: the fallbacks needed to open it */
};

struct event {
    const char *name;      /* as typed, or from name= */
    const char *canonical; /* that of the first usable encoding, or else of the first */
    const char *modifiers; /* the letters, or "" */
    enum event_kind kind;
    unsigned group; /* events in the same {braces} share a number above 0 */

    VEC(struct event_encoding) encodings; /* at least one; their CPUs do not overlap */
    const char *unsupported;              /* if parsing found no usable encoding, why; else NULL */

    const char *unit; /* of count x scale, or "" */
    double scale;
    bool needs_kernel;  /* it fires only in the kernel, so a user-only fallback is no use */
    const char *filter; /* for PERF_EVENT_IOC_SET_FILTER, or NULL */
    bool is_from_wildcard;
    struct tracepoint tracepoint; /* zeroed unless it is one, or a probe */
};

/* Set `topology` and zero the rest. */
struct event_list {
    const struct topology *topology;
    VEC(struct event) events;
    unsigned group_count;
    bool is_default;           /* set by the caller: the user named no event */
    struct probe_group probes; /* deleted with the list, so close their events first */
    struct arena arena;
};

/*
 * Appends an event with one encoding, for all online CPUs. Copies `name`. The pointer is valid
 * until the next event is added.
 */
struct event *event_list_add(struct event_list *list, const char *name, enum event_kind kind,
                             const struct perf_event_attr *attr);

void event_list_drop_last(struct event_list *list);
void event_list_free(struct event_list *list);
