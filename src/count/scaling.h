/* Scales multiplexed counts up to the whole time, and adds them over threads, CPUs and groups. */
#pragma once

#include "count/counter_value.h"
#include "count/plan.h"

/* Which values to add up. -1 or NULL in a field selects all. */
struct value_filter {
    int cluster;
    const struct cpu_list *cpus; /* all in one cluster; values for "any CPU" then do not pass */
    pid_t tid;
};

#define ALL_VALUES ((struct value_filter){-1, NULL, -1})

typedef VEC(const struct counter_value *) value_list;

/* The values that pass a filter, sorted by event, cluster and group. It borrows them. */
struct value_table {
    struct plan *plan;
    const struct topology *topology;
    struct value_filter filter;
    size_t group_count;
    VEC(value_list) cells;
    double time_on[CLUSTER_LIMIT];  /* the target's nanoseconds there; 0 without CPU_TIME_CLOCK */
    bool took_turns[CLUSTER_LIMIT]; /* its unpinned groups were multiplexed: no two ran at once */
};

/* One event on one cluster. The times are sums of those in struct counter_value. */
struct scaled_count {
    double count;   /* the estimate for the `covered` time only: see scaled_count_total */
    double covered; /* the eligible time of the counters that ran at all */
    double raw;     /* not scaled */
    double eligible;
    double running;
    double wall;     /* the longest, not a sum */
    bool was_opened; /* some value passed the filter */
};

void value_table_init(struct value_table *table, struct plan *plan, const counter_value_vec *values,
                      struct value_filter filter);
void value_table_free(struct value_table *table);

/*
 * Estimates the event's count, using only the time in which it was counted in one group with all
 * the events of `together`.
 */
struct scaled_count value_table_scale(const struct value_table *table, size_t event, int cluster,
                                      const event_numbers *together);

/* The event's count, scaled up from all the time that it was on a counter. */
struct scaled_count value_table_scale_alone(const struct value_table *table, size_t event,
                                            int cluster);

/* The estimate for all of the eligible time, including that of counters that never ran. */
double scaled_count_total(const struct scaled_count *sum);
