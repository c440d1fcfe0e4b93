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

/* All are required. A `thread` that is passed is stopped, and the tracer resumes it. */
struct tracer_client {
    /* `parent` is the process that forked, or NULL after an exec. */
    void (*process_began)(void *context, struct traced_thread *thread,
                          struct traced_process *parent);

    /* Called before a signal is delivered. Return true to discard the signal. */
    bool (*takes_signal)(void *context, struct traced_thread *thread, int signal);

    /* At the entry and the exit of a system call, for a thread that `stops_at_calls`. */
    void (*takes_call)(void *context, struct traced_thread *thread);

    /* The thread's memory is still there. Not called on exec or detach, nor always on a kill. */
    void (*thread_ends)(void *context, struct traced_thread *thread, int wait_status);

    /* `process` is freed next. `by_exec` is true for an exec or `is_leaving`, not tracer_detach. */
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

/* Call it on SIGCHLD. Handles up to 256 stops and exits of any children. If true, call it again. */
bool tracer_poll(struct tracer *tracer);

/* Hides a stop for `signal` (0 for PTRACE_INTERRUPT) from the thread's system call. */
void tracer_mend_call(struct traced_thread *thread, int signal);

/* Stops all threads, polling meanwhile. False if that takes over 10 s. Then thaw or detach. */
bool tracer_freeze(struct tracer *tracer);
void tracer_thaw(struct tracer *tracer);

/* A frozen thread that can make system calls for its process; or NULL. */
struct traced_thread *tracer_idle_thread(const struct traced_process *process);

/* Call it after tracer_freeze. Detaches the threads, calls process_ended, and frees everything. */
void tracer_detach(struct tracer *tracer);
