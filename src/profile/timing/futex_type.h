/* Tells what a futex wait is for, by its operation and by the functions in its stack. */
#pragma once

#include "profile/stacks.h"

enum futex_action {
    FUTEX_ACTION_OTHER,       /* such as a wake-up */
    FUTEX_ACTION_WAIT,        /* FUTEX_WAIT */
    FUTEX_ACTION_WAIT_BITSET, /* FUTEX_WAIT_BITSET or FUTEX_WAIT_REQUEUE_PI */
    FUTEX_ACTION_LOCK_PI,
};

enum futex_action futex_action_of(uint32_t operation);

struct futex_type {
    const char *name;  /* mutex, rwlock, condition, semaphore, join, barrier or other */
    bool is_idle;      /* the thread waits for an event, and not for a lock */
    const char *words; /* name_has_word's patterns for the functions that wait this way */
};

/* Never NULL. `expected` is the futex value that the thread sleeps on, or 0 if it is unknown. */
const struct futex_type *futex_type_of(const struct stack_table *stacks, const frame_vec *frames,
                                       enum futex_action action, uint32_t expected);
