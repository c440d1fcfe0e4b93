#include "feature/lock/contention_command.h"

int contention_run(const struct invocation *call, struct error *err)
{
    const struct contention_settings *settings = call->settings;

    if (settings->input.replay.path || !contention_asks_to_record(call))
        return contention_run_on_file(call, err);
    error_usage(err, "perch-host reads captures, and does not record");
    return error_remedy(err, "On the board, run `perch lock record` or `perch lock contention`.");
}
