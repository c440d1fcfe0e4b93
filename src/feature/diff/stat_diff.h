/* Compares two results of `stat`, figure by figure. */
#pragma once

#include "count/result.h"
#include "feature/diff/caveats.h"

enum figure_group {
    GROUP_TIMES,
    GROUP_EVENTS,
    GROUP_METRICS,
    GROUP_COUNT
};

struct figure_change {
    struct change change;
    const struct figure *figures[SIDE_COUNT]; /* NULL where that result lacks it */
};

struct stat_diff {
    const struct stat_result *results; /* by side */
    VEC(struct figure_change) groups[GROUP_COUNT];
    struct caveats caveats;
};

/* `results` must outlive `diff`. */
void stat_diff_build(struct stat_diff *diff, const struct stat_result results[SIDE_COUNT]);
void stat_diff_free(struct stat_diff *diff);
