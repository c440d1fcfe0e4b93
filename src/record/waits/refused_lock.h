/*
 * Finds deadlocks of priority-inheriting mutexes. The kernel refuses the wait that would close the
 * cycle. glibc and musl then sleep for ever on a word of the stack, and keep no pointer to the
 * mutex. But the refusal has marked that mutex as waited for, although no thread sleeps on it.
 */
#pragma once

#include "record/waits/thread_wait.h"

/*
 * Searches the process's memory, and rewrites each such wait if exactly one mutex fits. Call it
 * after lock_owner_find has run for all threads.
 */
void refused_locks_find(struct thread_waits *waits);
