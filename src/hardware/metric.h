/* Metrics, such as IPC, and how their values are rated. Each core has its own: hardware/core.h. */
#pragma once

#include <stdbool.h>

#include "base/number.h"
#include "base/vec.h"

/* In order of how much the figure should worry the user. */
enum rating_level {
    RATING_NONE,
    RATING_GOOD,
    RATING_FAIR,
    RATING_POOR,
    RATING_SEVERE
};

struct rating {
    const char *word; /* NULL if the figure is not rated */
    enum rating_level level;
};

struct rating_step {
    struct rating rating;

    /*
     * The step's upper bound. A value equal to it belongs to this step, except in the first step,
     * where it belongs to the next. The last step has no bound, and ignores this.
     */
    double limit;
};

struct metric {
    const char *name;              /* "l2_mpki" */
    const char *title;             /* "L2 misses per 1000 instructions" */
    const char *unit;              /* "%" for a fraction, "B/s", "GHz" or "" */
    const char *groups;            /* for -M, with spaces between */
    const char *note;              /* how its meaning differs on this core, or NULL */
    const char *missing;           /* why the core has no formula for it, or NULL */
    string_vec formulas;           /* alternatives, the best first */
    VEC(struct rating_step) steps; /* by rising limit; empty if it is not rated */

    const char *note_without; /* "EVENT: NOTE": see core_metric_note */
    string_vec confirmed_by;  /* it is rated good only if one of these metrics is too */
    const char *excused_by;   /* NULL, or a metric that, if good, excuses a bad rating here */
    uint32_t name_hash;
};

/* Names that a formula may use for wall-clock time and for CPU time. */
#define METRIC_SECONDS "seconds"
#define METRIC_CPU_SECONDS "cpu_seconds"

/* The name that a formula may use for the core's issue slots per cycle. */
#define METRIC_SLOTS "slots"

/* Whether `word` is the metric's name, one of its groups or "all", in any letter case. */
bool metric_matches(const struct metric *metric, const char *word);

/*
 * If the metric's unit is "%", clamps *value to the range 0 to 1. If the value is more than 0.05
 * outside that range, returns false instead. For any other unit, it only returns true.
 */
bool metric_fit(const struct metric *metric, double *value);

/* Rates a value without looking at other metrics: metric_step, then metric_qualify. */
struct rating metric_rate(const struct metric *metric, double value);

/* Returns `rating`, but a good one becomes "inconclusive" if the metric has a `confirmed_by`. */
struct rating metric_qualify(const struct metric *metric, struct rating rating);

/* The rating of the step that the value falls in, ignoring `confirmed_by`. */
struct rating metric_step(const struct metric *metric, double value);

/* As in JSON: "good", "fair", "poor", "severe". NULL for RATING_NONE. */
const char *rating_level_name(enum rating_level level);

/* Formats a value with its unit: 1.25, 3.10%, 4.20 GB/s. */
struct number_text metric_format(const char *unit, double value);
