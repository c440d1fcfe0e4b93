/*
 * Produces a schedule's spans from a replay. It uses the context-switch records of `record
 * --off-cpu` if the capture has them, and otherwise the system-wide sched_switch tracepoint.
 */
#pragma once

#include "profile/timing/schedule.h"

/* Whether the capture has context-switch records or sched_switch. */
bool schedule_is_recorded(struct replay *replay);

/*
 * Attaches to `schedule->replay`. replay_run then fails if over two thirds of the switch-outs have
 * no switch-in, although no events were lost.
 */
void schedule_attach(struct schedule *schedule);
void schedule_free(struct schedule *schedule);

/* Whether events are missing in that time. Call it from `take`, for a time that has passed. */
bool schedule_has_gap(const struct schedule *schedule, struct interval time);

/* Whether the span's thread, CPU and time pass the filter. Sets *time to its part in --time. */
bool span_passes(const struct filter *filter, const struct replay *replay, const struct span *span,
                 struct interval *time);

/* Warns on standard error if lost events or unmatched switches left out runs and waits. */
void schedule_warn_of_gaps(const struct schedule *schedule);
