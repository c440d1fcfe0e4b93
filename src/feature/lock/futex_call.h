/* Decodes a sample of raw_syscalls:sys_enter as a futex call. */
#pragma once

#include "capture/machine.h"
#include "capture/trace_format.h"
#include "profile/timing/futex_type.h"

struct futex_call {
    enum futex_action action;
    uint64_t address;  /* of the futex word, in the caller's process */
    uint32_t expected; /* a wait sleeps only if the word has this value */
};

/*
 * Fills *call and returns true if the sample is a futex call. `thread` is the thread that made the
 * call. Returns false for any other call, and if `kernel` is NULL.
 */
bool futex_call_decode(const struct trace_format *format, const struct record *sample,
                       const struct arch_ops *kernel, const struct thread *thread,
                       struct futex_call *call);

/*
 * Appends a raw_syscalls filter for the kernel's futex call numbers, including its 32-bit ones, and
 * for restart_syscall, from which a wait with a timeout returns if its thread has been stopped.
 */
void futex_filter_append(const struct arch_ops *kernel, struct buffer *filter);
