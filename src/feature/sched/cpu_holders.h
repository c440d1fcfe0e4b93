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
    uint64_t time; /* ns run during the wait; in a turn_vec, the timestamp of the switch-in */
};

struct worst_wait {
    struct span span;                        /* zeroed if there was none */
    struct cpu_holder holders[HOLDERS_KEPT]; /* the longest first; the rest are zeroed */
    bool lacks_holders;                      /* the caller sets it; cpu_holders_find clears it */
};

/* One CPU's switch-ins, in order. A turn lasts until the next; its `thread` is NULL if unknown. */
typedef VEC(struct cpu_holder) turn_vec;
typedef VEC(struct worst_wait *) wait_vec;

/* Fills each wait's `holders`, which must be zeroed. The waits must be for the CPU of `turns`. */
void cpu_holders_find(const turn_vec *turns, const wait_vec *waits);
