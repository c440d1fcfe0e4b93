/* Writes the records of a heap capture: its sites, and the changes to its tables. */
#pragma once

#include "capture/heap_update.h"
#include "record/agent/agent_writer.h"

/*
 * Set `writer`, and zero the rest. The caller numbers each new process or thread row with
 * row_counts[table]++. Write new rows in that order: a reader drops a row that skips a number.
 */
struct heap_writer {
    struct agent_writer *writer;
    uint32_t row_counts[HEAP_THREADS + 1]; /* by table: the next row's number */
};

/* Adds the two events, which must be the capture's first. `sample_interval` is in bytes, or 0. */
void heap_writer_describe(struct capture *capture, uint64_t sample_interval);

/* Writes `stack`, which needs at least one frame, as a sample. Returns the new site's row. */
uint32_t heap_writer_add_site(struct heap_writer *tables, struct thread *thread,
                              const struct call_stack *stack);

/*
 * Buffers the fields of row `index` that differ from `written`, and updates `written`, which starts
 * zeroed. A row with no change is not written. `thread` says whose rows these are, so call
 * heap_writer_send before passing a different thread, and before writing any other sample.
 */
void heap_writer_put_row(struct heap_writer *tables, struct thread *thread, enum heap_table table,
                         uint32_t index, const int64_t values[HEAP_FIELD_COUNT],
                         int64_t written[HEAP_FIELD_COUNT]);
void heap_writer_send(struct heap_writer *tables, struct thread *thread);
