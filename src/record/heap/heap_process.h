/*
 * One process of a heap recording. heap_process.c turns its agent's events into figures,
 * heap_client.c follows its life, and heap_threads.c finds the roots for its leak scans.
 */
#pragma once

#include "capture/heap_update.h"
#include "record/agent/agent_writer.h"
#include "record/heap/allocators.h"
#include "record/heap/leak_scan.h"
#include "record/heap/observer.h"
#include "record/heap/thread_stacks.h"

#define NO_MALLOC_REMEDY                                                                          \
    "A static program needs its symbol table: run a copy that is not stripped. For an allocator " \
    "of its own, use --allocator."

/* What all processes share. */
struct heap_recorder {
    struct agent_recorder base;
    struct heap_observer *const *observers; /* or NULL */
    struct allocators allocators;
    bool has_seen_allocator;
    uint64_t update_due_ns, poll_ns;

    /*
     * The number of the next new row in each of the capture's tables. Write new rows in order: if a
     * number is skipped, whatever reads the capture drops the rows after it.
     */
    uint32_t row_counts[HEAP_THREADS + 1];
};

extern const struct agent_client heap_client;

/* If a process is destroyed in the loop's body, the loop may skip another process. */
#define heap_processes_each(item, recorder)                                   \
    for (size_t i_ = 0; i_ < (recorder)->base.processes.count; i_++)          \
        for (struct heap_process *item =                                      \
                 (struct heap_process *)(recorder)->base.processes.items[i_]; \
             item; (item) = NULL)

struct heap_process {
    struct agent_process base;
    struct heap_recorder *recorder;
    uint64_t main_arena; /* the address of a static glibc's main_arena, or 0 */
    uint64_t maps_due_ns;
    void *checked; /* a struct checked_process or lock_process, for `check`; or NULL */

    struct ledger ledger;
    struct map sites_by_key;  /* site numbers, by the agent's key for a stack */
    struct map sites_by_hash; /* the same, by a hash of the frames */
    chain_vec addresses;      /* from EVENT_FRAMES, until their EVENT_STACK comes */
    bool has_news;            /* sites have changed since they were written */

    struct map threads;         /* struct heap_thread, by tid */
    struct map ended_threads;   /* the same, by where its stack starts; the main stack's key is 0 */
    address_vec last_registers; /* roots for the leak scan, from threads that have ended */

    uint32_t index; /* its row in the capture; UINT32_MAX until it has begun */
    int64_t values[HEAP_FIELD_COUNT], written[HEAP_FIELD_COUNT];
};

static inline struct thread *heap_process_leader(const struct heap_process *process)
{
    return agent_process_leader(&process->base);
}

/* Adds the two events, which must be the capture's first. `sample_interval` is in bytes, or 0. */
void heap_capture_describe(struct capture *capture, uint64_t sample_interval);

/* Writes the rows that heap_row_encode put in `writer->raw`. Call it before any other sample. */
void heap_rows_send(struct agent_writer *writer, struct thread *thread);

/* Applies the agent's unread events to the ledger. Returns as agent_read_events does. */
bool heap_process_drain(struct heap_process *process, bool skips_unfinished);

/* Returns the key of the stack of a REQUEST_STACK, and adds rules to its answer. */
uint64_t heap_process_unwind(struct heap_process *process, struct pending_request *pending);

/*
 * Returns the site of the stack that the agent knows by `key`. For an unknown key, it returns a
 * placeholder site, whose stack is one frame at address 0.
 */
uint32_t heap_process_site(struct heap_process *process, uint64_t key);

/* The site of a stopped thread's stack, or 0 if the thread has gone. */
uint32_t heap_process_site_of_thread(struct heap_process *process, int tid);

/*
 * Returns whether the agent has recorded all of the process's calls. If it has not, a leak scan
 * would be wrong, and the capture gets a remark that says why.
 */
bool heap_process_saw_all_calls(struct heap_process *process);

/* Writes the figures that have changed. */
void heap_process_write(struct heap_process *process);

void heap_process_deinit(struct heap_process *process);

/* The stack that a stopped thread is on. Valid until the next call for that thread. */
const struct thread_stack *heap_thread_stack(struct heap_process *process, int tid,
                                             uint64_t stack_pointer);

/* Writes a stopped thread's peak stack use to the capture, if its stack `fills_mapping`. */
void heap_thread_measure(struct heap_process *process, const struct traced_thread *traced,
                         uint64_t stack_pointer);

/*
 * Call it when a thread enters exit. It saves the thread's stack pointer and callee-saved registers
 * for the leak scan. The exit handlers leave stale pointers below that stack pointer, which must
 * not count as roots.
 */
void heap_thread_note_exit(struct heap_process *process, int tid, const uint64_t *registers);

/* Call it at a thread's exit stop. Measures its stack, and keeps its roots for leak scans. */
void heap_thread_end(struct heap_process *process, const struct traced_thread *traced);

/*
 * Scans for leaks, unless the command is `check threads`. With `is_final`, it then calls the
 * observers' `last_look`, under any command. Each thread must be frozen or past heap_thread_end.
 * Call heap_process_write afterwards.
 */
void heap_threads_scan(struct heap_process *process, bool is_final);
