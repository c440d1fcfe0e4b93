/* Finds which threads ran longest on a CPU while a thread waited for it. Waits may overlap. */
#pragma once

#include "profile/timing/schedule.h"

enum {
    HOLDERS_KEPT = 4
};

struct cpu_holder {
    const struct sched_thread *thread;
    const char *comm;
    int16_t priority;
    union {
        uint64_t time;  /* in a worst_wait: the ns that it ran during the wait */
        uint64_t start; /* in a turn_vec: when it was switched in */
    };
};

struct worst_wait {
    struct span span;                        /* zeroed if there was none */
    struct cpu_holder holders[HOLDERS_KEPT]; /* the longest first; the rest are zeroed */
    bool lacks_holders;                      /* it has yet to go through cpu_holders_find */
};

/*
 * One CPU's turns, in time order. A turn lasts from one switch-in to the next. Its `thread` is NULL
 * if the capture does not say which thread ran.
 */
typedef VEC(struct cpu_holder) turn_vec;
typedef VEC(struct worst_wait *) worst_wait_vec;

/* Fills each wait's `holders`, which must be zeroed. The waits must be for the CPU of `turns`. */
void cpu_holders_find(const turn_vec *turns, const worst_wait_vec *waits);
