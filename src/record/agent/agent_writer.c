#include "record/agent/agent_writer.h"

#include <stdio.h>

#include "base/clock.h"
#include "record/queue.h"

static void put_record(struct agent_writer *writer, struct record *record, unsigned event,
                       struct delivery delivery)
{
    struct sink *sink = file_sink_as_sink(writer->file);

    record->event = writer->source->capture.events.items[event];
    record->id = capture_id_of(event);
    record->time = clock_ns(CLOCK_MONOTONIC);
    delivery.record = record;
    delivery.machine = &writer->source->machine;
    writer->status = writer->status ?: sink->take(sink, &delivery, &writer->error);
}

void agent_writer_put(struct agent_writer *writer, unsigned event, struct thread *thread, int tid,
                      uint64_t period, const struct call_stack *stack)
{
    struct record record = {
        .type = PERF_RECORD_SAMPLE,
        .misc = PERF_RECORD_MISC_USER,
        .pid = thread->pid,
        .tid = tid,
        .sample = {.period = period, .raw = writer->raw.bytes, .raw_size = writer->raw.size}};
    struct delivery delivery = {.thread = thread};

    if (stack) {
        record.sample.ip = stack->frames[0].address;
        unwinder_flatten(writer->source->unwinder, stack, &record);
        delivery.stack = *stack;
    }
    put_record(writer, &record, event, delivery);
    writer->raw.size = 0;
}

static void announce(void *writer, struct record *record)
{
    put_record(writer, record, 0, (struct delivery){0});
}

void agent_writer_open(struct agent_writer *writer, struct source *source, struct file_sink *file)
{
    writer->source = source;
    writer->file = file;
    source->tracker->announce = announce;
    source->tracker->context = writer;
}

bool agent_writer_add_fact(struct agent_writer *writer, const char *key, const char *value)
{
    /* A script may run the same program thousands of times. */
    if (vec_any(fact, &writer->source->capture.facts,
                strcmp(fact->key, key) == 0 && strcmp(fact->value, value) == 0))
        return false;
    capture_add_fact(&writer->source->capture, key, "%s", value);
    writer->status = writer->status ?: file_sink_add_fact(writer->file, key, value, &writer->error);
    return true;
}

void agent_writer_remark(struct agent_writer *writer, const char *format, ...)
{
    char text[2 * sizeof(writer->error.cause)];

    FORMAT_ARGUMENTS(text, format);
    if (agent_writer_add_fact(writer, writer->remark_key ?: FACT_REMARK, text))
        warning_print("%s", text);
}
