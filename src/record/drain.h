/*
 * The reader thread. It empties the rings into the queue of record/queue.h before they fill, and
 * never waits for the thread that takes records from there.
 */
#pragma once

#include "record/processes/mapped_files.h"
#include "record/queue.h"

struct drain;

/* The arguments must outlive the drain. Add the events to `capture` before any ring is emptied. */
int drain_create(struct ring_set *rings, const struct capture *capture, struct mapped_files *files,
                 size_t queue_limit, struct drain **created, struct error *err);

/* Harmless on NULL. */
void drain_destroy(struct drain *drain);

/* Maps an event's kernel id to its index in the plan. Call it before the event is enabled. */
void drain_add_id(struct drain *drain, uint64_t kernel_id, size_t plan_index);

/* Forgets the id. Call it once the event has stopped and drain_catch_up has taken its records. */
void drain_remove_id(struct drain *drain, uint64_t kernel_id);

/* The kernel reports an exit, too, when it takes the events from a task that gains privileges. */
struct false_exit {
    int pid;
    uint64_t time_ns; /* on CLOCK_MONOTONIC */
};

/* Makes the reader look for false exits, which wake drain_fd. Call it before drain_start. */
void drain_check_exits(struct drain *drain);

/* Pops one false exit. Returns false if none is pending. */
bool drain_take_false_exit(struct drain *drain, struct false_exit *exit);

/* The reader's priority depends on it: see priority_follow_crowd. */
void drain_set_thread_count(struct drain *drain, size_t recorded_threads);

/* Starts the reader thread, which makes drain_fd readable at least every `longest_pause_ms`. */
int drain_start(struct drain *drain, unsigned longest_pause_ms, struct error *err);

/*
 * Empties the rings in the calling thread, and makes every queued record ready for drain_next.
 * Returns the time of the newest.
 */
uint64_t drain_catch_up(struct drain *drain);

/* Ends the reader thread, then calls drain_catch_up. */
void drain_finish(struct drain *drain);

/* Readable when a batch of records is ready, or when the pause has passed without any. */
int drain_fd(const struct drain *drain);

/* An eventfd. A write to it makes a batch due at once. */
int drain_hurry_fd(const struct drain *drain);

/* Clears drain_fd, and returns whether it was readable. */
bool drain_acknowledge(struct drain *drain);

/* Makes drain_fd readable. */
void drain_notify(struct drain *drain);

/*
 * Decodes the oldest record, valid until the next call. Returns 1, -errno, or 0 if there is none or
 * an older one may still come. `file_request` is as in struct queued_record.
 */
int drain_next(struct drain *drain, struct record *record, uint64_t *file_request,
               struct error *err);

/*
 * A sample's chain, registers and stack may lie in its ring, which the reader takes back if it
 * needs the room. So call this after reading them, and before the next drain_next. If it returns
 * false, discard what you read: the sample comes again. Harmless on NULL, and the second time.
 */
bool drain_confirm(struct drain *drain);

/* The time before which drain_next has returned every record, if records use CLOCK_MONOTONIC. */
uint64_t drain_complete_time(struct drain *drain);

/* Says where a thread's frames end, so that its later stack copies can be cut there. */
void drain_set_stack_top(struct drain *drain, int tid, const struct stack_top *top);

struct queue_losses drain_losses(struct drain *drain);
