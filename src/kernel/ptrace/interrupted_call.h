/*
 * Hides ptrace stops from system calls that the kernel never restarts, such as epoll_wait. These
 * fail with EINTR when perch stops the thread, and under ptrace also for an ignored signal. perch
 * moves the thread back to repeat the call, with its whole timeout, unless a handler is to run.
 */
#pragma once

#include "kernel/ptrace/tracee.h"

/* Keep one for each thread, and start it zeroed. */
struct interrupted_call {
    uint64_t address, number; /* of the call that the thread was moved back to; or 0 */
    uint64_t repeated_ns;     /* when a call with a timeout was last repeated for a signal */

    /* The last call that kept its EINTR. On ARM, a stop in sigreturn looks like that call again. */
    bool has_failed;
    uint64_t first_argument;
};

/*
 * Call it at each stop for a signal, or with `signal` 0 for PTRACE_INTERRUPT. It may change the
 * registers. `memory` is a descriptor from tracee_open_memory.
 */
void interrupted_call_mend(struct interrupted_call *call, int tid, int memory, int signal);

/* Call it before a detach. If a handler is waiting to run, the call gets its EINTR back. */
void interrupted_call_release(struct interrupted_call *call, int tid);

/* The first argument of the call that a stopped thread has just left. UINT32_MAX if unknown. */
uint64_t interrupted_call_first_argument(int tid, const struct tracee_registers *registers);
