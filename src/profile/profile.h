/* Samples added up by event, thread, CPU and stack. Every view draws on this. */
#pragma once

#include "profile/filter.h"
#include "profile/replay.h"
#include "profile/throttling.h"
#include "profile/weight_unit.h"

/* One measured quantity: an event, summed over the clusters that it ran on, or waiting time. */
struct series {
    const char *name;      /* clean */
    const char *canonical; /* the event's name in metric formulas, or NULL */
    const char *core;      /* NULL if unknown, or if samples came from more than one kind */
    const struct weight_unit *unit;
    bool is_sampled;   /* else the weights were measured, and views show no count of samples */
    bool is_wait_time; /* from --off-cpu or --wall: each sample lasts as long as its weight */
    bool is_traced;    /* tracepoint, probe or watchpoint: shares are of hits, not of cost */
    bool has_stacks;
    bool has_only_callers; /* a stack is a function and its caller, so there is no Children */

    uint64_t samples; /* like `weight`, only what passed the filter */
    uint64_t weight;
    uint64_t filtered_weight; /* of the samples that the filter left out */

    uint64_t throttles; /* how often the kernel throttled the event */
    uint64_t paused_ns; /* time spent throttled, summed over the CPUs */
};

enum {
    ANY_SERIES = UINT32_MAX
};

/* A thread and its name. A thread that is renamed becomes a second task. */
struct task {
    int32_t pid;
    int32_t tid;
    const char *comm; /* clean; equal names are one pointer */
};

/* `series` and `task` are indexes in the profile, and `stack` is an id in its stack table. */
struct profile_key {
    uint32_t series;
    uint32_t task;
    int32_t cpu; /* -1 if unknown */
    uint32_t stack;
};

struct profile_row {
    struct profile_key key;
    uint64_t samples;
    uint64_t weight; /* the sum of the periods, from which shares are computed */
};

struct timed_sample {
    uint64_t time;
    uint64_t weight;
    uint32_t row;
};

/* Set `stacks`, and `keeps_timeline` for a timeline; zero the rest. */
struct profile {
    struct stack_table *stacks;
    bool keeps_timeline;

    /* Unless it is 0, profile_read reads only the first `event_limit` events of the capture. */
    size_t event_limit;

    VEC(struct series) series;
    VEC(struct task) tasks;
    VEC(struct profile_row) rows;
    VEC(struct timed_sample) timeline; /* every sample, if `keeps_timeline` */
    VEC(struct paused_weights) paused; /* by row; may be shorter than `rows` */
    struct throttling throttling;
    uint64_t first_time, last_time; /* of all samples and throttle records, before filtering */

    struct intern row_keys;
    struct intern task_keys;
    VEC(uint32_t) task_of_key; /* a task that was unnamed at first has two keys */
    struct intern names;
    struct map unnamed_tasks;      /* by tid */
    VEC(uint32_t) series_of_event; /* by event index: the series plus one; 0 without samples */
};

/* Finds the series of that name, or adds it with this unit. */
uint32_t profile_series_named(struct profile *profile, const char *name, enum weight_unit_id unit);

/*
 * Both find or add a task, and return its index. profile_task is faster, because it caches the
 * index in `thread`.
 */
uint32_t profile_add_task(struct profile *profile, struct task task);
uint32_t profile_task(struct profile *profile, struct thread *thread);

/* Adds one sample, and returns its row. */
uint32_t profile_add(struct profile *profile, struct profile_key key, uint64_t time,
                     uint64_t weight);

/* Call it for every record that passes record_is_throttling. */
void profile_see_throttling(struct profile *profile, const struct record *record);

/*
 * Call it for every sample of an event. If the sample `passes` the filter, it is added with its
 * period as its weight. Otherwise the period goes to the series' `filtered_weight`. `key.series` is
 * ignored: the sample's event decides the series.
 */
void profile_take_sample(struct profile *profile, const struct record *sample,
                         struct profile_key key, bool passes);

/*
 * Updates `first_time` and `last_time`. Pass times in order. profile_see_throttling and
 * profile_take_sample call it themselves.
 */
void profile_see_time(struct profile *profile, uint64_t time);

void profile_add_paused(struct profile *profile, uint32_t row, struct paused_weights more);

/*
 * Whether throttling has made the series' total too low. That is so if its pauses, summed over the
 * CPUs, exceed a tenth of the profile's duration.
 */
bool profile_series_is_throttled(const struct profile *profile, const struct series *series);

/* Adds several samples at once, but not to the timeline. Returns their row. */
uint32_t profile_add_row(struct profile *profile, struct profile_row more);

/*
 * Adds a series for each event, in the capture's order, even if the event has no samples. Events
 * with the same name share a series. Dummy events and those past `event_limit` get none.
 */
void profile_add_events(struct profile *profile, const struct capture *capture);

/* Runs the replay, and adds the samples that pass the filter. `stacks` must be the replay's. */
int profile_read(struct profile *profile, struct replay *replay, struct filter *filter,
                 struct error *err);

/*
 * Sets *series to the index of the series called `name`. If `name` is NULL, it picks the first
 * series that has samples. Fails if there is no such series. `name` may omit modifiers, so "cycles"
 * finds cycles:u. It may also be a series' `canonical` name.
 */
int profile_choose_series(const struct profile *profile, const char *name, uint32_t *series,
                          struct error *err);

/* Like profile_choose_series, but also fails if the series has no weight. */
int profile_choose_sampled_series(const struct profile *profile, const char *name, uint32_t *series,
                                  struct error *err);

void profile_free(struct profile *profile);
