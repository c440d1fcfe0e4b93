/* What a thread waits for, and reading one thread from /proc. thread_waits.h reads a process. */
#pragma once

#include "arch/arch.h"
#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

/* Captures store these numbers. */
enum wait_kind {
    WAIT_NOTHING, /* it runs, has stopped or has ended */
    WAIT_UNKNOWN, /* the kernel does not say, or perch may not ask */
    WAIT_FUTEX,   /* of no layout that perch knows: only the stack can tell more */
    WAIT_MUTEX,
    WAIT_RWLOCK,
    WAIT_JOIN,
    WAIT_FILE,
    WAIT_FILE_LOCK,
    WAIT_PIPE,
    WAIT_SOCKET,
    WAIT_POLL,
    WAIT_CHILD,
    WAIT_SLEEP,
    WAIT_SIGNAL,
    WAIT_KERNEL, /* another system call, or a page fault */
    WAIT_SEMAPHORE,
    WAIT_KIND_COUNT
};

struct thread_wait {
    int tid;
    char comm[16];
    char state; /* as in /proc: R, S, D, T, t, Z and so on */
    enum wait_kind kind;
    const char *call;    /* the system call's name, or "" */
    const char *detail;  /* such as a path, or why no owner is known; or "". Not clean text. */
    const char *channel; /* the kernel's function, for state D or an unknown call; or "" */
    int descriptor;      /* or -1 */

    uint64_t address; /* of the mutex or rwlock if recognised, else of the futex; or 0 */
    bool has_timeout; /* set for futexes only */

    /* The lock's holder (a pid for a file lock), the thread to be joined, or the child; or 0. */
    int owner;
    bool owner_has_ended;

    /* The number of its deadlock cycle, from 1; or 0. Following `owner` leads round the cycle. */
    unsigned deadlock;

    /* From /proc/TID/syscall, if `stack_pointer` is not 0. `call_number` is -1 outside a call. */
    int call_number;
    uint64_t arguments[6], stack_pointer, program_counter;
    uint64_t switch_count; /* times that it has left a CPU */
};

struct thread_waits {
    int pid;
    const struct arch_ops *arch;     /* the process's; NULL if it is unknown */
    VEC(struct thread_wait) threads; /* sorted by tid */

    bool skips_files; /* set it to spare the look-up of descriptors and sockets */

    struct map inner_tids; /* from a tid in the process's own PID namespace, to ours */
    bool has_other_tids;   /* that namespace is not ours */
    struct map sockets;    /* descriptions by inode */
    struct arena arena;
};

/*
 * Appends the thread to `threads`, unless it has gone. It reads the thread's name, state and raw
 * system call, but does not work out what the thread waits for.
 */
void thread_waits_add(struct thread_waits *waits, int tid);

/* NULL if the process has no such thread. */
struct thread_wait *thread_waits_find(const struct thread_waits *waits, int tid);

/* A wait with empty strings, no descriptor and no system call. */
struct thread_wait thread_wait_blank(int tid, char state);

/*
 * Reads /proc/TID/syscall into a wait from thread_wait_blank. If the thread is running, it only
 * sets `state` to R. If the file cannot be read, it only sets `kind` to WAIT_UNKNOWN.
 */
void thread_wait_read_call(struct thread_wait *wait);

/* Whether the thread has stayed off the CPUs since thread_waits_add. False if it has gone. */
bool thread_wait_is_unchanged(const struct thread_wait *wait);
