/* Tracks every CPU by the sched_switch tracepoint, which names both threads of a switch. */
#pragma once

#include "profile/timing/schedule_state.h"

/* Finds or adds the thread that a tracepoint names, and notes its name and priority. */
struct thread_state *traced_switches_thread(struct schedule *schedule,
                                            const struct sched_party *party);
void traced_switches_add(struct schedule *schedule, const struct sched_event *event);

/*
 * Returns the thread in which `event` fired. If its CPU has not switched yet, as under a spinning
 * real-time thread, the thread is taken to have run since the start. For a sample that is not of a
 * tracepoint, returns the CPU's running thread, or NULL while that is unknown.
 */
struct thread_state *traced_switches_running_thread(struct schedule *schedule,
                                                    const struct sched_event *event);
