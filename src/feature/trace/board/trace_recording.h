/* Records system calls, for `trace record` and for `trace`, which also lists them as they come. */
#pragma once

#include "cli/board/recording.h"
#include "feature/trace/trace_report.h"

struct trace_request {
    struct recording_request recording;
    struct trace_report_settings report; /* with `lists`, the calls go to standard error */
};

/*
 * Returns as recording_run does. Sets *is_written if the capture was completed. `calls` must be
 * zeroed. It stays so, or gets `is_whole`: then pass it to trace_report_run or summed_calls_free.
 */
int trace_recording_run(struct trace_request *request, const struct invocation *call,
                        struct summed_calls *calls, bool *is_written, struct error *err);
