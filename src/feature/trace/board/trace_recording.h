/* Records system calls, for `trace record` and for `trace`, which also lists them as they come. */
#pragma once

#include "cli/board/recording.h"
#include "feature/trace/trace_report.h"

struct trace_request {
    struct recording_request recording;
    struct trace_report_settings report; /* with `lists`, the calls go to standard error */
    bool is_written; /* trace_recording_run sets it if the capture was completed */
};

/*
 * `call` has a struct trace_request. Returns as recording_run does. `calls` must be zeroed. If the
 * live list can serve the report, it is left with `is_complete` set, and the caller must free it.
 */
int trace_recording_run(const struct invocation *call, struct summed_calls *calls,
                        struct error *err);
