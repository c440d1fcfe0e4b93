/* Sets the recorder's CPU affinity and scheduling priority. */
#pragma once

#include <pthread.h>

#include "base/cpu_list.h"
#include "base/error.h"

/*
 * Applies to the calling thread and to the threads and children that it starts later, so start the
 * command first. `realtime` is a SCHED_FIFO priority, or 0 for no change. If `cpus` is NULL or
 * empty, the thread leaves isolated and nohz_full CPUs, unless it has no others.
 */
int priority_apply(uint64_t realtime, const struct cpu_list *cpus, struct error *err);

/* Raises the calling thread: by one level if it is real-time, else to nice -20. Ignores errors. */
void priority_raise_reader(void);

/* A crowd is so many threads that the rings would overflow even at nice -20. Zero this first. */
struct crowd_watch {
    uint64_t due_ms, calm_ms;
    int tasks; /* on the whole system, at the last look */
    bool is_realtime;
};

/*
 * Call it often. It makes the calling thread SCHED_FIFO while very many threads are runnable or
 * recorded, and undoes that a second after they have gone, so as not to starve others. Returns true
 * if this call made the thread SCHED_FIFO.
 */
bool priority_follow_crowd(struct crowd_watch *watch, size_t recorded_threads, uint64_t now_ms);

/*
 * If thread `tid` is SCHED_OTHER, sets it to nice -10 for good, or to -20 if `watch->is_realtime`.
 * At the caller's own priority it would delay the caller. Its children do not inherit the change.
 */
void priority_raise_consumer(int tid, const struct crowd_watch *watch);

/* Initialises a mutex with priority inheritance. */
void priority_lock_init(pthread_mutex_t *lock);

/* Locks such a mutex. The caller waits as SCHED_FIFO, since a holder inherits no nice value. */
void priority_lock_urgently(pthread_mutex_t *lock);
