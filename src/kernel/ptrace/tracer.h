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

    /* The client may set it to 128 executable bytes that stay mapped, for the tracer's own code. */
    uint64_t spare_code;
};

struct traced_thread {
    int pid, tid;
    struct traced_process *process;
    bool is_frozen;      /* held by tracer_freeze */
    bool is_job_stopped; /* as by Ctrl-Z */
    bool is_leaving;     /* the client sets it, to have the thread detached when it goes on */
    bool stops_at_calls; /* the client sets it, to hear of each system call */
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

    /* Returns true to keep the signal from the thread. */
    bool (*takes_signal)(void *context, struct traced_thread *thread, int signal);

    /* At the entry and the exit of a system call, for a thread that `stops_at_calls`. */
    void (*takes_call)(void *context, struct traced_thread *thread);

    /* The thread's memory is still there. A thread that is killed may skip this. */
    void (*thread_ends)(void *context, struct traced_thread *thread, int wait_status);

    /* `process` is freed next. `by_exec`: the pid lives on, after an exec or `is_leaving`. */
    void (*process_ended)(void *context, struct traced_process *process, bool by_exec);

    /* For every task that waitpid reports as dead, even an untraced child of perch. */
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

/* Handles up to 256 waiting stops and exits of any child of perch. True if there may be more. */
bool tracer_poll(struct tracer *tracer);

/* Hides a stop for `signal` (0 for PTRACE_INTERRUPT) from the thread's system call. */
void tracer_mend_call(struct traced_thread *thread, int signal);

/* Stops every thread, polling meanwhile. False if one has not stopped after 10 s. */
bool tracer_freeze(struct tracer *tracer);
void tracer_thaw(struct tracer *tracer);

/* A frozen thread that can make system calls for its process; or NULL. */
struct traced_thread *tracer_idle_thread(const struct traced_process *process);

/* Call it after tracer_freeze. Detaches the threads, calls process_ended, and frees everything. */
void tracer_detach(struct tracer *tracer);
