#include "feature/lock/contention_command.h"

const bool contention_can_record = false;

int contention_record(const struct invocation *call, struct error *err)
{
    (void)call;
    error_usage(err, "perch-host reads captures, and does not record");
    return error_remedy(err, "On the board, run `perch lock record` or `perch lock contention`.");
}
