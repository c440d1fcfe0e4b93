/* Encodes pmu/TERMS/ into an attribute, using the PMU's format/ and events/ in sysfs. */
#pragma once

#include "event/event_list.h"

struct terms {
    const char *root; /* as in struct topology */
    const char *pmu_name;
    struct perf_event_attr *attr;
    struct arena *arena;

    const char *name; /* from name=, or NULL */
    const char *unit; /* from the event's .unit and .scale files */
    double scale;
};

/* Call this, then terms_apply for each term, which changes `*attr`, then terms_finish. */
struct terms terms_start(struct event_list *list, const char *pmu_name,
                         struct perf_event_attr *attr);

/* Gives the event the name, unit and scale that the terms chose. */
void terms_finish(struct event *event, const struct terms *terms);

/* Applies one term: KEY=VALUE, KEY (meaning KEY=1) or an event in sysfs. -ENOENT if unknown. */
int terms_apply(struct terms *terms, const char *term, struct error *err);

/* Whether sysfs lists an event of this name for the PMU. False if `pmu_name` is NULL. */
bool terms_has_event(const char *root, const char *pmu_name, const char *name);
