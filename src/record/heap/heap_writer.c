#include "record/heap/heap_writer.h"

#define LARGEST_UPDATE (32 * KIB) /* a record holds 64 KiB */

enum {
    SITE_EVENT,
    UPDATE_EVENT
};

void heap_writer_describe(struct capture *capture, uint64_t sample_interval)
{
    capture_add_own_event(capture, HEAP_SITE_EVENT,
                          (struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN});
    capture_add_own_event(capture, HEAP_UPDATE_EVENT,
                          (struct perf_event_attr){.sample_type = PERF_SAMPLE_RAW});
    capture_set_fact_number(capture, FACT_HEAP_SAMPLE_BYTES, sample_interval);
}

uint32_t heap_writer_add_site(struct heap_writer *tables, struct thread *thread,
                              const struct call_stack *stack)
{
    agent_writer_put(tables->writer, SITE_EVENT, thread, thread->tid, 0, stack);
    return tables->row_counts[HEAP_SITES]++;
}

void heap_writer_put_row(struct heap_writer *tables, struct thread *thread, enum heap_table table,
                         uint32_t index, const int64_t values[HEAP_FIELD_COUNT],
                         int64_t written[HEAP_FIELD_COUNT])
{
    heap_row_encode(table, index, values, written, &tables->writer->raw);
    if (tables->writer->raw.size > LARGEST_UPDATE)
        heap_writer_send(tables, thread);
}

void heap_writer_send(struct heap_writer *tables, struct thread *thread)
{
    if (tables->writer->raw.size)
        agent_writer_put(tables->writer, UPDATE_EVENT, thread, thread->tid, 0, NULL);
}
