/* Encodes pmu/TERMS/ into an attribute, using the PMU's format/ and events/ in sysfs. */
#pragma once

#include "event/event_list.h"

/* Terms set `attr`, and may give `event` a name (name=), or a unit and a scale (from sysfs). */
struct terms {
    struct event_list *list;
    const char *pmu_name;
    struct event *event;
    struct perf_event_attr *attr; /* of one of the event's encodings */
};

/*
 * Applies one term: KEY=VALUE, a bare KEY (which means KEY=1), or the name of an event that sysfs
 * lists for the PMU. Returns -ENOENT if the term is unknown.
 */
int terms_apply(const struct terms *terms, const char *term, struct error *err);

/* Whether sysfs lists an event of this name for the PMU. False if `pmu_name` is NULL. */
bool terms_has_event(const char *root, const char *pmu_name, const char *name);
