/* One quantity before and after, and how much of the difference chance could explain. */
#pragma once

#include <stddef.h>

#define CHANGE_CONFIDENCE 0.95

enum side {
    SIDE_OLD,
    SIDE_NEW,
    SIDE_COUNT
};

extern const char *const side_names[SIDE_COUNT]; /* "old" and "new" */

#define side_each(side) for (enum side side = 0; (side) < SIDE_COUNT; (side)++)

struct change {
    const char *name;
    const char *parameters;    /* of one overload of a C++ function; NULL for all else */
    const char *unit;          /* "" for none; "%" if the values are fractions of 1 */
    double values[SIDE_COUNT]; /* NAN where there is none */
    double margin;             /* half-width of the difference's confidence interval, or NAN */
    const char *reason;        /* why the two cannot be compared, or NULL */

    /* Reasons for a gate not to pass, even though both values are known. */
    const char *doubts[SIDE_COUNT];        /* why a side's value cannot be trusted, or NULL */
    double unseen[SIDE_COUNT];             /* how much higher a side's true value may be */
    const char *unseen_causes[SIDE_COUNT]; /* why, for each `unseen` above 0 */
};

enum significance {
    SIGNIFICANCE_UNKNOWN, /* there is no margin, or there is a `reason` */
    SIGNIFICANCE_NOISE,   /* the difference is within the margin */
    SIGNIFICANCE_REAL
};

/* New minus old. NAN if they cannot be compared. */
double change_difference(const struct change *change);

/*
 * Returns `amount` divided by the magnitude of the old value. If the old value is 0, the result is
 * infinite, unless `amount` is 0 too, which gives 0.
 */
double change_fraction(const struct change *change, double amount);

enum significance change_significance(const struct change *change);

struct runs {
    size_t count;    /* 0 and 1 both mean a single run */
    double variance; /* the sample variance; 0 for a single run */
};

struct runs runs_describe(const double *values, size_t count);

/*
 * The margin of a difference of means at CHANGE_CONFIDENCE, by Welch's t-test. A side with one run
 * is assumed to have the other side's variance. Returns NAN if both have one run.
 */
double runs_margin(struct runs left, struct runs right);
