/*
 * What the lock check knows of one process. lock_check.c is the observer, lock_events.c follows who
 * holds what, lock_stacks.c judges how long a lock on a stack lives, lock_deadlock.c looks at the
 * threads that wait, and lock_report.c words the findings.
 */
#pragma once

#include "feature/check/board/findings.h"
#include "feature/check/board/locks/lock_graph.h"

struct lock_thread {
    int tid;
    uint64_t slot_address;           /* of its struct agent_thread, or 0 */
    uint64_t stack_start, stack_end; /* both 0 if unknown */
    hold_vec holds;

    struct lock_hold wanted; /* its `address` is 0 if the thread is in no call that blocks */
    bool is_in_condition;    /* in a condition wait, which ends by taking `wanted` again */
    bool has_news;           /* it has made a lock call since the last lock_deadlock_look */

    bool has_unseen_holds; /* it may hold more than `holds`, as after an attachment or a fork */
    /* `has_ended_itself` means that the thread exited on its own, not with its whole process. */
    bool has_ended, has_ended_itself;
};

struct lasting_frame {
    uint64_t address, stack_pointer;
};

struct lock_process {
    struct findings *findings;
    struct heap_process *heap;
    struct lock_graph graph;
    struct map threads;     /* by tid */
    bool has_ended_threads; /* set it with a thread's `has_ended` */
    uint64_t call_count;
    struct map reported; /* hashes of the findings that have been worded */

    /* The main thread's frames that it has never been seen to leave, the outermost first. */
    VEC(struct lasting_frame) lasting;
    struct map creation_stacks; /* by stack_id: how often the main thread called pthread_create */

    struct map deadlocked; /* the tids in the deadlocks found so far */
};

/* Finds or adds the thread, which the process owns. */
struct lock_thread *lock_process_add_thread(struct lock_process *process, int tid);
void lock_process_free(struct lock_process *process); /* frees the struct too */

/* Call it for each event, before the ledger gets it. Forgets locks in freed or unmapped memory. */
void lock_events_take(struct lock_process *process, const struct agent_event *event);

/* Forgets the locks in [start, end). One that is still held makes no finding. */
void lock_events_forget(struct lock_process *process, uint64_t start, uint64_t end);

/*
 * Drains the process's events, then frees the threads that have ended. Reports each lock that a
 * thread still held when it exited on its own.
 */
void lock_events_end_threads(struct lock_process *process);

/* The thread's hold, also one that is in doubt; or NULL. */
struct lock_hold *lock_thread_hold(const struct lock_thread *thread, uint64_t address);

/* Appends the lock's name or address. */
void lock_report_name(struct lock_process *process, uint64_t address, struct buffer *text);

/* `key` is the agent's key for a stack, or 0 to leave the stack out. */
struct finding_stack lock_report_stack(struct lock_process *process, const char *role,
                                       uint64_t key);

/* Adds a finding: "a thread", `action`, the lock's name, and `rest`. `hold` may be NULL. */
void lock_report_misuse(struct lock_process *process, const char *action, uint64_t address,
                        const char *rest, struct finding_stack call, const struct lock_hold *hold);

/* For lock_graph_add_orders. `context` is the process. */
void lock_report_cycle(void *context, const struct lock_order *last);

/* Sets the bounds of a stopped thread's stack, if they can be told. `thread_pointer` may be 0. */
void lock_stacks_add_thread(struct lock_process *process, struct lock_thread *thread,
                            uint64_t stack_pointer, uint64_t thread_pointer);

/*
 * These two update `lasting`. Call lock_stacks_note_main just after unwinding the main thread, when
 * it calls pthread_create or when perch attaches. `stack_id` identifies that stack, or is 0 if it
 * is unknown. Call lock_stacks_note_site for each new site.
 */
void lock_stacks_note_main(struct lock_process *process, uint32_t stack_id);
void lock_stacks_note_site(struct lock_process *process, const struct call_stack *stack);

/* Whether the address is on the stack of any known thread. */
bool lock_stacks_contain(const struct lock_process *process, uint64_t address);

/*
 * Whether the lock is on a stack, where another lock may take its address unnoticed. Such a lock's
 * orders must be dropped as soon as no thread holds it.
 */
bool lock_stacks_is_fleeting(const struct lock_process *process, const struct lock *lock);

/*
 * Looks for a new deadlock, and reports it. Returns true if it found one. The report may stop
 * threads and free `process`, so do not use `process` after a true result.
 */
bool lock_deadlock_look(struct lock_process *process);

/* Whether every traced thread that lives waits for a child, or on a futex without a timeout. */
bool lock_deadlock_is_total(const struct tracer *tracer);
