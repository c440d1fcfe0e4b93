/* The events and metrics that perch knows, and whether this board has them: for `perch list`. */
#pragma once

#include "hardware/topology.h"

enum catalogue_kind {
    CATALOGUE_HARDWARE,
    CATALOGUE_SOFTWARE,
    CATALOGUE_CACHE,
    CATALOGUE_PMU,
    CATALOGUE_TRACEPOINT,
    CATALOGUE_METRIC,
    CATALOGUE_KIND_COUNT
};

/* "hw", "sw", "cache", "pmu", "tracepoint", "metric". */
extern const char *const catalogue_kind_words[CATALOGUE_KIND_COUNT];

/* An event or metric. A name has several entries if it differs by cluster. No text is NULL. */
struct catalogue_entry {
    enum catalogue_kind kind;
    const char *name;
    const char *alias;
    const char *code;    /* "r17", an uncore event's terms, or a metric's formula */
    const char *same_as; /* the core's own event that a generic name stands for */
    const char *meaning;
    const char *groups; /* the groups that a metric belongs to */
    const char *note;
    const char *missing; /* why the board lacks it, or "" */
    unsigned clusters;   /* a bit for each cluster that it applies to; 0 if not per-core */
};

/* Set `topology`, and zero the rest. */
struct catalogue {
    const struct topology *topology;
    VEC(struct catalogue_entry) entries;
    struct arena arena;
};

/*
 * Appends a kind's entries, even those that the board lacks. It tests events on this thread, unless
 * the topology is from a copied tree. Can fail only for tracepoints and metrics.
 */
int catalogue_add(struct catalogue *catalogue, enum catalogue_kind kind, struct error *err);
void catalogue_free(struct catalogue *catalogue);
