/* Turns samples of system calls, timers, interrupts, faults and cycles into a schedule's spans. */
#pragma once

#include "profile/timing/schedule.h"
#include "symbols/variables.h"

enum {
    ACTIVITY_TRACEPOINT_COUNT = 9
};

/* The tracepoints that `sched record --thread` adds, as SYSTEM:NAME. */
extern const char *const activity_tracepoints[ACTIVITY_TRACEPOINT_COUNT];

enum activity_kind {
    MARK_CALL = FIRST_CUSTOM_KIND, /* a system call begins; `detail` is its id in `waits` */
    MARK_RETURN,
    MARK_TIMER, /* a timer's callback begins; `detail` is when it was due, or 0 if unknown */
    MARK_TIMER_END,
    MARK_BOOST,     /* `other` inherits a priority if `detail` is 1, or gives it up if 0 */
    MARK_SAMPLE,    /* a sample of CPU cycles or of the clock */
    SPAN_FAULT,     /* a page fault, until it has been served */
    SPAN_INTERRUPT, /* the outermost handler; `detail` is the id of its name in `stacks.strings` */
};

/* How likely a wait is to be the one between a loop's cycles, from the least likely. */
enum wait_rank {
    RANK_LOCK,
    RANK_UNINTERRUPTIBLE,
    RANK_ORDINARY,
    RANK_ABSOLUTE_SLEEP,
};

/* Where a thread waits, such as in a read of one descriptor. It is interned, so has no padding. */
struct wait_point {
    const char *call; /* NULL if system calls were not recorded */
    const char *lock; /* a mutex's variable name or address; NULL for other waits */
    /*
     * The descriptor, futex address or clock that the call waits on. If `call` is NULL, it is the
     * waking thread's index plus 1, or 0 if the kernel ended the wait.
     */
    uint64_t object;
    uint32_t request; /* of an ioctl or a futex call; the flags of a sleep */
    uint32_t rank;    /* an enum wait_rank */
};

/* Set `replay` and zero the rest. */
struct activity {
    struct replay *replay;
    struct intern waits;                                      /* of struct wait_point */
    bool has_timers, has_faults, has_interrupts, has_samples; /* among the capture's events */

    VEC(uint8_t) roles; /* by event */
    VEC(struct thread_activity) threads;
    struct map due_times; /* by the timer's address, on the timer's own clock */
    struct variables variables;
};

/* For a schedule's `describe`. With `wants_stack`, a MARK_SAMPLE or SPAN_FAULT gets its stack. */
void activity_describe(struct activity *activity, const struct sched_event *event, bool wants_stack,
                       struct span *mark);

/*
 * Sets the `has_` flags. activity_describe does so too, but some captures never reach it, so call
 * this after the replay.
 */
void activity_learn_events(struct activity *activity);
void activity_free(struct activity *activity);
