/* A histogram of durations, for percentiles in bounded memory. A zeroed one is empty. */
#pragma once

#include "base/map.h"

struct distribution {
    uint64_t count;
    uint64_t total;
    uint64_t least;
    uint64_t most;
    struct map counts; /* by value, rounded down to its eight most significant bits */
};

void distribution_add(struct distribution *distribution, uint64_t value);

static inline uint64_t distribution_mean(const struct distribution *distribution)
{
    return distribution->count ? distribution->total / distribution->count : 0;
}

/*
 * Returns the value at `percent`, which is 1 to 100, or 0 if the distribution is empty. The result
 * is never below the exact percentile, and is less than 1% above it.
 */
uint64_t distribution_percentile(const struct distribution *distribution, unsigned percent);

/* How many values are at least 2^power and below 2^(power + 1). The value 0 counts as 1. */
uint64_t distribution_count_in_octave(const struct distribution *distribution, unsigned power);

void distribution_free(struct distribution *distribution);
