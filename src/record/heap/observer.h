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

    /* Gets each event but EVENT_FRAMES and EVENT_STACK, before the ledger. It is untrusted. */
    void (*take_event)(struct heap_observer *self, struct heap_process *process,
                       const struct agent_event *event);

    /* A REQUEST_CHECK of the agent. The events before it have been taken. */
    void (*take_request)(struct heap_observer *self, struct heap_process *process,
                         struct traced_thread *thread, struct pending_request *pending);

    /* Gets each signal that is no request of the agent. True keeps it from the thread. */
    bool (*takes_signal)(struct heap_observer *self, struct heap_process *process,
                         struct traced_thread *thread, int signal);

    /* A thread with `stops_at_calls` has stopped at the entry or the exit of a system call. */
    void (*takes_call)(struct heap_observer *self, struct heap_process *process);

    /* The thread has stopped on its way out. The events before that have been taken. */
    void (*thread_ends)(struct heap_observer *self, struct heap_process *process,
                        struct traced_thread *thread);

    /* After a stopped process's final leak scan. Skipped on exec, SIGKILL or missed calls. */
    void (*last_look)(struct heap_observer *self, struct heap_process *process);

    /* perch is about to leave a process running. `tid` is stopped, and may make system calls. */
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
