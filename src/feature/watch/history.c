#include "feature/watch/history.h"

#include "base/clock.h"

/* The record follows the frames. */
struct held_record {
    struct held_record *next;
    size_t size;
    uint64_t taken_ns; /* by our own clock: that of the samples is the kernel's choice */
    size_t depth;
    enum stack_end end;
    _Alignas(8) struct call_frame frames[];
};

static struct perf_event_header *bytes_of(struct held_record *held)
{
    return (struct perf_event_header *)(held->frames + held->depth);
}

/* Brings the machine past the oldest record, and gives that to `sink` unless it is NULL. */
static int release_oldest(struct history *history, struct sink *sink, struct error *err)
{
    AUTO_FREE struct held_record *held = history->oldest;
    struct record record;
    struct delivery delivery = {
        &record, &history->machine, NULL, {held->frames, held->depth, held->end}};

    history->oldest = held->next;
    history->size -= held->size;

    int status = record_decode(&history->source->capture, bytes_of(held), &record, err);

    status = status ?: machine_apply(&history->machine, &record, err);
    if (status || !sink)
        return status;
    if (record.type == PERF_RECORD_SAMPLE)
        delivery.thread = machine_thread(&history->machine, record.pid, record.tid);
    return sink->take(sink, &delivery, err);
}

static int trim(struct sink *sink, struct error *err)
{
    struct history *history = (struct history *)sink;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    int status = 0;

    while (!status && history->oldest) {
        bool is_recent = now_ns - history->oldest->taken_ns <= history->span_ns;

        if (is_recent && history->size <= HISTORY_BUDGET)
            break;
        history->is_cut_short = is_recent;
        status = release_oldest(history, NULL, err);
    }
    return status;
}

static int take(struct sink *sink, const struct delivery *delivery, struct error *err)
{
    struct history *history = (struct history *)sink;
    size_t depth = delivery->record->type == PERF_RECORD_SAMPLE ? delivery->stack.depth : 0;
    size_t frame_bytes = depth * sizeof(struct call_frame);

    history->scratch.size = 0;
    record_encode(delivery->record, &history->scratch);

    size_t size = sizeof(struct held_record) + frame_bytes + history->scratch.size;
    struct held_record *held = memory_alloc(1, size);

    *held = (struct held_record){NULL, size, clock_ns(CLOCK_MONOTONIC), depth, delivery->stack.end};
    if (depth)
        memcpy(held->frames, delivery->stack.frames, frame_bytes);
    memcpy(bytes_of(held), history->scratch.bytes, history->scratch.size);
    *(history->oldest ? &history->newest->next : &history->oldest) = held;
    history->newest = held;
    history->size += size;
    return history->size > HISTORY_BUDGET ? trim(sink, err) : 0;
}

void history_open(struct history *history, struct source *source, uint64_t span_ns)
{
    *history = (struct history){.sink = {take, trim},
                                .source = source,
                                .span_ns = span_ns,
                                .machine.modules = source->machine.modules};
    machine_copy_space(&history->machine, &history->machine.kernel, &source->machine.kernel);
    map_each (entry, &source->machine.threads) {
        const struct thread *model = entry->pointer;
        struct thread *thread = machine_thread(&history->machine, model->pid, model->tid);

        memcpy(thread->comm, model->comm, sizeof(thread->comm));
        machine_copy_space(&history->machine, thread->space, model->space);
    }
}

void history_close(struct history *history)
{
    while (history->oldest) {
        struct held_record *held = history->oldest;

        history->oldest = held->next;
        free(held);
    }
    machine_free(&history->machine);
    buffer_free(&history->scratch);
    *history = (struct history){0};
}

int history_replay(struct history *history, struct sink *sink, struct error *err)
{
    int status = 0;

    while (!status && history->oldest)
        status = release_oldest(history, sink, err);
    return status;
}
