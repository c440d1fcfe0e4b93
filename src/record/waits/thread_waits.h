/*
 * What each thread of a live process waits for, and which of them are in a deadlock. It reads /proc
 * and the process's memory, and stops nothing. Without the right to trace, only the states are
 * known. A tracer must call it while the threads are not frozen: a stop ends their system calls.
 */
#pragma once

#include "record/waits/thread_wait.h"

/*
 * Replaces what `waits` held. False if the process has gone. A cycle counts only if none of its
 * waits has a timeout, and all its threads slept throughout the reading of their locks.
 */
bool thread_waits_read(struct thread_waits *waits, int pid);
void thread_waits_free(struct thread_waits *waits);
