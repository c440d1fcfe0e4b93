#include "capture/format/header.h"

#include <unistd.h>

#include "base/cursor.h"
#include "base/number.h"
#include "capture/format/feature.h"
#include "capture/limits.h"

#define SWAPPED_MAGIC "2ELIFREP"
#define FIRST_MAGIC "PERFFILE"

struct header_reader {
    struct stream *stream;
    uint64_t file_size;
    struct capture *capture;
    struct file_header header;
    struct buffer front; /* the file up to its data */
    struct error *err;
};

static int refuse_cut_header(struct error *err)
{
    error_set(err, ENODATA, "the capture ends early, inside its header, and holds no samples");
    return error_remedy(err, "If it was copied from a board, copy it again.");
}

static int refuse_damaged_header(struct error *err)
{
    return error_set(err, EBADMSG, "its header is damaged");
}

static int read_front_to(struct header_reader *reader, uint64_t end)
{
    int status = stream_take(reader->stream, end - reader->front.size, &reader->front, reader->err);

    return status == 0 ? refuse_cut_header(reader->err) : status;
}

static bool starts_like(const struct buffer *front, const char *magic)
{
    return memcmp(front->bytes, magic, front->size) == 0;
}

static int read_magic(struct header_reader *reader)
{
    struct error *err = reader->err;
    int status = stream_take(reader->stream, strlen(CAPTURE_MAGIC), &reader->front, err);

    if (status < 0)
        return status;
    if (!reader->front.size) {
        error_set(err, ENODATA, "the file is empty");
        return error_remedy(err, "Record it again, or copy it from the board again.");
    }
    if (starts_like(&reader->front, CAPTURE_MAGIC))
        return 0;
    if (status && starts_like(&reader->front, SWAPPED_MAGIC)) {
        error_set(err, ENOTSUP,
                  "it was recorded on a big-endian machine, whose byte order perch does not read");
        return error_remedy(err, "Read it with perf.");
    }
    if (starts_like(&reader->front, FIRST_MAGIC)) {
        error_set(err, ENOTSUP, "it is in the format of perf before Linux 3.4");
        return error_remedy(err, "Read it with perf, or record again with perch.");
    }
    error_set(err, ENOTSUP, "it is not a capture: it does not start with " CAPTURE_MAGIC);
    return error_remedy(err, "Name a file from `perch record`, perf or simpleperf, unpacked.");
}

/* Fails with -ENODATA if the file ends before the section does. */
static int read_section(struct header_reader *reader, struct file_section section,
                        struct buffer *out)
{
    uint64_t available = reader->file_size ? reader->file_size : reader->front.size;

    out->size = 0;
    if (!section.size)
        return 0;
    if (section.offset > available || section.size > available - section.offset)
        return refuse_cut_header(reader->err);
    if (section.size > LIMIT_SECTION_SIZE)
        return error_set(reader->err, E2BIG, "a section of its header is larger than %s",
                         format_size(LIMIT_SECTION_SIZE).text);
    if (!reader->file_size) {
        buffer_put(out, reader->front.bytes + section.offset, (size_t)section.size);
        return 0;
    }

    ssize_t got = pread(reader->stream->fd, buffer_extend(out, (size_t)section.size),
                        (size_t)section.size, (off_t)section.offset);

    return got == (ssize_t)section.size ? 0
                                        : error_os(reader->err, got < 0 ? errno : EIO, "read it");
}

static struct file_section take_section(struct cursor *list)
{
    uint64_t offset = cursor_u64(list);

    return (struct file_section){.offset = offset, .size = cursor_u64(list)};
}

int header_add_event(struct capture *capture, const void *attr, size_t size, const void *ids,
                     size_t ids_size, struct error *err)
{
    if (capture->events.count == LIMIT_EVENTS)
        return error_set(err, E2BIG, "it has more than %d events", LIMIT_EVENTS);
    if (capture->event_by_id.count + ids_size / 8 > LIMIT_EVENT_IDS)
        return error_set(err, E2BIG, "it has more than %d event ids", LIMIT_EVENT_IDS);

    struct capture_event *event = capture_add_event(capture, attr, size);

    for (struct cursor list = cursor_over(ids, ids_size); list.left >= 8;)
        capture_add_event_id(capture, event, cursor_u64(&list));
    return 0;
}

static int read_events(struct header_reader *reader)
{
    uint64_t entry_size = reader->header.attr_size;
    AUTO_FREE struct buffer entries = {0};
    AUTO_FREE struct buffer ids = {0};

    if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section) ||
        reader->header.attrs.size < entry_size)
        return refuse_damaged_header(reader->err);

    int status = read_section(reader, reader->header.attrs, &entries);
    uint64_t attr_size = entry_size - sizeof(struct file_section);

    for (struct cursor list = cursor_over(entries.bytes, entries.size);
         !status && list.left >= entry_size;) {
        const void *attr = cursor_take(&list, attr_size);

        status = read_section(reader, take_section(&list), &ids)
                     ?: header_add_event(reader->capture, attr, (size_t)attr_size, ids.bytes,
                                         ids.size, reader->err);
    }
    return status;
}

/* After the data comes a section entry for each feature bit that is set. */
static int read_features(struct header_reader *reader)
{
    struct file_section entry = {reader->stream->end, sizeof(entry)};
    AUTO_FREE struct buffer bytes = {0};
    int status = 0;

    for (unsigned type = 0; !status && type < CAPTURE_FEATURE_BITS; type++) {
        if (!(reader->header.features[type / 64] >> type % 64 & 1))
            continue;
        status = read_section(reader, entry, &bytes);

        struct cursor place = cursor_over(bytes.bytes, bytes.size);

        status = status ?: read_section(reader, take_section(&place), &bytes)
                     ?: feature_read(reader->capture, type, cursor_over(bytes.bytes, bytes.size),
                                     reader->err);
        entry.offset += sizeof(entry);
    }
    return status;
}

static int read_file_layout(struct header_reader *reader, struct header_summary *summary)
{
    struct file_header *header = &reader->header;
    int status = read_front_to(reader, sizeof(*header));

    if (status < 0)
        return status;
    memcpy(header, reader->front.bytes, sizeof(*header));
    if (header->size < sizeof(*header) || header->data.offset < sizeof(*header) ||
        header->data.offset > LIMIT_SECTION_SIZE || header->data.size > INT64_MAX)
        return refuse_damaged_header(reader->err);
    status = read_front_to(reader, header->data.offset);
    if (status >= 0)
        status = read_events(reader);
    if (status < 0)
        return status;

    summary->is_unfinished = header->data.size == 0;
    if (summary->is_unfinished)
        return 0;
    reader->stream->end = header->data.offset + header->data.size;
    summary->lacks_features = !reader->file_size;
    status = summary->lacks_features ? 0 : read_features(reader);
    summary->is_unfinished = status == -ENODATA;
    return summary->is_unfinished ? 0 : status;
}

int header_read(struct stream *stream, uint64_t file_size, struct capture *capture,
                struct header_summary *summary, struct error *err)
{
    struct header_reader reader = {
        .stream = stream, .file_size = file_size, .capture = capture, .err = err};
    int status = read_magic(&reader) ?: read_front_to(&reader, CAPTURE_PIPE_HEADER_SIZE);

    *summary = (struct header_summary){0};
    if (status >= 0) {
        memcpy(&reader.header, reader.front.bytes, CAPTURE_PIPE_HEADER_SIZE);
        summary->is_pipe_layout = reader.header.size == CAPTURE_PIPE_HEADER_SIZE;
        status = summary->is_pipe_layout ? 0 : read_file_layout(&reader, summary);
    }
    buffer_free(&reader.front);
    return status;
}
