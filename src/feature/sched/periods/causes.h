/*
 * Explains slow cycles. It keeps the spans of all threads that overlap those cycles, and then
 * divides each cycle's time among its causes.
 */
#pragma once

#include "feature/sched/periods/cycles.h"

enum cause_kind {
    /* A thread's time is the sum of these. */
    PART_RUNNING,
    PART_FAULTS,
    PART_INTERRUPTS,
    PART_TIMER,    /* asleep, although its timer was due */
    PART_RUNNABLE, /* woken, and waiting for a CPU */
    PART_PREEMPTED,
    PART_BLOCKED,
    PART_UNKNOWN,
    PART_COUNT,

    /* The children of a part. */
    CAUSE_SAMPLES = PART_COUNT, /* of the function `name`; it has no time */
    CAUSE_HANDLER,              /* faults in the function `name`, or interrupts of that name */
    CAUSE_HOLDER,               /* `thread` had the CPU */
    CAUSE_SLEEP, /* `thread` ended the sleep; its children are the parts of that thread's time */
};

/* A node of a tree. Causes with the same key are merged. */
struct cause {
    struct cause_key {
        const struct sched_thread *thread; /* NULL for an interrupt, or if unknown */
        const char *name;                  /* for a sleep, the function that called it; or NULL */
        const struct wait_point *wait;     /* of a sleep; NULL if unknown */
        uint32_t parent;                   /* the parent's `id`; UINT32_MAX for the root */
        int16_t priority;                  /* of a holder */
        uint8_t kind;
        /* For a sleep. `is_inherited`: the lock's owner inherited the sleeper's priority. */
        bool is_inherited : 1, by_interrupt : 1, is_uninterruptible : 1;
    } key;
    uint32_t id;          /* not its index; 0 is the root, which stands for the cycle */
    bool is_inversion;    /* a sleep that is a priority inversion */
    uint64_t time, count; /* ns; how many samples, faults, interrupts, runs or sleeps */
};

typedef VEC(struct cause) cause_vec;
typedef VEC(struct span) span_vec;

/* Set `activity` and zero the rest. */
struct cycle_history {
    struct activity *activity;
    VEC(struct interval) windows; /* the times of the watched cycles */

    VEC(span_vec) threads; /* for each thread index, a few lists: its states, faults and so on */
    VEC(span_vec) cpus;    /* by CPU: the runs on it */
};

/*
 * Chooses the cycles to watch: those in each loop's `worst` and `sleeps`. Call it once, after the
 * replay that finds the loops and before the one that collects the spans.
 */
void cycle_history_watch(struct cycle_history *history, const loop_vec *loops);

/* Whether `time` touches a watched cycle. */
bool cycle_history_wants(const struct cycle_history *history, struct interval time);

/* Keeps the span if it is wanted. It must have been through cycle_finder_take. */
void cycle_history_take(struct cycle_history *history, const struct span *span);

/*
 * Replaces the contents of `causes` with the cycle's tree. The nodes are sorted by their parent's
 * id, and siblings by time, the longest first. The root comes last.
 */
void cycle_history_explain(const struct cycle_history *history, const struct sched_thread *thread,
                           const struct cycle *cycle, cause_vec *causes);
void cycle_history_free(struct cycle_history *history);
