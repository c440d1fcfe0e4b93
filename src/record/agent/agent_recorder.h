/* Starts and ends the tracing of the processes that get the agent. */
#pragma once

#include "record/agent/agent_process.h"

/*
 * Takes over a command that is held at its exec, or attaches to the target's processes. `child` is
 * required even then. Open the writer first. Always call agent_recorder_leave, even on failure.
 */
int agent_recorder_begin(struct agent_recorder *recorder, const struct target *target,
                         struct child *child, struct error *err);

/* Call it in each `step`, after tracer_poll. Sets the loop's `end` if the target has ended. */
void agent_recorder_check_end(const struct agent_recorder *recorder, struct recording_loop *loop);

/* -errno, with `err`, if the recording has failed. Otherwise the writer's SINK_ value, or 0. */
int agent_recorder_status(const struct agent_recorder *recorder, struct error *err);

/*
 * Stops every thread. If the client's `may_leave` is false for some process, it lets the threads
 * run briefly and tries again. After 100 tries it returns true anyway. Returns false, and fills
 * `err`, if a thread does not stop in time.
 *
 * Either way, call tracer_thaw or agent_recorder_leave next.
 */
bool agent_recorder_freeze(struct agent_recorder *recorder, struct error *err);

/*
 * Takes out all hooks but the permanent ones, switches the agents off, and detaches. Call
 * agent_recorder_freeze first, and pass its result. If that is false, every hook stays in place,
 * but records nothing more.
 */
void agent_recorder_leave(struct agent_recorder *recorder, bool is_frozen);
void agent_recorder_free(struct agent_recorder *recorder);
