/* Compares two results of `stat`, figure by figure. */
#pragma once

#include "count/result.h"
#include "feature/diff/caveats.h"
#include "feature/diff/change.h"

enum figure_group {
    GROUP_TIMES,
    GROUP_EVENTS,
    GROUP_METRICS,
    GROUP_COUNT
};

struct figure_change {
    struct change change;
    enum figure_group group;
    const struct figure *figures[SIDE_COUNT]; /* NULL where that result lacks it */
};

/* Zero it, and set each side's path and result. */
struct stat_diff {
    const char *paths[SIDE_COUNT];
    struct stat_result results[SIDE_COUNT];

    VEC(struct figure_change) pairs; /* in the order of their groups */
    struct caveats caveats;
};

void stat_diff_build(struct stat_diff *diff);

/* Frees the results too. */
void stat_diff_free(struct stat_diff *diff);
