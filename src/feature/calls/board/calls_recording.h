/* Runs one recording of calls: starts or attaches, saves the agents' figures, and detaches. */
#pragma once

#include "cli/board/agent_recording.h"

struct calls_request {
    struct agent_recording recording;
    string_vec globs; /* -f; none chooses every function of the program, but no library's */
    bool is_timed;
};

/* A command's `run`, for settings that start with a struct calls_request. */
int calls_recording_run(const struct invocation *call, struct error *err);
