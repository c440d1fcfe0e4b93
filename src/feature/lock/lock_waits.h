/* Finds each lock wait in a replay, from futex calls and the kernel's contention tracepoints. */
#pragma once

#include "profile/filter.h"
#include "profile/timing/futex_type.h"
#include "profile/timing/pairer.h"
#include "profile/timing/sched_event.h"
#include "symbols/variables.h"

/* A thread. It lives until lock_waits_free. Priorities are the kernel's, or PRIORITY_UNKNOWN. */
struct locker {
    int32_t pid;
    int32_t tid;
    const char *comm;               /* clean text */
    int16_t priority;               /* when last seen */
    int16_t priority_after_release; /* the first priority seen after it last woke a waiter */
};

struct lock_wait {
    struct interval time;
    uint64_t address; /* of the lock, in the waiter's process or in the kernel */
    const char *name; /* clean text; NULL unless the lock is a known variable */
    const struct locker *waiter;
    const struct locker *releaser; /* the thread that woke the waiter, or NULL */
    uint32_t stack;
    uint32_t release_stack;    /* or NO_STACK */
    int16_t priority;          /* the waiter's */
    int16_t releaser_priority; /* before the wake-up; meaningless without a `releaser` */

    bool in_kernel;           /* a kernel lock, not a futex */
    bool is_earlier;          /* it began before the capture, so `time` starts too late */
    bool is_open;             /* the capture ended first */
    enum futex_action action; /* for a futex */
    uint32_t detail;          /* the expected futex value, or contention_begin's flags */
};

/* Set `replay`, `filter`, `take` and `context`, and zero the rest. */
struct lock_waits {
    struct replay *replay;
    const struct filter *filter;
    /*
     * Called for each wait that passes `filter`, after it ends or the capture does. It is not
     * called for perch's own waits, waits near lost events, or futex calls that returned EAGAIN.
     */
    void (*take)(void *context, const struct lock_wait *wait);
    void *context;

    struct interval time; /* the time that the capture covers; set when the replay ends */
    struct pairer pairer; /* its `unsound_count` counts the waits near lost events */
    bool has_futexes;     /* the capture has raw_syscalls:sys_enter and sys_exit */
    bool has_kernel_locks;
    bool has_deadlock; /* according to the stack dump at the start of the recording */

    /* The rest is private. */
    struct sched_decoder decoder;
    VEC(uint8_t) kinds; /* by event */
    struct map lockers; /* by the kernel's id of the thread */
    uint64_t last_time;
    int32_t recorder_pid; /* 0 if unknown */

    struct variables variables;
    struct intern places;   /* the keys of FACT_VARIABLE */
    string_vec place_names; /* "" for none; NULL if it has not been looked for */
    size_t facts_seen;

    struct intern strings;
    struct buffer text;
    struct arena arena;
};

/* Attaches to `waits->replay`. Fails if the capture has neither futex nor kernel lock events. */
int lock_waits_attach(struct lock_waits *waits, struct error *err);
void lock_waits_free(struct lock_waits *waits);
