/* One event on one thread or CPU: its descriptor and readings. Private to count/counters/. */
#pragma once

#include "count/counter_value.h"
#include "kernel/perf_event.h"

struct timed_count {
    struct perf_count count;
    uint64_t eligible; /* the nanoseconds in which it could have counted */
};

/* What a counter gained while one set of its group's members, `shed`, was disabled. */
struct partial_count {
    uint64_t shed;
    struct timed_count total;
    struct timed_count recent; /* since the last interval */
};

/* How far a group has been cut down to fit beside other users of the PMU: see shedding.h. */
struct shedding {
    /*
     * `level / 2` is the number of members to shed. If `level` is odd, the group also gives up the
     * cycle counter.
     */
    unsigned level;

    uint64_t shed;      /* the members that are switched off, by plan_member_bit */
    size_t round;       /* selects the bundle that is kept first, so that bundles take turns */
    uint64_t regrow_at; /* the eligible time at which to try a larger group */
    bool had_gaps;      /* at the last review, there was time in which no unpinned group ran */

    /* The times when the group's size was last reviewed. */
    uint64_t eligible;
    uint64_t running;
    uint64_t running_of_all; /* summed over the unpinned groups on the same thread or CPU */
};

enum counter_source {
    SOURCE_KERNEL,    /* a perf event: the only source with a descriptor */
    SOURCE_BUSY_TIME, /* /proc/stat */
    SOURCE_DURATION   /* the wall clock */
};

/* Times are in nanoseconds. */
struct counter {
    enum counter_source source;
    int fd; /* -1 while its CPU has not been online, and once closed */

    /*
     * ARMv7 opens `cycles` twice, on the cycle counter and on a general counter. This is the copy
     * that is switched off. It is -1 for other events and other PMUs.
     */
    int spare_fd;

    bool uses_spare; /* `fd` and `spare_fd` have been swapped */
    size_t leader;   /* an index into counters.items; members follow their leader there */
    size_t event;    /* an index into the plan's events, or CPU_TIME_CLOCK */
    size_t group;
    uint64_t bit; /* its plan_member_bit */
    int cluster;  /* NO_CLUSTER unless this is a core event or its clock */
    struct perf_place place;

    /*
     * A thread's event is "enabled" wherever the thread runs, so time on another cluster would look
     * like multiplexing. The true eligible time is the sum of `clock_count` cpu-clock events, one
     * for each CPU where it can count. They are at `first_clock` in counters.items, and all the
     * counters of that cluster and place follow them.
     */
    size_t first_clock;
    size_t clock_count;

    struct timed_count now;    /* the totals at the last reading */
    struct timed_count gain;   /* the increase since the previous reading */
    struct perf_count carried; /* the totals of earlier descriptors, before a reopening */
    bool is_halted;            /* an uncore event whose time_enabled has stopped */
    VEC(struct partial_count) partials;
    struct shedding shedding; /* used only in a group's leader */
    uint64_t last_busy;       /* the last busy-time reading; 0 until its CPU has been seen */
    uint64_t wall;            /* from counters_start to the last reading */
    uint64_t wall_at_mark;    /* `wall` at the end of the last interval */
};
