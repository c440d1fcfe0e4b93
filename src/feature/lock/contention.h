/* Sums lock waits by lock and call stack, and tells idle waits from real contention. */
#pragma once

#include "feature/lock/lock_waits.h"

/* The waits that one thread ended from one call stack. */
struct lock_release {
    const struct locker *releaser;
    uint32_t stack; /* of the futex call that woke the waiter, or NO_STACK */
    uint64_t count;
    uint64_t wait_time; /* total ns */
};

/* The waits for one lock from one call stack. One lock may have several of these. */
struct contended_lock {
    struct lock_wait worst; /* the longest wait, which also gives the lock and the stack */
    const char *type;       /* mutex, pi-mutex, rwlock, spinlock, condition and so on */
    bool is_idle;           /* a futex wait that is not for a lock, such as a condition or a join */

    uint64_t count;
    uint64_t total;                    /* ns */
    uint64_t unfinished;               /* the waits in `count` that outlasted the capture */
    VEC(struct lock_release) releases; /* after contention_finish, the costliest first */

    bool inherits; /* the lock has priority inheritance */
    /*
     * How often a real-time waiter was woken by a less urgent thread. These are counted even if the
     * lock `inherits`, but not if the wait `is_idle`.
     */
    uint64_t inversions;
    struct lock_wait worst_inversion; /* zeroed without `inversions` */
};

enum contention_order {
    CONTENTION_BY_TOTAL,
    CONTENTION_BY_MAX,
    CONTENTION_BY_AVERAGE,
    CONTENTION_BY_COUNT,
};

/* Set `waits.replay` and `waits.filter`, and zero the rest. Do not move it once attached. */
struct contention {
    struct lock_waits waits;
    struct stack_table *stacks; /* the replay's */
    VEC(struct contended_lock) locks;

    struct intern keys;
    struct map release_places;
    frame_vec frames;
};

/* Call it before replay_run. Fails as lock_waits_attach does. */
int contention_attach(struct contention *contention, struct error *err);

/* After replay_run: sorts `locks` by `order`, largest first, with the idle waits last. */
void contention_finish(struct contention *contention, enum contention_order order);
void contention_free(struct contention *contention);
