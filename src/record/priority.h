/* Sets the recorder's CPU affinity and scheduling priority. */
#pragma once

#include <pthread.h>

#include "base/cpu_list.h"
#include "base/error.h"

/*
 * Applies to the calling thread and to the threads and children that it starts later, so start the
 * command first. `realtime` is a SCHED_FIFO priority, or 0. Without `cpus`, the thread moves off
 * isolated and nohz_full CPUs.
 */
int priority_apply(uint64_t realtime, const struct cpu_list *cpus, struct error *err);

/* Raises the calling thread by one real-time priority, or else to nice -20, if that is allowed. */
void priority_raise_reader(void);

struct crowd_watch {
    uint64_t due_ms, calm_ms;
    int tasks; /* on the whole system, at the last look */
    bool is_realtime;
};

/*
 * Among hundreds of busy threads even nice -20 waits longer than a ring lasts, so the calling
 * thread is real-time while there are so many. Otherwise it is not: a runaway real-time thread
 * starves all below it but the ordinary ones. Start from a zeroed `watch`.
 */
void priority_follow_crowd(struct crowd_watch *watch, size_t recorded_threads, uint64_t now_ms);

/*
 * Raises another thread's priority, if that is allowed, but keeps it well below the caller: as
 * its equal, it would keep the caller waiting for whole time slices. What it starts is not raised.
 */
void priority_raise_consumer(int tid, const struct crowd_watch *watch);

/* Initialises a mutex with priority inheritance. */
void priority_lock_init(pthread_mutex_t *lock);

/* Locks such a mutex. A holder inherits no nice value, so the caller waits as a real-time thread.
 */
void priority_lock_urgently(pthread_mutex_t *lock);
