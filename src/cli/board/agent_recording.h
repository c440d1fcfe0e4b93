/* The steps that `heap`, `check` and `calls` share before and after they record. */
#pragma once

#include "cli/board/recording.h"

struct input_options;

/* The settings of each such command start with this. */
struct agent_recording {
    struct recording_request request;
    bool is_written; /* the recording function must set it if there is a capture to read */
};

/*
 * Fails if there is neither a command nor -p, or if the command is a privileged program that perch
 * cannot trace. Otherwise returns run(call). With -p or `needs_shield`, `run` is called in a child
 * process (see shield_run). Of its changes to the settings, only `is_written` then comes back.
 */
int agent_recording_run(const struct invocation *call, bool needs_shield,
                        int (*run)(const void *call, struct error *err), struct error *err);

/*
 * Runs `recorder` quietly, then `reporter` on its capture if `is_written` is set. `input` must be
 * the first member of `reporter`'s settings. The caller fills those, except for the capture's path.
 */
int agent_recording_and_report(const struct invocation *call, const struct command *recorder,
                               const struct command *reporter, struct input_options *input,
                               struct error *err);
