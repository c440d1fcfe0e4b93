/*
 * A ptrace stop makes a blocking write or the like return early, with a short count. A program
 * without a signal handler need not expect that. So perch points the thread at injected code, which
 * repeats the call for the remaining bytes and returns the total. That code runs without perch.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SHORT_TRANSFER_CODE_SIZE = 64
};

/* The system call that transfers the remaining bytes. A zeroed one is not pending. */
struct short_transfer {
    bool is_pending;
    unsigned number;
    uint64_t arguments[6];
};

/*
 * Sets `is_pending` if the stop has cut a transfer short. The thread has stopped for `signal`, or
 * for PTRACE_INTERRUPT if that is 0. `memory` is a descriptor from tracee_open_memory.
 */
void short_transfer_find(struct short_transfer *transfer, int tid, int memory, int signal);

/*
 * Sets up a pending transfer, to run once the caller resumes the thread. `code` is the address of
 * SHORT_TRANSFER_CODE_SIZE executable bytes in the process that stay mapped, or 0 to do nothing.
 */
void short_transfer_complete(struct short_transfer *transfer, int tid, int memory, uint64_t code);
