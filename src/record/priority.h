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

/*
 * Raises the calling thread's priority. A real-time thread goes up one level, and any other gets
 * nice -20. If that is not permitted, nothing changes.
 */
void priority_raise_reader(void);

/*
 * The state of priority_follow_crowd. A crowd is so many threads that the reader would let the
 * rings overflow even at nice -20.
 */
struct crowd_watch {
    int loads_fd; /* /proc/loadavg, or -1. It stays open, since opening costs more than reading */
    int cpus;
    uint64_t due_ms, calm_ms;
    int tasks; /* on the whole system, at the last look */
    bool is_realtime;
};

/* The caller closes `loads_fd`. */
struct crowd_watch priority_watch_crowd(void);

/*
 * Call it often. It makes the calling thread SCHED_FIFO while very many threads are runnable or
 * recorded, and undoes that a second after they have gone, so as not to starve others. Returns true
 * if this call made the thread SCHED_FIFO.
 */
bool priority_follow_crowd(struct crowd_watch *watch, size_t recorded_threads, uint64_t now_ms);

/*
 * Called by the reader, to raise the thread `tid` that consumes its records. That thread gets nice
 * -10, which keeps it below the reader, or nice -20 if `watch->is_realtime`. The change is
 * permanent, but children do not inherit it. A thread that is not SCHED_OTHER is left alone.
 */
void priority_raise_consumer(int tid, const struct crowd_watch *watch);

/* Initialises a mutex with priority inheritance. */
void priority_lock_init(pthread_mutex_t *lock);

/*
 * Locks a mutex from priority_lock_init. If the caller has to wait, it becomes SCHED_FIFO for that
 * time, since the holder inherits a real-time priority but not a nice value.
 */
void priority_lock_urgently(pthread_mutex_t *lock);
