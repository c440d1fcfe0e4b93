/* Describes the files, pipes and sockets that a sleeping thread's system call names. */
#pragma once

#include "arch/blocking_calls.h"
#include "record/waits/thread_wait.h"

/*
 * If the system call is of a `kind` that waits on a descriptor, a path or a set of descriptors,
 * sets the wait's `kind` and `detail`. For a single descriptor it also sets `descriptor`, and for a
 * file lock `owner`. For any other call it does nothing.
 */
void awaited_files_describe(struct thread_waits *waits, struct thread_wait *wait,
                            enum blocking_kind kind);
