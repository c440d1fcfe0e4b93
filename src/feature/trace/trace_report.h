/* The body of `trace report`, which `trace` also runs after its recording. */
#pragma once

#include "cli/input.h"
#include "feature/trace/syscall_reader.h"
#include "feature/trace/syscall_summary.h"

struct trace_report_settings {
    struct input_options input;
    struct syscall_choice choice;
    uint64_t row_limit, depth_limit;
    bool lists; /* list each call, not the summary */
    bool shows_timestamps;
    enum output_format format;
};

#define TRACE_REPORT_DEFAULTS .row_limit = 20, .depth_limit = 8

/* -E, --max-stack, -T, --format and the like, for struct trace_report_settings. */
extern const struct option_spec trace_layout_options[];

/* A zeroed one is empty. */
struct summed_calls {
    struct syscall_reader reader;
    struct syscall_summary summary;
    bool is_complete; /* `trace` summed all calls as it listed them: do not read them again */
};

void summed_calls_free(struct summed_calls *calls);

/*
 * Prints the report. If `calls->is_complete`, it uses the sums in `calls`. Otherwise `calls` must
 * be zeroed, and the calls are read from the capture. Either way it frees `calls`.
 */
int trace_report_run(const struct program *program, struct trace_report_settings *settings,
                     struct summed_calls *calls, struct error *err);
