/* Shows a finished summary of system calls, with its findings, as text or as JSON. */
#pragma once

#include <stdio.h>

#include "feature/trace/syscall_summary.h"
#include "profile/replay.h"

struct syscall_view {
    const struct syscall_summary *summary;
    struct replay *replay;
    uint64_t elapsed_ns;
    uint64_t row_limit, depth_limit; /* rows of a table, frames of a stack; JSON has all */
    bool has_gaps;                   /* the reader's: calls are missing */
};

void syscall_view_print(const struct syscall_view *view, FILE *out);
void syscall_view_write_json(const struct syscall_view *view, FILE *out);
