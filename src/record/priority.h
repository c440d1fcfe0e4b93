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

/* Raises a real-time caller by one priority, and any other to nice -20. A refusal is ignored. */
void priority_raise_reader(void);

struct crowd_watch {
    uint64_t due_ms, calm_ms;
    int tasks; /* on the whole system, at the last look */
    bool is_realtime;
};

/*
 * Call it often. It makes the calling thread SCHED_FIFO while there are very many runnable or
 * recorded threads, among which even nice -20 waits longer than a ring lasts. A second later it
 * undoes that, since a runaway real-time thread would starve others. Start from a zeroed `watch`.
 */
void priority_follow_crowd(struct crowd_watch *watch, size_t recorded_threads, uint64_t now_ms);

/*
 * Gives an ordinary thread nice -10 for good, or -20 if the caller is real-time by `watch`: as the
 * caller's equal, it would delay the caller by whole time slices. Its children are not raised.
 */
void priority_raise_consumer(int tid, const struct crowd_watch *watch);

/* Initialises a mutex with priority inheritance. */
void priority_lock_init(pthread_mutex_t *lock);

/* Locks such a mutex. The caller waits as SCHED_FIFO, since a holder inherits no nice value. */
void priority_lock_urgently(pthread_mutex_t *lock);
