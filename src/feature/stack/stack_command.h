/* What `perch stack` and `perch-host stack` share: the options, and printing a capture. */
#pragma once

#include "cli/input.h"

struct stack_settings {
    struct input_options input;
    enum output_format format;
    uint64_t depth_limit;

    string_vec processes;     /* -p, which perch-host refuses */
    const char *capture_path; /* the board's -o; or NULL */
};

extern const struct option_spec stack_view_options[];

#define STACK_DEFAULTS (&(const struct stack_settings){.depth_limit = 64})

/* Prints the capture at `path`; NULL means perf.data. `call` has a struct stack_settings. */
int stack_command_print(const struct invocation *call, const char *path, struct error *err);
