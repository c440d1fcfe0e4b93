/* Starts helper threads, and reads and sets the CPUs that a thread may run on. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "base/cpu_list.h"

/* The new thread blocks every signal. Returns 0 or a positive errno, as pthread_create does. */
int thread_start(pthread_t *thread, void *(*run)(void *context), void *context);

/* Sets `*cpus` to a thread's affinity, only on success. `tid` is 0 for the calling thread. */
bool thread_get_cpus(pid_t tid, struct cpu_list *cpus);

/* Confines the calling thread to `cpus`. False, with errno set, if the kernel refuses. */
bool thread_set_cpus(const struct cpu_list *cpus);
