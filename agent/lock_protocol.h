/*
 * What the agent tells perch about lock calls. All the checking is done in perch.
 *
 * A thread's first lock call makes a REQUEST_CHECK with its `slot` and `thread_pointer`. perch
 * answers with its `tid`, or with 0 to leave the call out.
 *
 * An EVENT_LOCK has the lock's `address` and the call's `stack`. Its `size` is that tid, shifted by
 * LOCK_TID_SHIFT, with an operation and flags below it.
 */
#pragma once

enum lock_operation {
    LOCK_TAKE,    /* sent once the thread has the lock */
    LOCK_RELEASE, /* this and the next three are sent before the call */
    LOCK_WAIT,    /* on a condition variable. The thread's next event shows that it has returned */
    LOCK_INIT,
    LOCK_DESTROY,
    LOCK_CREATE_THREAD, /* no event, but a request whose `slot` is LOCK_NO_SLOT */

    /* These are only in events, and are no hook's `operation`. */
    LOCK_WANT, /* sent before a call that takes a lock, unless it is LOCK_MAY_GIVE_UP */
    LOCK_FAIL, /* the call that sent LOCK_WANT has returned an error */

    LOCK_OPERATION_MASK = 15,
    LOCK_IS_SHARED = 16,   /* a read lock */
    LOCK_MAY_GIVE_UP = 32, /* a try-lock, or one with a timeout */

    LOCK_TID_SHIFT = 8,
    LOCK_NO_SLOT = 1 << 16,
};

/* True for a take, a release or a wait. Without their hooks, perch misjudges who holds a lock. */
static inline _Bool lock_hook_is_needed(unsigned operation)
{
    return (operation & LOCK_OPERATION_MASK) <= LOCK_WAIT;
}
