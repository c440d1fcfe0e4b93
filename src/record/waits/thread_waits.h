/*
 * What each thread of a live process waits for, and which of them are in a deadlock. It reads /proc
 * and the process's memory, and stops nothing. Without the right to trace, only the states are
 * known. A tracer must thaw the threads first, since a stop interrupts their system calls.
 */
#pragma once

#include "record/waits/thread_wait.h"

/*
 * `waits` must be zeroed or hold an earlier result. False if the process has gone. A cycle is a
 * deadlock only if no wait in it has a timeout, and its threads slept while their locks were read.
 */
bool thread_waits_read(struct thread_waits *waits, int pid);
void thread_waits_free(struct thread_waits *waits);
