#include "record/file_sink.h"

#include "base/clock.h"
#include "capture/note.h"
#include "capture/writer_state.h"
#include "record/facts.h"
#include "record/names.h"
#include "record/syncer.h"

/* With a pause between two ticks, it stays under the promised second. */
#define FLUSH_INTERVAL_NS (520 * NS_PER_MS)

struct file_sink {
    struct sink sink;
    const char *path;
    struct capture_writer *writer;
    struct syncer syncer;
    struct buffer bytes;
    uint64_t flush_due_ns;
    uint64_t synced_size;

    struct file_totals totals;
    struct stack_quality quality;
    struct names names;
};

_Static_assert((int)SINK_FULL == (int)WRITER_FULL, "the writer's result is passed on");

static int put_bytes(struct file_sink *file, struct error *err)
{
    int status = capture_writer_put(file->writer, file->bytes.bytes, file->bytes.size, err);

    file->bytes.size = 0;
    return status;
}

static int take(struct sink *sink, const struct delivery *delivery, struct error *err)
{
    struct file_sink *file = (struct file_sink *)sink;
    const struct record *record = delivery->record;

    if (record->type == PERF_RECORD_SAMPLE)
        names_encode_new(&file->names, delivery, &file->bytes);
    record_encode(record, &file->bytes);

    int status = put_bytes(file, err);

    if (!status && record->type == PERF_RECORD_SAMPLE) {
        file->totals.samples++;
        file->totals.kept_stacks += record->sample.stack_size != 0;
        stack_quality_add(&file->quality, delivery->machine, delivery->thread, &delivery->stack);
    } else if (!status && record->type == PERF_RECORD_LOST) {
        file->totals.lost += record->lost;
    }
    return status;
}

static int tick(struct sink *sink, struct error *err)
{
    struct file_sink *file = (struct file_sink *)sink;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    if (now < file->flush_due_ns)
        return 0;
    file->flush_due_ns = now + FLUSH_INTERVAL_NS;

    int status = capture_writer_flush(file->writer, err);

    if (status || file->synced_size == capture_writer_size(file->writer))
        return status;
    file->synced_size = capture_writer_size(file->writer);

    int failure = syncer_request(&file->syncer);

    return failure ? error_os(err, failure, "flush %s to storage", file->path) : 0;
}

int file_sink_open(const struct writer_options *options, struct source *source,
                   const struct machine *machine, struct file_sink **opened, struct error *err)
{
    struct file_sink *file = memory_alloc(1, sizeof(*file));

    file->sink = (struct sink){take, tick};
    file->path = options->path;
    facts_set_clocks(&source->capture);

    int status = capture_writer_open(options, &source->capture, &file->writer, err);

    file->names.symbolizer = source->symbolizer;
    file->names.writer = file->writer;
    file->names.formats.are_this_kernels = true;
    if (!status)
        status =
            capture_writer_put_machine(file->writer, machine, source->capture.events.items[0], err);
    if (status == WRITER_FULL)
        status = error_usage(err, "the size limit leaves no room even for the list of processes");
    if (!status && capture_writer_file(file->writer) >= 0)
        status = syncer_start(&file->syncer, capture_writer_file(file->writer), err);
    if (status)
        file_sink_close(file);
    *opened = status ? NULL : file;
    return status;
}

void file_sink_close(struct file_sink *file)
{
    if (!file)
        return;
    syncer_stop(&file->syncer);
    capture_writer_close(file->writer);
    names_free(&file->names);
    stack_quality_free(&file->quality);
    buffer_free(&file->bytes);
    free(file);
}

struct sink *file_sink_as_sink(struct file_sink *file)
{
    return &file->sink;
}

int file_sink_commit(struct file_sink *file, struct error *err)
{
    return capture_writer_commit(file->writer, err);
}

int file_sink_add_fact(struct file_sink *file, const char *key, const char *value,
                       struct error *err)
{
    note_encode_fact(&(struct fact){key, value}, &file->bytes);

    int status = put_bytes(file, err);

    return status == WRITER_FULL ? 0 : status;
}

int file_sink_finish(struct file_sink *file, struct error *err)
{
    return capture_writer_finish(file->writer, err);
}

struct file_totals file_sink_totals(const struct file_sink *file)
{
    struct file_totals totals = file->totals;

    totals.size = capture_writer_size(file->writer);
    totals.quality = &file->quality;
    return totals;
}
