/*
 * Finds the cycles (iterations) of a thread's loop. Any of the thread's wait points may be the one
 * between cycles, so each gets a struct loop, and the likeliest is chosen at the end. Times are ns.
 */
#pragma once

#include "feature/sched/periods/activity.h"
#include "profile/distribution.h"

/*
 * One iteration of a loop. It starts when the thread's wait was due to end, or when that wait began
 * if it was already overdue. It ends when the thread next waits at the same wait point.
 */
struct cycle {
    struct interval time;
    uint64_t woken;    /* the time of the wake-up, or the start if there was none */
    uint64_t behind;   /* how long it was already overdue at its start */
    int16_t waker_cpu; /* the CPU of the waker */
    bool is_open;      /* the capture ended first */
};

typedef VEC(struct cycle) cycle_vec;

struct loop {
    const struct sched_thread *thread;
    const struct wait_point *wait;
    const struct sched_thread *waker; /* only for a wait without a call; NULL for the kernel */
    uint64_t deadline;                /* 0 if none: then `late` and `late_behind` mean nothing */
    uint64_t usual_period;            /* the median, once chosen; 0 if periods are irregular */

    struct distribution lengths;
    struct distribution periods; /* between the due times of consecutive cycles */
    struct distribution delays;  /* from being due until the call returns */
    cycle_vec worst;             /* the longest first */
    /*
     * The longest between-cycle sleeps that no timer ended. cycle_finder_choose keeps only those
     * that exceed `usual_period` by over a tenth, and none if that is 0.
     */
    cycle_vec sleeps;
    uint64_t late;        /* how many cycles were longer than the deadline */
    uint64_t late_behind; /* how many others were, once `behind` is added */
    uint64_t overruns;    /* how many cycles were due before their wait began */
    uint64_t left_out;    /* how many cycles, at least, were dropped for lost events */

    /* The rest is private. */
    uint64_t slept, longest_sleep;
    struct cycle current;     /* zeroed between cycles */
    uint64_t delay, last_due; /* of `current` */
    bool is_untimed;          /* no timer says when `current` was due */
    uint64_t entries[2];      /* when the last two waits began, the earlier first */
    VEC(uint64_t) kept_periods;
    unsigned halvings; /* of `kept_periods` */
};

/* Set the fields from `schedule` through `deadlines`, and zero the rest. */
struct cycle_finder {
    const struct schedule *schedule;
    struct activity *activity;
    const struct filter *filter;
    const char *thread_choice;   /* --thread */
    const char *call_choice;     /* --wait: the system call between cycles; or NULL */
    size_t worst_count;          /* the most cycles that a loop keeps in `worst`, and in `sleeps` */
    const struct map *deadlines; /* ns, by sched_thread.index; may be empty, but not NULL */

    bool has_seen_thread; /* a thread that matches `thread_choice` got a CPU */
    VEC(struct waiter) waiters;
    VEC(const struct sched_thread *) running; /* by CPU */
    struct map loops;                         /* by the thread's index and the wait's id */
};

typedef VEC(struct loop *) loop_vec;

/* What cycle_finder_take leaves in a SPAN_BLOCKED's `detail`. */
#define BLOCKED_WAIT_MASK 0xffffffffULL /* the id of the call's wait point plus one, or 0 */
#define BLOCKED_AS_LENDER (1ULL << 32)  /* the thread lent its priority to a lock's owner */

/*
 * Call it for each span, before cycle_history_take. It rewrites the `detail` and the waker of a
 * SPAN_BLOCKED into the form that cycle_history_take expects.
 */
void cycle_finder_take(struct cycle_finder *finder, struct span *span);

/*
 * Appends the likeliest loop of each matching thread that has one. The thread with the most urgent
 * priority comes first. The finder still owns the loops.
 */
void cycle_finder_choose(const struct cycle_finder *finder, loop_vec *loops);
void cycle_finder_free(struct cycle_finder *finder);
