#include "capture/format/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io/file.h"
#include "capture/format/description.h"
#include "capture/format/header.h"
#include "capture/order.h"

/* Without FINISHED_ROUND records, only this much of a file is put in order at a time. */
#define SORTING_WINDOW (192 * MIB)

#define MISC_DROPPED_BY_FILTER (1U << 15)

struct queued {
    struct stream_block *block; /* that holds the record, or NULL if `copy` does */
    const void *bytes;
    uint64_t copy[];
};

struct capture_reader {
    const char *name;
    int fd;
    struct capture *capture;
    struct stream stream;
    struct header_summary header;
    struct description_reader descriptions;
    struct capture_totals totals;
    bool has_ended;

    /* A round is one pass over all the rings. Later records are newer than the round before it. */
    struct order order;
    struct stream_block *popped_block;
    uint64_t newest_time;
    uint64_t last_round_time;
    uint64_t settled_time;

    /* A group's leader samples the values of all its members: each becomes a sample. */
    struct record group_sample;
    struct cursor group_values; /* of the members that have yet to become one */
    size_t group_value_size;
    struct intern counters;       /* by id, and by thread if the counter is inherited */
    VEC(uint64_t) counter_values; /* the last of each */

    uint64_t lost_in_rings;
    uint64_t lost_by_counters;
    uint64_t lost_otherwise;
};

bool capture_has_magic(const void *bytes, size_t size)
{
    return size >= strlen(CAPTURE_MAGIC) &&
           memcmp(bytes, CAPTURE_MAGIC, strlen(CAPTURE_MAGIC)) == 0;
}

bool capture_is_at(const char *path)
{
    char start[sizeof(CAPTURE_MAGIC)];
    struct stat file;
    AUTO_FCLOSE FILE *in =
        stat(path, &file) == 0 && S_ISREG(file.st_mode) ? fopen(path, "re") : NULL;

    return in && capture_has_magic(start, fread(start, 1, sizeof(start), in));
}

static void count_loss(struct capture_reader *reader, const struct record *record)
{
    if (record->type == PERF_RECORD_LOST)
        reader->lost_in_rings += record->lost;
    if (record->type != PERF_RECORD_LOST_SAMPLES || (record->misc & MISC_DROPPED_BY_FILTER))
        return;
    /* A newer perf ends with each counter's total, which repeats what the rings reported. */
    if (record->event->attr.read_format & PERF_FORMAT_LOST)
        reader->lost_by_counters += record->lost;
    else
        reader->lost_otherwise += record->lost;
}

static int queue_record(struct capture_reader *reader, const struct perf_event_header *bytes,
                        struct error *err)
{
    struct record record;
    int status = record_decode(reader->capture, bytes, &record, err);

    if (status == -ENOENT) {
        reader->lost_otherwise++;
        return 0;
    }
    if (status)
        return status;

    /* Where only samples have times, mappings can only be taken in file order. */
    bool is_timed = record.event->attr.sample_id_all && record.time != UINT64_MAX;
    uint64_t time = is_timed ? record.time : 0;

    count_loss(reader, &record);
    reader->newest_time = MAX(reader->newest_time, time);

    struct stream_block *block = stream_hold(&reader->stream, bytes);
    struct queued *queued =
        order_push(&reader->order, time, sizeof(*queued) + (block ? 0 : bytes->size));

    *queued = (struct queued){block, block ? bytes : memcpy(queued->copy, bytes, bytes->size)};
    return 0;
}

static int take_record(struct capture_reader *reader, const struct perf_event_header *bytes,
                       struct error *err)
{
    if (bytes->type < RECORD_ATTR)
        return queue_record(reader, bytes, err);
    if (bytes->type == RECORD_FINISHED_ROUND) {
        reader->settled_time = reader->last_round_time;
        reader->last_round_time = reader->newest_time;
        return 0;
    }
    if (note_is_ours(bytes))
        reader->capture->modules.ignores_file_ids = false;
    return description_read(&reader->descriptions, bytes, &reader->stream, err);
}

static void end_input(struct capture_reader *reader)
{
    struct capture_totals *totals = &reader->totals;
    bool lacks_end_note = reader->capture->note_version && !reader->descriptions.notes.has_ended;

    /* perch writes in time order, so a truncated capture is whole up to its last record. */
    if (reader->descriptions.notes.complete_time && !capture_fact(reader->capture, FACT_STOP_NS))
        capture_set_fact_number(reader->capture, FACT_STOP_NS,
                                MAX(reader->descriptions.notes.complete_time, reader->newest_time));
    reader->has_ended = true;
    reader->settled_time = UINT64_MAX;
    totals->is_compressed = reader->stream.inflater;
    totals->is_truncated = reader->stream.is_cut || reader->header.is_unfinished ||
                           lacks_end_note || totals->damage[0];
    totals->lost = MAX(reader->lost_in_rings, reader->lost_by_counters) + reader->lost_otherwise;
}

/* Takes one more record from the file. Damage ends the capture there, and loses nothing before. */
static int advance(struct capture_reader *reader, struct error *err)
{
    const struct perf_event_header *bytes;
    int status = stream_next(&reader->stream, &bytes, err);
    bool is_end = status == 0;

    if (status > 0)
        status = take_record(reader, bytes, err);
    if (status == -EBADMSG)
        snprintf(reader->totals.damage, sizeof(reader->totals.damage),
                 "near byte %" PRIu64 ", %.150s", reader->stream.position, err->cause);
    else if (status < 0)
        return status;
    if (is_end || status)
        end_input(reader);
    return 0;
}

static int open_input(struct capture_reader *reader, const char *path, struct error *err)
{
    bool is_stdin = strcmp(path, "-") == 0;
    struct stat file;

    reader->name = is_stdin ? "standard input" : path;
    reader->fd =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (reader->fd < 0 || fstat(reader->fd, &file) < 0) {
        int status = error_os(err, errno, "open %s", reader->name);

        if (status == -ENOENT)
            error_remedy(err, "Record one with `perch record`, or name another with -i FILE.");
        if (status == -EACCES)
            error_remedy(err, "Only its owner can read a capture: chown it, or read it as root.");
        return status;
    }
    if (S_ISREG(file.st_mode)) {
        reader->totals.file_size = (uint64_t)file.st_size;
        capture_add_fact(reader->capture, FACT_FILE_MODIFIED_NS, "%" PRIu64,
                         (uint64_t)(file.st_mtim.tv_sec * NS_PER_S + file.st_mtim.tv_nsec));
    }
    stream_init(&reader->stream, reader->fd);
    return 0;
}

/* A truncated capture has no feature sections, but its sampled registers show the architecture. */
static void infer_arch(struct capture *capture)
{
    vec_each (event, &capture->events) {
        const struct arch_ops *arch = arch_by_sampled_registers((*event)->attr.sample_regs_user);

        if (arch && !capture_fact(capture, FACT_ARCH))
            capture_add_fact(capture, FACT_ARCH, "%s", arch->name);
    }
}

/* In a stream, the facts and events are the records before the kernel's first. */
static int read_preamble(struct capture_reader *reader, struct error *err)
{
    int status = header_read(&reader->stream, reader->totals.file_size, reader->capture,
                             &reader->header, err);

    reader->totals.is_pipe_layout = reader->header.is_pipe_layout;
    while (!status && !reader->has_ended && !reader->order.heap.count)
        status = advance(reader, err);
    if (status)
        return status;
    if (!reader->capture->events.count)
        return error_set(err, ENODATA, "the capture ends early, before it describes any event");
    if (reader->header.lacks_features && !reader->capture->note_version) {
        error_set(err, ESPIPE,
                  "this capture keeps its build-ids at its end, out of a pipe's reach");
        return error_remedy(err, "Save it, and name the file with -i.");
    }
    if (!reader->capture->note_version)
        infer_arch(reader->capture);
    return 0;
}

int capture_reader_open(const char *path, struct capture *capture, struct capture_reader **reader,
                        struct error *err)
{
    struct capture_reader *opened = memory_alloc(1, sizeof(*opened));

    opened->capture = capture;
    opened->descriptions.notes.capture = capture;
    capture->modules.ignores_file_ids = true;

    int status = open_input(opened, path, err);

    if (!status) {
        status = read_preamble(opened, err);
        if (status)
            error_context(err, "%s", opened->name);
    }
    if (status)
        capture_reader_close(opened);
    *reader = status ? NULL : opened;
    return status;
}

/* Since Linux 6.12 a group can be inherited, and then each thread's values count from zero. */
static uint64_t *last_value_of(struct capture_reader *reader, uint64_t id)
{
    const struct record *leader = &reader->group_sample;
    uint64_t key[] = {id, leader->event->attr.inherit ? (uint32_t)leader->tid : 0};
    uint32_t index = intern_bytes(&reader->counters, key, sizeof(key));

    vec_extend(&reader->counter_values, (size_t)index + 1);
    return &reader->counter_values.items[index];
}

/* False unless the sample holds the counters of its group, with their ids. */
static bool begin_group(struct capture_reader *reader, const struct record *sample)
{
    if (!capture_event_reads_group(sample->event))
        return false;

    const struct field_layout *field = sample_layout_find(&sample->event->layout, SAMPLE_READ);

    reader->group_sample = *sample;
    reader->group_value_size = field->item_size;
    reader->group_values = record_sample_field(sample, SAMPLE_READ);
    cursor_take(&reader->group_values, field->base_size);
    return reader->group_values.left;
}

/* The next member of the group whose counter has moved since its last sample. */
static bool next_group_member(struct capture_reader *reader, struct record *record)
{
    while (reader->group_values.left) {
        struct cursor counter = cursor_slice(&reader->group_values, reader->group_value_size);
        uint64_t value = cursor_u64(&counter);
        uint64_t id = cursor_u64(&counter);

        *record = reader->group_sample;
        record->id = id;
        record->event = map_get(&reader->capture->event_by_id, id);
        if (!record->event || record->event->attr.sample_regs_user !=
                                  reader->group_sample.event->attr.sample_regs_user)
            continue;

        uint64_t *last = last_value_of(reader, id);

        record->sample.period = value > *last ? value - *last : 0;
        *last = value;
        if (record->sample.period)
            return true;
    }
    return false;
}

/* As order_pop. */
static const void *pop_record(struct capture_reader *reader, uint64_t limit)
{
    const struct queued *queued = order_pop(&reader->order, limit);

    stream_release(&reader->stream, reader->popped_block);
    reader->popped_block = queued ? queued->block : NULL;
    return queued ? queued->bytes : NULL;
}

static int next_in_order(struct capture_reader *reader, struct record *record, struct error *err)
{
    while (!next_group_member(reader, record)) {
        bool is_full = reader->order.held_size + reader->stream.held_size > SORTING_WINDOW;
        const void *bytes = pop_record(reader, is_full ? UINT64_MAX : reader->settled_time);

        if (!bytes && reader->has_ended)
            return 0;

        int status =
            bytes ? record_decode(reader->capture, bytes, record, err) : advance(reader, err);

        if (status)
            return status;
        if (!bytes)
            continue;
        if (record->type != PERF_RECORD_SAMPLE || !begin_group(reader, record))
            break;
    }
    return 1;
}

int capture_reader_next(struct capture_reader *reader, struct record *record, struct error *err)
{
    struct capture_totals *totals = &reader->totals;
    int status = next_in_order(reader, record, err);

    if (status < 0)
        error_context(err, "%s", reader->name);
    if (status > 0 && record->type == PERF_RECORD_SAMPLE) {
        totals->samples++;
        if (record->time)
            totals->first_time = MIN(totals->first_time ?: UINT64_MAX, record->time);
        totals->last_time = MAX(totals->last_time, record->time);
    }
    return status;
}

const struct capture_totals *capture_reader_totals(const struct capture_reader *reader)
{
    return &reader->totals;
}

void capture_reader_close(struct capture_reader *reader)
{
    if (!reader)
        return;
    while (pop_record(reader, UINT64_MAX))
        continue;
    stream_deinit(&reader->stream);
    description_reader_free(&reader->descriptions);
    order_free(&reader->order);
    intern_free(&reader->counters);
    vec_free(&reader->counter_values);
    if (reader->fd >= 0)
        close(reader->fd);
    free(reader);
}
