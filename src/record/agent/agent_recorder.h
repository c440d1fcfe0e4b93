/* Starts a recording that uses the agent, or attaches it; stops its processes; and leaves them. */
#pragma once

#include "record/agent/agent_process.h"

/* Open the writer first. Call agent_recorder_leave afterwards, even if this fails. */
int agent_recorder_begin(struct agent_recorder *recorder, const struct target *target,
                         struct child *child, struct error *err);

/* For each turn of the loop, after tracer_poll: ends it when the target has ended. */
void agent_recorder_check_end(const struct agent_recorder *recorder, struct recording_loop *loop);

/* The recording's first failure, a SINK_ value, or 0. */
int agent_recorder_status(const struct agent_recorder *recorder, struct error *err);

/* Freezes every process, if possible at a moment when the client may leave it. */
bool agent_recorder_freeze(struct agent_recorder *recorder, struct error *err);

/*
 * Takes the hooks out, and lets every process go. `is_frozen` is the result of the last freeze. A
 * thread that is stuck keeps its process's hooks, which pass calls on once the agent is off.
 */
void agent_recorder_leave(struct agent_recorder *recorder, bool is_frozen);
void agent_recorder_free(struct agent_recorder *recorder);
