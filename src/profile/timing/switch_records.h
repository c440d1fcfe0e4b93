/* Tracks threads by PERF_RECORD_SWITCH, which does not name the other thread of a switch. */
#pragma once

#include "profile/timing/schedule_state.h"

/* Sets a thread's initial state from a FACT_FOLLOWED_THREAD value, which is "TID STATE". */
void switch_records_assume(struct schedule *schedule, const char *fact);

/*
 * Returns whether the thread is running. If this is its first event, it is taken to have run since
 * the recording started, or since its fork or exec.
 */
bool switch_records_confirm_running(struct schedule *schedule, struct thread_state *state);

void switch_records_add(struct schedule *schedule, const struct record *record);

/* For a FORK, EXIT or COMM record. */
void switch_records_add_task(struct schedule *schedule, const struct record *record);

/* The thread that a tracepoint names, or NULL if it is not tracked or has exited. */
struct thread_state *switch_records_thread(struct schedule *schedule, int32_t kernel_tid);

/* Saves the stack and state from the sample that comes just before a switch-out record. */
void switch_records_note_departure(struct schedule *schedule, const struct sched_event *event);
