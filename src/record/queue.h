/*
 * The bounded queue between the rings and the main thread. It puts records in time order, and cuts
 * each stack copy at its thread's top, if known. When three quarters full, it cuts copies to
 * QUEUE_SHORTENED_STACK bytes. When full, it drops and counts records, samples first.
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

/* A kernel record, whose body follows `header`. Its event id is replaced by capture_id_of. */
struct queued_record {
    uint64_t file_request; /* a mapping's number from mapped_files_request, or 0 */
    struct perf_event_header header;
};

/* The id by which a capture's records name the event with this index. */
static inline uint64_t capture_id_of(size_t plan_index)
{
    return plan_index + 1;
}

struct queue_losses {
    uint64_t in_rings;  /* samples that the kernel has reported as lost */
    uint64_t in_queue;  /* samples that the queue dropped */
    uint64_t tracking;  /* records of tracking rings, lost in either place */
    uint64_t shortened; /* stack copies that were cut to QUEUE_SHORTENED_STACK */
    uint64_t throttles;
};

/* Set `capture` and `limit`, and zero the rest. It has no lock: the caller must provide one. */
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

/*
 * Queues a copy of the ring's oldest record. Returns NULL if it was dropped, or is a LOST record:
 * the queue counts those, and later makes its own. In every case, call ring_consume next.
 */
struct queued_record *queue_take(struct queue *queue, struct cpu_ring *source,
                                 struct perf_event_header header);

/*
 * Decodes the ring's oldest record where it lies, so *sample points into the ring. The record must
 * be a sample with a call chain, registers and a stack copy, and with no other optional field but a
 * period. Returns false for any other record, for one that wraps round the ring's end, and while
 * the ring has a loss that must be reported first.
 */
bool queue_decode_in_place(const struct queue *queue, const struct cpu_ring *source,
                           struct perf_event_header header, struct record *sample);

/* The time of the ring's oldest record. */
uint64_t queue_record_time(const struct queue *queue, const struct ring *ring);

/* The thread's slot in `tops`. Threads share slots, so a top is verified against each sample. */
static inline struct stack_top *queue_stack_top(struct queue *queue, int tid)
{
    return &queue->tops[(unsigned)tid % QUEUE_STACK_TOP_COUNT];
}

/* A PERF_RECORD_LOST for `count` samples. `cpu` is -1 if it is not known. */
struct record loss_record(const struct capture *capture, uint64_t time, int cpu, uint64_t count);

void queue_free(struct queue *queue);
