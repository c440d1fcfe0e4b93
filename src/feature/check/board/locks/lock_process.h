/*
 * What the lock check knows of one process. lock_check.c is the observer, lock_events.c follows who
 * holds what, lock_stacks.c judges how long a lock on a stack lives, lock_deadlock.c looks at the
 * threads that wait, and lock_report.c words the findings.
 */
#pragma once

#include "feature/check/board/findings.h"
#include "feature/check/board/locks/lock_graph.h"
#include "record/waits/thread_waits.h"

struct lock_thread {
    int tid;
    uint64_t slot_address; /* of its struct agent_thread, or 0 */
    uint64_t stack_start, stack_end;
    hold_vec holds;

    struct lock_hold wanted; /* its `address` is 0 if the thread is in no call that blocks */
    bool is_in_condition;    /* and needs `wanted` back before it can return */
    bool has_news;           /* since the last look for deadlocks */

    bool has_unseen_holds; /* it may: it is older than the attachment or the fork */
    bool has_ended, has_ended_itself;
};

struct lasting_frame {
    uint64_t address, stack_pointer;
};

struct lock_process {
    struct findings *findings;
    struct heap_process *heap;
    struct lock_graph graph;
    struct map threads; /* by tid */
    size_t ended_count; /* of those, which wait for their last events */
    uint64_t call_count;
    struct map reported; /* hashes of findings */

    /* The main thread's frames that it has never been seen to leave, the outermost first. */
    VEC(struct lasting_frame) lasting;
    bool has_first_frames;
    struct map creation_sites;

    struct map deadlocked; /* tids */
};

/* Finds it, if it is known. */
struct lock_thread *lock_process_add_thread(struct lock_process *process, int tid);
void lock_process_free(struct lock_process *process);

/* Takes EVENT_LOCK, and the events that end the locks in a range of memory. */
void lock_events_take(struct lock_process *process, const struct agent_event *event);

/* For memory that has gone to another use. */
void lock_events_forget(struct lock_process *process, uint64_t start, uint64_t end);

/* Removes the threads that have ended, if all their events have come. */
void lock_events_end_threads(struct lock_process *process);

/* The thread's hold, also one that is in doubt; or NULL. */
struct lock_hold *lock_thread_hold(const struct lock_thread *thread, uint64_t address);

void lock_report_name(struct lock_process *process, uint64_t address, struct buffer *text);

/* `key` is the agent's, or 0 to leave the stack out. */
struct finding_stack lock_report_stack(struct lock_process *process, const char *role,
                                       uint64_t key);

/* The summary is "a thread", `action`, the lock's name, and `rest`. `hold` may be NULL. */
void lock_report_misuse(struct lock_process *process, const char *action, uint64_t address,
                        const char *rest, struct finding_stack call, const struct lock_hold *hold);

/* For lock_graph_add_orders. `context` is the process. */
void lock_report_cycle(void *context, const struct lock_order *last);

/* For a stopped thread. `thread_pointer` may be 0. */
void lock_stacks_add_thread(struct lock_process *process, struct lock_thread *thread,
                            uint64_t stack_pointer, uint64_t thread_pointer);

/* For the main thread, just unwound to `site`: in pthread_create, or at an attachment. */
void lock_stacks_note_main(struct lock_process *process, uint32_t site);
void lock_stacks_note_site(struct lock_process *process, const struct call_stack *stack);

bool lock_stacks_contain(const struct lock_process *process, uint64_t address);

/* Whether another lock may take its place unnoticed, once nobody holds it. */
bool lock_stacks_is_fleeting(const struct lock_process *process, const struct lock *lock);

/* Reports a new deadlock, and returns true. Threads may then have stopped, and processes ended. */
bool lock_deadlock_look(struct lock_process *process);

/* Whether each traced thread sleeps until another wakes it. */
bool lock_deadlock_is_total(const struct tracer *tracer);
