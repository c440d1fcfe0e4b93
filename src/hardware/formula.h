/* Evaluates a metric's formula, such as "1000 * l2d_cache_refill / instructions", on one core. */
#pragma once

#include "hardware/core.h"

struct named_count {
    const char *name; /* a core_event's `name`, METRIC_SECONDS or METRIC_CPU_SECONDS */
    double value;
};

struct metric_value {
    double value;

    /*
     * The formula's last divisor, or 1 if it has none. The value is weighted by this in a mean over
     * clusters.
     */
    double weight;
};

/*
 * Appends the name of each event that the formula uses, unless `events` has it already. An alias is
 * replaced by the name of the core's own event. The names point into `core` or `arena`.
 */
void metric_formula_events(const struct core *core, const char *formula, struct arena *arena,
                           string_vec *events);

/* Sets *result. False if the formula is malformed, lacks a count, or divides by 0 or less. */
bool metric_formula_evaluate(const struct core *core, const char *formula,
                             const struct named_count *counts, size_t count,
                             struct metric_value *result);
