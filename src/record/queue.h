/*
 * The bounded queue between the rings and the main thread. It puts records in time order, and keeps
 * only the live part of each stack copy. When it is nearly full it shortens stack copies. When it
 * is full it drops records, and counts them. The caller does the locking.
 */
#pragma once

#include "capture/format/record.h"
#include "capture/order.h"
#include "record/ring_set.h"
#include "unwind/stack_top.h"

enum {
    QUEUE_SHORTENED_STACK = 2048,
    QUEUE_STACK_TOP_COUNT = 256,
};

/* A kernel record whose event id has become capture_id_of(its index in the plan). */
struct queued_record {
    uint64_t file_request; /* a mapping's number from mapped_files_request, or 0 */
    struct perf_event_header header;
};

static inline uint64_t capture_id_of(size_t plan_index)
{
    return plan_index + 1;
}

struct queue_losses {
    uint64_t in_rings; /* samples, as the kernel has reported so far */
    uint64_t in_queue;
    uint64_t tracking;
    uint64_t shortened;
    uint64_t throttles;
};

/* Set `capture` and `limit`, and zero the rest. */
struct queue {
    const struct capture *capture; /* its events are the plan's, with COMMON_SAMPLE_FIELDS */
    size_t limit;                  /* in bytes */

    struct map event_index_by_id; /* by the kernel's id; the caller fills it */
    struct order order;           /* of queued_record; the caller pops it */
    uint64_t newest_time;
    size_t added_size; /* bytes queued since the caller last zeroed it */
    struct queue_losses losses;
    struct stack_top tops[QUEUE_STACK_TOP_COUNT];
};

/* Copies the ring's oldest record, which the caller then consumes. NULL if it was not queued. */
struct queued_record *queue_take(struct queue *queue, struct cpu_ring *source,
                                 struct perf_event_header header);

/*
 * Decodes the ring's oldest record without a copy, if it is a sample that lies in one piece, and
 * unwinding replaces all that it points to.
 */
bool queue_decode_in_place(const struct queue *queue, const struct cpu_ring *source,
                           struct perf_event_header header, struct record *sample);

/* The time of the ring's oldest record. */
uint64_t queue_record_time(const struct queue *queue, const struct ring *ring);

/* Where the thread's frames end. Threads share slots, so it is checked against each stack copy. */
static inline struct stack_top *queue_stack_top(struct queue *queue, int tid)
{
    return &queue->tops[(unsigned)tid % QUEUE_STACK_TOP_COUNT];
}

/* A PERF_RECORD_LOST for `count` samples. `cpu` is -1 if it is not known. */
struct record loss_record(const struct capture *capture, uint64_t time, int cpu, uint64_t count);

void queue_free(struct queue *queue);
