/* One system call of a trace, from its entry to its exit. */
#pragma once

#include "feature/trace/syscall_kind.h"
#include "profile/timing/gap_guard.h"

struct syscall {
    struct interval time;
    uint64_t preempted_ns;
    int64_t result;                             /* -errno for a failure; 0 if unfinished */
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT]; /* 0 for those that a capture does not store */
    const struct syscall_kind *kind;
    const char *comm; /* not clean text */
    const char *text; /* its path or socket address, not clean text; or NULL */
    int32_t pid, tid;
    uint32_t name_id;     /* counts the trace's names from 0; not the kernel's call number */
    uint32_t file;        /* the file used or opened, as a number in a file_list; or NO_FILE */
    uint32_t source_file; /* the file copied from, or the folder of a relative path; or NO_FILE */
    uint32_t stack;       /* or NO_STACK */
    bool is_hidden;       /* not chosen by -e or -t, and read only for its effect on descriptors */
    bool is_unfinished;   /* its thread or the trace ended first */
    bool is_unsound;      /* events were lost meanwhile, so only its name and start are certain */
};

/*
 * The call's duration in nanoseconds, without the time for which it was preempted. On a shared CPU,
 * perch itself may preempt a call for milliseconds.
 */
static inline uint64_t syscall_duration(const struct syscall *call)
{
    return interval_length(call->time) - MIN(call->preempted_ns, interval_length(call->time));
}

static inline bool syscall_has_failed(const struct syscall *call)
{
    return syscall_result_is_error(call->result) && call->kind->role != ROLE_SIGRETURN;
}

/* The value of the call's first argument of that type, or `absent` if it has none. */
static inline uint64_t syscall_argument(const struct syscall *call, enum syscall_argument argument,
                                        uint64_t absent)
{
    int position = syscall_kind_find(call->kind, argument);

    return position < 0 ? absent : call->arguments[position];
}
