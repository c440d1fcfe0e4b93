/*
 * Keeps `watch` running while a real-time thread hogs the CPU. Only SCHED_DEADLINE outranks
 * SCHED_FIFO at 99, and it also limits the CPU time that the watch can take.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/*
 * A `priority` that asks for SCHED_DEADLINE, or for SCHED_FIFO at 99 if that is refused. A refusal
 * is logged, and is not an error.
 */
#define PRIORITY_AUTOMATIC UINT64_MAX

/*
 * Sets the calling thread's policy. `priority` is for SCHED_FIFO, or PRIORITY_AUTOMATIC, or 0 for
 * no change. May move the thread off isolated CPUs.
 */
int scheduling_policy_take(uint64_t priority, struct error *err);

/*
 * SCHED_DEADLINE is not inherited. If scheduling_policy_take got it, here or before a fork, this
 * gives each thread of process `child` a deadline, or SCHED_FIFO at 99 if that is refused. `child`
 * may be the caller's own pid. Call it again after the process starts a thread.
 */
void scheduling_policy_pass_on(pid_t child);
