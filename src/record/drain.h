/*
 * The reader thread. It empties the rings into a bounded queue in time order, and never waits for
 * whoever takes from it: when the queue is full it cuts stack copies, then drops and counts.
 */
#pragma once

#include "record/mapped_files.h"
#include "record/ring_set.h"
#include "unwind/stack_top.h"

/* A kernel record whose event id has become capture_id_of(its index in the plan). */
struct queued_record {
    union {
        struct mapped_file *file; /* of a mapping; NULL if it could not be opened */
        uint64_t alignment;
    };
    struct perf_event_header header;
};

static inline uint64_t capture_id_of(size_t plan_index)
{
    return plan_index + 1;
}

struct drain_losses {
    uint64_t in_rings; /* samples, as the kernel has reported so far */
    uint64_t in_queue;
    uint64_t tracking;
    uint64_t shortened;
    uint64_t throttles;
};

struct drain;

/* The arguments outlive it. There is no thread until drain_start. */
int drain_create(struct ring_set *rings, const plan_vec *plan, struct mapped_files *files,
                 struct drain **created, struct error *err);

/* Harmless on NULL. */
void drain_destroy(struct drain *drain);

/* Before the event is enabled. */
void drain_add_id(struct drain *drain, uint64_t kernel_id, size_t plan_index);

int drain_start(struct drain *drain, unsigned longest_pause_ms, struct error *err);

/* Ends the thread, if any, and empties the rings in this one. All that is queued is then ready. */
void drain_finish(struct drain *drain);

/* Readable when records are ready, and after the longest pause anyway. */
int drain_fd(const struct drain *drain);

/* Makes the descriptor unreadable, or readable again. */
void drain_acknowledge(struct drain *drain);
void drain_notify(struct drain *drain);

/* The oldest record that nothing older can follow, or NULL. Good until the next call. */
const struct queued_record *drain_next(struct drain *drain);

/* Later copies of that thread's stack may leave out what lies above its frames. */
void drain_set_stack_top(struct drain *drain, int tid, const struct stack_top *top);

struct drain_losses drain_losses(struct drain *drain);
