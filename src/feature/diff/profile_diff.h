/* Compares two profiles, function by function. Functions match by name, so builds may differ. */
#pragma once

#include "cli/input.h"
#include "feature/diff/caveats.h"
#include "feature/diff/change.h"
#include "profile/call_tree.h"
#include "profile/sort_order.h"

enum diff_measure {
    DIFF_BY_WEIGHT,
    DIFF_BY_SHARE
};

struct profile_diff_options {
    struct sort_order order; /* only comm, dso and symbol are allowed */
    const char *event;       /* NULL prefers an event that both captures have */
    enum diff_measure measure;
    bool with_children;
};

struct diff_side {
    struct input input;
    const struct series *series; /* chosen by profile_diff_build */
};

/*
 * A C++ function has an entry for the sum of its overloads, and one for each of them, which has
 * `change.parameters`. The sum still matches after a function's parameters have changed.
 */
struct entry_change {
    struct change change;               /* in seconds, bytes or counts; or a fraction */
    const char *labels[SORT_KEY_COUNT]; /* clean; NULL for what is not a sort key */
    struct tally tallies[SIDE_COUNT];
    bool is_unnamed;                    /* the function has no symbol */
    bool is_chosen[SIDE_COUNT];         /* `perch calls` was told to count it: no calls means 0 */
    const char *unknown[SIDE_COUNT];    /* why `perch calls` has no figure for it, or NULL */
    const struct profile_row *last_row; /* the last row added, so that recursion counts once */

    struct module *new_module; /* if `annotate` can show it in the new capture; else NULL */
    const char *short_name;    /* the symbol as text shows it; NULL if hidden or not a key */
    bool is_hidden;            /* not in the text, which shows either a sum or its overloads */
    bool has_overloads;        /* of a sum: a side has several overloads of the function */
    const char *side_parameters[SIDE_COUNT]; /* of a sum: one overload's parameters, or NULL */
    uint32_t sum; /* of an overload: the index of its sum, until entries are sorted */
};

/* Zero it, set `options`, and load each side's `input`. */
struct profile_diff {
    /* profile_diff_build changes `measure` to DIFF_BY_SHARE if the two sides' events differ. */
    struct profile_diff_options options;

    struct diff_side sides[SIDE_COUNT];

    VEC(struct entry_change) entries; /* the largest rise or fall first; incomparable ones last */
    struct entry_change total;        /* always by weight */
    VEC(struct change) heap_totals;   /* one for each heap_measure, if both sides are of heaps */
    bool is_exact;                    /* both sides count calls, so there is no noise */
    struct caveats caveats;
    struct intern names;
    struct short_names short_names;
};

/* Call profile_diff_free even if it fails. That closes the inputs too. */
int profile_diff_build(struct profile_diff *diff, struct error *err);
void profile_diff_free(struct profile_diff *diff);

double profile_diff_share(const struct profile_diff *diff, const struct entry_change *entry,
                          enum side side);

/*
 * Finds flaws that could hide a change, such as lost samples, so that gates do not pass wrongly.
 * Sets `doubts` and `unseen`, and adds caveats. Call it between profile_diff_build and gates_offer.
 */
void profile_doubts_find(struct profile_diff *diff);
