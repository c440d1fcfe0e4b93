/* Events of uncore PMUs, such as a memory controller's, as sysfs describes them. */
#pragma once

#include "event/event_list.h"

/* Appends an event for each PMU that lists `name`. It is no error if none does. */
int uncore_add_named(struct event_list *list, const char *name, struct error *err);

/* The PMU's current cpumask, which changes with CPU hot-plug. Empty if it has none. */
struct cpu_list uncore_read_cpus(const char *root, uint32_t type);

/*
 * Appends the event PMU/TEXT/, and calls it `name`. If `pmu_name` is a glob or a stem (imx8_ddr for
 * imx8_ddr0), it appends an event for each matching PMU instead, and names each after its PMU. A
 * PMU without a cpumask gives an EVENT_SOFTWARE.
 */
int uncore_add_terms(struct event_list *list, const char *name, const char *pmu_name,
                     const char *text, struct error *err);
