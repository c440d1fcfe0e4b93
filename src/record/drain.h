/*
 * The reader thread, which moves records from the ring buffers to record/queue.h before the rings
 * fill. It never waits for the queue to have room. Call these functions from the main thread.
 */
#pragma once

#include "record/processes/mapped_files.h"
#include "record/queue.h"

struct drain;

/* `queue_limit` is in bytes. Sets *created even on failure, so always call drain_destroy. */
int drain_create(struct ring_set *rings, const struct capture *capture, struct mapped_files *files,
                 size_t queue_limit, struct drain **created, struct error *err);

/* Harmless on NULL. */
void drain_destroy(struct drain *drain);

/* Maps an event's kernel id to its index in the plan. Call it before the event is enabled. */
void drain_add_id(struct drain *drain, uint64_t kernel_id, size_t plan_index);

/* Forgets the id. Call it once the event has stopped and drain_catch_up has taken its records. */
void drain_remove_id(struct drain *drain, uint64_t kernel_id);

/*
 * When a process gains privileges by an exec, the kernel removes its events and reports an exit,
 * although the process runs on.
 */
struct false_exit {
    int pid;
    uint64_t time_ns; /* on CLOCK_MONOTONIC */
};

/*
 * Makes the reader look for false exits. Each one that it finds makes drain_fd readable. Call this
 * before drain_start.
 */
void drain_check_exits(struct drain *drain);

/* Takes one false exit off the list, and sets *exit to it. False if the list is empty. */
bool drain_take_false_exit(struct drain *drain, struct false_exit *exit);

/*
 * Tells the reader how many threads are being recorded. If they are very many, the reader makes
 * itself real-time: see priority_follow_crowd.
 */
void drain_set_thread_count(struct drain *drain, size_t recorded_threads);

/*
 * Starts the reader thread, which makes drain_fd readable at least every `longest_pause_ms`.
 * `capture` must have its events before this call, and before any drain_catch_up.
 */
int drain_start(struct drain *drain, unsigned longest_pause_ms, struct error *err);

/* Empties the rings, and makes all records ready for drain_next. Returns the newest timestamp. */
uint64_t drain_catch_up(struct drain *drain);

/* Ends the reader thread, then calls drain_catch_up. */
void drain_finish(struct drain *drain);

/* Readable when a batch of records is ready, or when the pause has passed without any. */
int drain_fd(const struct drain *drain);

/* An eventfd. Any thread may write to it, to make the reader finish a batch at once. */
int drain_hurry_fd(const struct drain *drain);

/* Clears drain_fd, and returns whether it was readable. */
bool drain_acknowledge(struct drain *drain);

/* Makes drain_fd readable. */
void drain_notify(struct drain *drain);

/*
 * Decodes the oldest record into *record, which is valid until the next call. Returns 1, -errno, or
 * 0 if there is no record or an older one may still come. Sets *file_request, which must reach
 * tracker_apply if not 0. Call drain_confirm after each record.
 */
int drain_next(struct drain *drain, struct record *record, uint64_t *file_request,
               struct error *err);

/*
 * Releases the last record. Call it after reading a sample's chain, registers and stack, which the
 * reader may reclaim from the ring. If it returns false, discard what you read: the sample was
 * queued anew, or counted as lost. A repeated call, or one on NULL, returns true.
 */
bool drain_confirm(struct drain *drain);

/*
 * Returns a time such that drain_next has already returned every older record. It is meaningful
 * only if the records' timestamps are on CLOCK_MONOTONIC.
 */
uint64_t drain_complete_time(struct drain *drain);

/* Says where a thread's frames end, so that its later stack copies can be cut there. */
void drain_set_stack_top(struct drain *drain, int tid, const struct stack_top *top);

struct queue_losses drain_losses(struct drain *drain);
