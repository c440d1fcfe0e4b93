/* The steps that `heap`, `check` and `calls` share before and after they record. */
#pragma once

#include "cli/board/recording.h"

struct input_options;

/* The settings of each such command start with this. */
struct agent_recording {
    struct recording_request request;
    bool is_written; /* set by the recorder if it leaves a capture to read */
};

/*
 * Refuses a missing target, or a privileged program that cannot be traced. Then returns run(call).
 * With -p or `needs_shield` that runs in a child (shield_run), and only `is_written` comes back.
 */
int agent_recording_run(const struct invocation *call, bool needs_shield,
                        int (*run)(const void *call, struct error *err), struct error *err);

/* Runs `recorder` quietly, then `reporter` on its capture. `input` starts the latter's settings. */
int agent_recording_and_report(const struct invocation *call, const struct command *recorder,
                               const struct command *reporter, struct input_options *input,
                               struct error *err);
