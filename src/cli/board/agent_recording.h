/* What the commands that use the agent do before and after they record. */
#pragma once

#include "cli/board/recording.h"

struct input_options;

/* The settings of each such command start with this. */
struct agent_recording {
    struct recording_request request;
    bool is_written; /* afterwards: there is a capture to read */
};

/* Checks that the target can be traced, and calls `run` with `call`, if need be in shield_run. */
int agent_recording_run(const struct invocation *call, bool needs_shield,
                        int (*run)(const void *call, struct error *err), struct error *err);

/* Runs `recorder` quietly, and then `reporter`, whose settings start with `input`. */
int agent_recording_and_report(const struct invocation *call, const struct command *recorder,
                               const struct command *reporter, struct input_options *input,
                               struct error *err);
