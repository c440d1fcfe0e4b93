/* Says in words what is wasteful in a summary of system calls, and what to do about it. */
#pragma once

#include "feature/trace/syscall_summary.h"

struct syscall_finding {
    const char *kind;              /* its name in JSON, such as "small-writes" */
    const char *text;              /* not clean text */
    const struct summary_row *row; /* the file or system call concerned, in the summary */
};

typedef VEC(struct syscall_finding) syscall_finding_vec;

/* Appends to `findings`, with the texts in `arena`. Call syscall_summary_finish first. */
void syscall_findings_list(const struct syscall_summary *summary, uint64_t elapsed_ns,
                           struct arena *arena, syscall_finding_vec *findings);
