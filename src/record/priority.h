/* Where and how urgently the recorder runs. */
#pragma once

#include <pthread.h>

#include "base/cpu_list.h"
#include "base/error.h"

/*
 * For the calling thread, and the threads and children that it starts afterwards: so start a
 * command first. `realtime` is a SCHED_FIFO priority, or 0. With no `cpus` it leaves isolated
 * cores.
 */
int priority_apply(uint64_t realtime, const struct cpu_list *cpus, struct error *err);

/* Puts the calling thread ahead of the one that started it, as far as it is allowed to. */
void priority_raise_reader(void);

/* A lock whose holder runs as urgently as whoever waits for it. */
void priority_lock_init(pthread_mutex_t *lock);
