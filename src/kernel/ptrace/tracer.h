/*
 * Follows processes with ptrace, through their threads, forks and execs. They run freely, and stop
 * only for signals and for those events. If perch dies, the kernel lets them go on.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/map.h"
#include "base/vec.h"
#include "kernel/ptrace/interrupted_call.h"
#include "kernel/ptrace/short_transfer.h"
#include "kernel/ptrace/tracee.h"

/* One address space; an exec starts a new one. A vfork child is a thread of it until its exec. */
struct traced_process {
    int pid;
    int memory; /* /proc/PID/mem, open for writing; or -1 */
    VEC(struct traced_thread *) threads;
    void *data; /* the client's */

    /* The client may set it to 128 executable bytes that stay mapped. Stepping requires it. */
    uint64_t spare_code;
};

struct traced_thread {
    int pid, tid;
    struct traced_process *process;
    bool is_frozen;      /* held by tracer_freeze */
    bool is_job_stopped; /* as by Ctrl-Z */
    bool is_leaving;     /* set it in process_began or takes_signal to detach the thread */
    bool stops_at_calls; /* the client sets it, to get takes_call */
    bool is_in_call;     /* with `stops_at_calls`: between a call's entry and its exit */
    int signal;          /* to deliver when a frozen thread is thawed; or 0 */
    struct interrupted_call interrupted;
    struct short_transfer transfer;
};

/*
 * Every callback is required. A `thread` argument is stopped during the callback, and the tracer
 * lets it go on afterwards.
 */
struct tracer_client {
    /* `parent` is the process that forked, or NULL after an exec. */
    void (*process_began)(void *context, struct traced_thread *thread,
                          struct traced_process *parent);

    /* Called before a signal is delivered. Return true to discard the signal. */
    bool (*takes_signal)(void *context, struct traced_thread *thread, int signal);

    /* At the entry and the exit of a system call, for a thread that `stops_at_calls`. */
    void (*takes_call)(void *context, struct traced_thread *thread);

    /*
     * Called as a thread exits, while its memory can still be read. It is not called for an exec or
     * a detach, and may be skipped if the thread is killed.
     */
    void (*thread_ends)(void *context, struct traced_thread *thread, int wait_status);

    /*
     * Called when the process has no traced thread left, just before `process` is freed. `by_exec`
     * is true after an exec, or if the last thread left by `is_leaving`. It is false after an exit
     * or tracer_detach.
     */
    void (*process_ended)(void *context, struct traced_process *process, bool by_exec);

    /* For each child of perch that dies, and for a traced task that was killed without a stop. */
    void (*reaped)(void *context, int pid, int wait_status);
};

/* Set `client` and `context`, and zero the rest. */
struct tracer {
    const struct tracer_client *client;
    void *context;

    struct map threads;     /* by tid */
    struct map early_stops; /* wait statuses by tid, of children whose parents have yet to report */
    bool is_freezing;
};

/* Takes over a child from child_release_traced, calls process_began, and lets it run. */
void tracer_adopt(struct tracer *tracer, int pid);

/* Seizes a running process's threads, without calling process_began. Call tracer_freeze next. */
int tracer_attach(struct tracer *tracer, int pid, struct error *err);

/*
 * Call it on SIGCHLD. It handles up to 256 stops and exits, of traced threads and of any other
 * child of perch. Returns true if it reached that limit: call it again then.
 */
bool tracer_poll(struct tracer *tracer);

/* Hides a stop for `signal` (0 for PTRACE_INTERRUPT) from the thread's system call. */
void tracer_mend_call(struct traced_thread *thread, int signal);

/*
 * Stops all threads, and calls tracer_poll while it waits. Returns false if they have not all
 * stopped within 10 s. In either case, follow it with tracer_thaw or tracer_detach.
 */
bool tracer_freeze(struct tracer *tracer);
void tracer_thaw(struct tracer *tracer);

/* A frozen thread that can make system calls for its process; or NULL. */
struct traced_thread *tracer_idle_thread(const struct traced_process *process);

/* Call it after tracer_freeze. Detaches the threads, calls process_ended, and frees everything. */
void tracer_detach(struct tracer *tracer);
