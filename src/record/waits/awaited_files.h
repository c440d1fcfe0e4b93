/* Describes the files, pipes and sockets that a sleeping thread's system call names. */
#pragma once

#include "arch/blocking_calls.h"
#include "record/waits/thread_wait.h"

/* Sets the wait's kind, descriptor, detail and a file lock's owner, if the call names files. */
void awaited_files_describe(struct thread_waits *waits, struct thread_wait *wait,
                            enum blocking_kind kind);
