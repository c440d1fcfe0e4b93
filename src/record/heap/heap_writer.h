/* Writes the records of a heap capture: its sites, and the changes to its tables. */
#pragma once

#include "capture/heap_update.h"
#include "record/agent/agent_writer.h"

/* Set `writer`, and zero the rest. */
struct heap_writer {
    struct agent_writer *writer;
    uint32_t row_counts[HEAP_THREADS + 1]; /* by table */
};

/* Adds the events and the fact of a heap capture. */
void heap_writer_describe(struct capture *capture, uint64_t sample_interval);

/* Returns the new site's row. */
uint32_t heap_writer_add_site(struct heap_writer *tables, struct thread *thread,
                              const struct call_stack *stack);

/*
 * Buffers the fields of row `index` that differ from `written`, and updates `written`. Call
 * heap_writer_send, which writes the rows as a sample of `thread`, before any other sample.
 */
void heap_writer_put_row(struct heap_writer *tables, struct thread *thread, enum heap_table table,
                         uint32_t index, const int64_t values[HEAP_FIELD_COUNT],
                         int64_t written[HEAP_FIELD_COUNT]);
void heap_writer_send(struct heap_writer *tables, struct thread *thread);
