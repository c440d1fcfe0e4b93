/* A counted event or a derived metric, ready to show. It owns `repeats`, but not its strings. */
#pragma once

#include "hardware/metric.h"

/* From best to worst. */
enum figure_status {
    FIGURE_COUNTED,
    FIGURE_ESTIMATED, /* scaled up from part of the time */
    FIGURE_NOT_COUNTED,
    FIGURE_UNSUPPORTED
};

struct figure {
    const char *name;
    const char *unit;  /* "" for a plain count or ratio; "%" for a fraction */
    const char *title; /* a metric's title, or the core's name for a generic event; or NULL */
    const char *note;  /* or NULL */

    enum figure_status status;
    double value;         /* the mean of `repeats`; NAN when not counted or unsupported */
    const char *reason;   /* why there is no value, or NULL */
    double share;         /* the fraction of the time for which it was counted */
    double running_ns;    /* the time for which it was counted */
    VEC(double) repeats;  /* the value in each run that gave one; may be empty for a single run */
    double stated_spread; /* perf's own +- figure, if `has_stated_spread` */
    bool has_stated_spread;

    bool is_implied;       /* an event that nobody asked for, but a metric needs */
    bool is_from_wildcard; /* one of several tracepoints that a pattern gave */
    bool was_restricted;   /* an event that could be opened only for user mode */

    /*
     * The count leaves out the kernel. In perch's own measurements, a missing permission or
     * --all-user sets this, but a :u modifier does not. In perf's output, :u sets it too.
     */
    bool is_user_only;

    bool ran_elsewhere;     /* an event that has no value, as nothing ran on its CPUs */
    size_t runs_elsewhere;  /* `ran_elsewhere` runs that are yet to be added, as zeros */
    const char *lead_event; /* the first event in a metric's formula, or NULL */
    struct rating rating;
    const struct metric *metric; /* gives the rating; NULL for events, and when read from a file */
};

typedef VEC(struct figure) figure_vec;

/* The figures of everything measured, or of one cluster, CPU or thread. A zeroed one is empty. */
struct figures {
    figure_vec events;
    figure_vec metrics;
};

static inline bool figure_has_value(const struct figure *figure)
{
    return figure && figure->status <= FIGURE_ESTIMATED;
}

static inline const figure_vec *figures_set(const struct figures *figures, bool is_metric)
{
    return is_metric ? &figures->metrics : &figures->events;
}

/* These give a figure no value. `status` is FIGURE_NOT_COUNTED or FIGURE_UNSUPPORTED. */
struct figure figure_missing(const char *name, const char *unit, enum figure_status status,
                             const char *reason);
void figure_set_missing(struct figure *figure, enum figure_status status, const char *reason);

/* Sets the value and `share`, and the status that follows from `share`. Clears `reason`. */
void figure_set_value(struct figure *figure, double value, double share);

/* Whether an event's value is a whole number of things, rather than a scaled amount. */
bool figure_is_count(const struct figure *event);

/* perf's text for a missing value: "<not supported>" or "<not counted>". */
const char *figure_absence_text(const struct figure *figure);

/* As in JSON: "counted", "estimated", "not_counted", "unsupported". */
const char *figure_status_name(enum figure_status status);

/* The name of the unit "%" in output files, which hold the fraction and not the percentage. */
#define FIGURE_FRACTION_UNIT "fraction"

/* The figure's unit, with FIGURE_FRACTION_UNIT in place of "%". */
const char *figure_file_unit(const struct figure *figure);

/* Finds a figure by its exact name. NULL if there is none. */
const struct figure *figure_find(const figure_vec *figures, const char *name);

/* The first event that counts cycles, by whatever name; or NULL. It may lack a value. */
const struct figure *figures_cycles(const struct figures *figures);

/* The standard error of the mean, as a fraction of it. NAN if it is not known. */
double figure_spread(const struct figure *figure);

/*
 * Sets each metric's `rating`, taking its `confirmed_by` and `excused_by` metrics into account. A
 * figure that has no value, or whose `metric` is NULL, is left unrated.
 */
void figures_rate(struct figures *figures);

/*
 * Adds one run's figure, which must have a value. `sum` then holds the mean over all the runs, the
 * worst status among them, and the strings of `run`.
 */
void figure_add_run(struct figure *sum, const struct figure *run);

/*
 * Adds a run to `sum`, which is empty or has the same figures in the same order, and rates `sum`. A
 * figure's mean leaves out runs without a value, but a `ran_elsewhere` run counts as zero.
 */
void figures_add_run(struct figures *sum, const struct figures *run);

void figures_free(struct figures *figures);
