/* Copies the registers and stack bytes of a live process's threads, with or without a stop. */
#pragma once

#include "arch/frames.h"
#include "record/waits/thread_wait.h"

struct stack_copy {
    const struct arch_ops *arch;        /* NULL while there is no copy */
    uint64_t registers[REGISTER_LIMIT]; /* by DWARF number; 0 if unknown */
    size_t size;
    uint8_t *bytes; /* from the stack pointer up */
};

struct copied_thread {
    int tid;
    struct stack_copy asleep; /* made without a stop, so its only registers are SP and PC */

    bool wants_stop;  /* the caller sets it */
    bool has_stopped; /* read it atomically: `stopped` is valid only once it is true */

    /* 0 until a stop is tried. Then EINPROGRESS if ptrace has attached, or else its errno. */
    int refusal;

    struct stack_copy stopped;
};

struct stack_copies {
    struct copied_thread *threads; /* sorted by tid; shared with the tracer process */
    size_t count;

    size_t room; /* bytes for each copy */
    size_t mapped_size;
    VEC(uint64_t) bounds; /* the start and the end of each writable mapping */
};

/*
 * Makes room for each thread's `asleep` and `stopped` copies. A copy gets from 4 to 256 KiB: the
 * more threads, the less. `waits` must have at least one thread.
 */
void stack_copies_open(struct stack_copies *copies, const struct thread_waits *waits);
void stack_copies_close(struct stack_copies *copies);

/* Fills `thread->asleep`. Its `arch` is NULL on failure, as when the thread has run meanwhile. */
void stack_copies_read(const struct stack_copies *copies, const struct thread_waits *waits,
                       struct copied_thread *thread);

/*
 * Forks a tracer that stops each thread with `wants_stop` just long enough to fill `stopped`,
 * unless a stop would change the result of its system call. Returns within `patience_ms`, but the
 * tracer may fill `stopped` later.
 */
void stack_copies_stop(const struct stack_copies *copies, const struct thread_waits *waits,
                       int patience_ms);
