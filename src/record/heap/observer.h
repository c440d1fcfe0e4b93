/*
 * Lets a command such as `check` extend a heap recording: it hooks more functions, and is told what
 * the traced processes do. Embed this in the observer's own state. Any field may be 0.
 */
#pragma once

#include "record/heap/allocators.h"
#include "record/loop.h"
#include "unwind/chain.h"

struct heap_process;
struct heap_recorder;

struct heap_observer {
    /* To hook in each module that defines them. They replace standard ones of the same names. */
    const struct hooked_function *functions;
    size_t function_count;

    /* The process is stopped, and its agent still off. `parent` is NULL unless this is a fork. */
    void (*process_began)(struct heap_observer *self, struct heap_process *process,
                          const struct heap_process *parent);

    /* May prepare further hooks. For the first modules, it comes before `process_began`. */
    void (*module_loaded)(struct heap_observer *self, struct heap_process *process,
                          const struct module_to_hook *module);

    /* A site is one call stack. Each process numbers its own, from 1. */
    void (*site_added)(struct heap_observer *self, struct heap_process *process, uint32_t site,
                       const struct call_stack *stack);

    /*
     * Called for each event but EVENT_FRAMES and EVENT_STACK, before the ledger applies it. The
     * program can overwrite events, so do not trust their fields.
     */
    void (*take_event)(struct heap_observer *self, struct heap_process *process,
                       const struct agent_event *event);

    /* A REQUEST_CHECK of the agent. The events before it have been taken. */
    void (*take_request)(struct heap_observer *self, struct heap_process *process,
                         struct traced_thread *thread, struct pending_request *pending);

    /*
     * Called for each signal that is not a request of the agent. Return true to suppress the
     * signal, or false to let the thread have it.
     */
    bool (*takes_signal)(struct heap_observer *self, struct heap_process *process,
                         struct traced_thread *thread, int signal);

    /* A thread with `stops_at_calls` has stopped at the entry or the exit of a system call. */
    void (*takes_call)(struct heap_observer *self, struct heap_process *process);

    /* The thread has stopped on its way out. The events before that have been taken. */
    void (*thread_ends)(struct heap_observer *self, struct heap_process *process,
                        struct traced_thread *thread);

    /*
     * Called when a process exits or perch is about to leave it, while it is stopped, and after any
     * final leak scan. It is not called if the process execs or gets SIGKILL, if the agent has
     * missed calls, or if perch leaves without a scan, as after a failure to write the capture.
     */
    void (*last_look)(struct heap_observer *self, struct heap_process *process);

    /*
     * perch is about to detach from a process. Thread `tid` is stopped, and may make system calls.
     * This is not called if no thread can do so, as when a seccomp filter forbids them.
     */
    void (*leaves)(struct heap_observer *self, struct heap_process *process, int tid);
    void (*process_ended)(struct heap_observer *self, struct heap_process *process);

    /* At each turn of the loop, at least every 64 ms. It may lower `step_due_ns`, or set `end`. */
    void (*step)(struct heap_observer *self, struct heap_recorder *recorder,
                 struct recording_loop *loop);

    /* Every process has ended or been left. The capture is still open. */
    void (*end)(struct heap_observer *self, struct heap_recorder *recorder);

    /* After the summary of a recording that was written. Returns the exit status to use. */
    int (*finish)(struct heap_observer *self, int status);
};

/* Calls `method` of each observer that has it. The list ends with NULL, and may be NULL. */
#define observers_call(list, method, ...)                                       \
    for (struct heap_observer *const *each_ = (list); each_ && *each_; each_++) \
    (*each_)->method ? (void)(*each_)->method(*each_, __VA_ARGS__) : (void)0
