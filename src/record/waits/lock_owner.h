/* Recognizes glibc's and musl's locks from the words around a futex, and reads their owners. */
#pragma once

#include "record/waits/thread_wait.h"

/* For a thread in a futex call. Sets the wait's kind, address, timeout and any known owner. */
void lock_owner_find(const struct thread_waits *waits, struct thread_wait *wait);
