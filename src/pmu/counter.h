/* One open event of a set of counters. Private to counters.c and counters_open.c. */
#pragma once

#include "pmu/counters.h"

struct reading {
    struct perf_count count;
    uint64_t span;
    uint64_t wall;
};

struct counter {
    int fd; /* -1 for the busy time and the duration, and once closed */
    bool is_leader;
    size_t event; /* or TALLY_CLOCK */
    size_t group;
    int cluster;
    struct perf_place place;

    /*
     * A thread's event is "enabled" wherever the thread runs, so time on another cluster would look
     * like multiplexing. These clocks, one for each CPU that it can count on, tell its true span.
     */
    size_t first_clock;
    size_t clock_count;

    struct reading now;
    struct reading mark; /* at the end of the last interval */
    uint64_t busy_at_start;
};

static inline bool starts_at_exec(const struct counters *counters, const struct perf_place *place)
{
    return counters->target->kind == TARGET_COMMAND && place->pid != -1 && !counters->starts_late;
}
