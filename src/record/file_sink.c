#include "record/file_sink.h"

#include <inttypes.h>
#include <libgen.h>

#include "base/clock.h"
#include "capture/format/note.h"
#include "capture/format/writer_state.h"
#include "kernel/storage.h"
#include "record/facts.h"
#include "record/names.h"
#include "record/problems.h"
#include "record/queue.h"
#include "record/syncer.h"
#include "record/waits/wait_sample.h"
#include "unwind/quality.h"

/* Even with a pause of 400 ms between ticks, flushes come less than a second apart. */
#define FLUSH_INTERVAL_NS (520 * NS_PER_MS)

struct file_sink {
    struct sink sink;
    const char *path;
    const struct source *source;
    struct capture_writer *writer;
    struct syncer syncer;
    struct buffer bytes;
    uint64_t flush_due_ns;
    uint64_t synced_size;
    uint64_t room_in_memory; /* 0 if the file takes none, or the user has set its limit */
    uint64_t last_time;      /* of the records */
    bool notes_progress;
    int ending; /* SINK_FULL or SINK_NO_MEMORY, once it takes no more records */

    struct file_totals totals;
    struct stack_quality quality;
    struct names names;
};

_Static_assert((int)SINK_FULL == (int)WRITER_FULL, "the writer's result is passed on");

static int put_bytes(struct file_sink *file, struct error *err)
{
    int status = capture_writer_put(file->writer, file->bytes.bytes, file->bytes.size, err);

    file->bytes.size = 0;
    file->ending = status == WRITER_FULL ? SINK_FULL : file->ending;
    return status;
}

static int take(struct sink *sink, const struct delivery *delivery, struct error *err)
{
    struct file_sink *file = (struct file_sink *)sink;
    const struct record *record = delivery->record;

    if (!file->ending && file->room_in_memory &&
        capture_writer_size(file->writer) > file->room_in_memory)
        file->ending = SINK_NO_MEMORY;
    if (file->ending)
        return file->ending;
    if (record->type == PERF_RECORD_SAMPLE)
        names_encode_new(&file->names, delivery, &file->bytes);
    record_encode(record, &file->bytes);

    int status = put_bytes(file, err);

    if (status)
        return status;
    file->last_time = MAX(file->last_time, record->time);
    if (record->type == PERF_RECORD_SAMPLE && capture_event_is_stack_dump(record->event)) {
        file->totals.dumped_threads++;
    } else if (record->type == PERF_RECORD_SAMPLE) {
        file->totals.samples++;
        file->totals.kept_stacks += record->sample.stack_size != 0;
        stack_quality_add(&file->quality, delivery->machine, delivery->thread, &delivery->stack);
    } else if (record->type == PERF_RECORD_LOST) {
        file->totals.lost += record->lost;
    }
    return 0;
}

/* Without attr.use_clockid, samples are timed by a kernel clock that perch cannot read. */
static bool has_our_clock(const struct file_sink *file)
{
    return file->source->capture.events.items[0]->attr.use_clockid;
}

static int tick(struct sink *sink, struct error *err)
{
    struct file_sink *file = (struct file_sink *)sink;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    if (now < file->flush_due_ns)
        return 0;
    file->flush_due_ns = now + FLUSH_INTERVAL_NS;
    if (file->notes_progress)
        note_encode_progress(has_our_clock(file) ? file->source->complete_ns : file->last_time,
                             &file->bytes);

    int status = put_bytes(file, err) ?: capture_writer_flush(file->writer, err);

    if (status || file->synced_size == capture_writer_size(file->writer))
        return status;
    file->synced_size = capture_writer_size(file->writer);

    int failure = syncer_request(&file->syncer);

    return failure ? error_os(err, failure, "flush %s to storage", file->path) : 0;
}

static bool is_in_memory(const struct file_sink *file)
{
    AUTO_FREE char *path = realpath(file->path, NULL) ?: string_copy(file->path);

    return capture_writer_file(file->writer) >= 0 && storage_is_in_ram(dirname(path));
}

int file_sink_open(const struct writer_options *options, struct source *source,
                   const struct machine *machine, struct file_sink **opened, struct error *err)
{
    struct file_sink *file = memory_alloc(1, sizeof(*file));

    file->sink = (struct sink){take, tick};
    file->path = options->path;
    file->source = source;
    /* A deadlock makes no records, so only the recorder can say for how long it went on. */
    file->notes_progress = capture_may_show_waits(&source->capture);
    facts_set_clocks(&source->capture);

    struct writer_options fitted = *options;

    fitted.saves_memory = !source->budget.has_room_for_long_window;

    int status = capture_writer_open(&fitted, &source->capture, &file->writer, err);

    file->names.symbolizer = source->symbolizer;
    file->names.writer = file->writer;
    file->names.formats.are_trusted = true;
    if (!status)
        status =
            capture_writer_put_machine(file->writer, machine, source->capture.events.items[0], err);
    if (!status && !options->max_size && is_in_memory(file))
        file->room_in_memory = source->budget.capture_in_ram;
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

int file_sink_flush(struct file_sink *file, struct error *err)
{
    file->flush_due_ns = 0;
    return tick(&file->sink, err);
}

/* The kernel announces a loss late, so one before the limit may have been announced after it. */
static int note_late_losses(struct file_sink *file, struct error *err)
{
    struct record record = loss_record(&file->source->capture, file->last_time, -1,
                                       file->source->totals.lost - file->totals.lost);

    if (!record.lost)
        return 0;
    file->totals.lost += record.lost;
    record_encode(&record, &file->bytes);
    return MIN(put_bytes(file, err), 0);
}

int file_sink_finish(struct file_sink *file, int exit_status, struct error *err)
{
    const struct source *source = file->source;
    bool is_cut = file->ending;
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE string_vec problems = {0};
    uint64_t stop = is_cut || !has_our_clock(file) ? file->last_time : source->complete_ns;

    capture_writer_begin_closing(file->writer);

    int status =
        file_sink_add_fact(file, FACT_STOP_NS, arena_format(&arena, "%" PRIu64, stop), err);

    if (!status && exit_status >= 0)
        status = file_sink_add_fact(file, FACT_EXIT_STATUS, arena_format(&arena, "%d", exit_status),
                                    err);
    if (!status && (is_cut || source->is_short_of_memory))
        status = file_sink_add_fact(file, FACT_REACHED_SIZE_LIMIT, "1", err);
    if (!status && is_cut)
        status = note_late_losses(file, err);
    if (!status && source->totals.has_unequal_turns)
        status = file_sink_add_fact(file, FACT_EVENTS_TAKE_TURNS, "1", err);
    recording_problems_list(&source->totals, &arena, &problems);
    vec_each (problem, &problems)
        status = status ?: file_sink_add_fact(file, FACT_REMARK, *problem, err);
    return status ?: capture_writer_finish(file->writer, err);
}

struct file_totals file_sink_totals(const struct file_sink *file)
{
    struct file_totals totals = file->totals;

    totals.size = capture_writer_size(file->writer);
    totals.quality = &file->quality;
    totals.is_full = file->ending;
    return totals;
}
