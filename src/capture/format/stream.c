#include "capture/format/stream.h"

#include <unistd.h>
#include <zstd_errors.h>

#include "base/memory.h"
#include "base/number.h"
#include "capture/format/record.h"
#include "capture/limits.h"

enum {
    LARGEST_RECORD = 64 * 1024,
    SMALLEST_HELD_RECORD = 2048,
    WINDOW_SIZE = 4 * LARGEST_RECORD
};

static void start_block(struct stream *stream)
{
    stream->block = stream->spare ?: memory_resize(NULL, 1, sizeof(*stream->block) + WINDOW_SIZE);
    stream->spare = NULL;
    stream->block->holders = 0;
    stream->raw.bytes = (uint8_t *)stream->block->bytes;
}

struct stream_block *stream_hold(struct stream *stream, const struct perf_event_header *record)
{
    if (record->size < SMALLEST_HELD_RECORD ||
        (uintptr_t)record - (uintptr_t)stream->raw.bytes >= WINDOW_SIZE)
        return NULL;
    stream->block->holders++;
    return stream->block;
}

void stream_release(struct stream *stream, struct stream_block *block)
{
    if (!block || --block->holders || block == stream->block)
        return;
    free(stream->spare);
    stream->spare = block;
    stream->held_size -= WINDOW_SIZE;
}

void stream_init(struct stream *stream, int fd)
{
    *stream = (struct stream){.fd = fd, .end = UINT64_MAX};
    start_block(stream);
    stream->aligned = memory_alloc(LARGEST_RECORD, 1);
}

void stream_deinit(struct stream *stream)
{
    ZSTD_freeDStream(stream->inflater);
    free(stream->block);
    free(stream->spare);
    free(stream->inflated.bytes);
    free(stream->aligned);
}

static size_t window_size(const struct stream_window *window)
{
    return window->end - window->start;
}

/* Moves the unconsumed bytes to the window's start. `bytes` is the window's memory until now. */
static void window_compact(struct stream_window *window, const uint8_t *bytes)
{
    memmove(window->bytes, bytes + window->start, window_size(window));
    window->end -= window->start;
    window->start = 0;
}

/* Returns 1 with the window's first record, 0 if it is not all there, or -EBADMSG. */
static int window_next(struct stream *stream, struct stream_window *window,
                       const struct perf_event_header **record, struct error *err)
{
    const void *bytes = window->bytes + window->start;
    struct perf_event_header header;

    if (window_size(window) < sizeof(header))
        return 0;
    memcpy(&header, bytes, sizeof(header));
    if (header.size < sizeof(header))
        return error_set(err, EBADMSG, "a record claims a size of %u bytes", header.size);
    if (window_size(window) < header.size)
        return 0;
    *record = window->start % 8 ? memcpy(stream->aligned, bytes, header.size) : bytes;
    window->start += header.size;
    return 1;
}

/* Returns 1, 0 at the end of the file, or -errno. */
static int read_more(struct stream *stream, struct error *err)
{
    struct stream_window *raw = &stream->raw;
    const uint8_t *bytes = raw->bytes;
    ssize_t got;

    if (stream->block->holders && raw->end == WINDOW_SIZE) {
        start_block(stream);
        stream->held_size += WINDOW_SIZE;
    }
    if (!stream->block->holders)
        window_compact(raw, bytes);
    do
        got = read(stream->fd, raw->bytes + raw->end, WINDOW_SIZE - raw->end);
    while (got < 0 && errno == EINTR);
    if (got < 0)
        return error_os(err, errno, "read it");
    raw->end += (size_t)got;
    return got > 0;
}

int stream_take(struct stream *stream, uint64_t size, struct buffer *out, struct error *err)
{
    while (size) {
        int status = window_size(&stream->raw) ? 1 : read_more(stream, err);
        size_t piece = (size_t)MIN(size, window_size(&stream->raw));

        stream->is_cut |= status == 0;
        if (status <= 0)
            return status;
        if (out)
            buffer_put(out, stream->raw.bytes + stream->raw.start, piece);
        stream->raw.start += piece;
        stream->position += piece;
        size -= piece;
    }
    return 1;
}

static int next_raw(struct stream *stream, const struct perf_event_header **record,
                    struct error *err)
{
    if (stream->position >= stream->end)
        return 0;
    for (;;) {
        int status = window_next(stream, &stream->raw, record, err);

        if (status > 0) {
            stream->position += (*record)->size;
            if (stream->position > stream->end)
                return error_set(err, EBADMSG, "a record runs past the end of the data");
        }
        if (status)
            return status;
        status = read_more(stream, err);
        if (status <= 0) {
            stream->is_cut |= window_size(&stream->raw) || stream->end != UINT64_MAX;
            return status;
        }
    }
}

/* A recorder may keep one zstd frame going through all its compressed records. */
static int start_inflating(struct stream *stream, const struct perf_event_header *record,
                           struct error *err)
{
    struct cursor body = record_body(record);

    if (record->type == RECORD_COMPRESSED2) /* padded, so it states its size */
        body = cursor_slice(&body, cursor_u64(&body));
    if (body.overrun)
        return error_set(err, EBADMSG, "a compressed record is shorter than it says");
    if (!stream->inflater) {
        stream->inflater = memory_check(ZSTD_createDStream());
        stream->inflated.bytes = memory_alloc(WINDOW_SIZE, 1);
    }
    stream->compressed = (ZSTD_inBuffer){body.next, body.left, 0};
    stream->is_inflating = true;
    stream->record_inflated_size = 0;
    return 0;
}

static int check_inflated_size(const struct stream *stream, struct error *err)
{
    if (stream->record_inflated_size > LIMIT_INFLATED_SIZE)
        return error_set(err, E2BIG, "a compressed record inflates to more than %s",
                         format_size(LIMIT_INFLATED_SIZE).text);
    if (stream->total_inflated_size >
        LIMIT_INFLATED_SIZE + LIMIT_INFLATION_RATIO * stream->position)
        return error_set(err, E2BIG, "it inflates to more than %d times its size",
                         LIMIT_INFLATION_RATIO);
    return 0;
}

static int inflate_more(struct stream *stream, struct error *err)
{
    struct stream_window *window = &stream->inflated;

    window_compact(window, window->bytes);

    ZSTD_outBuffer out = {window->bytes, WINDOW_SIZE, window->end};
    size_t result = ZSTD_decompressStream(stream->inflater, &out, &stream->compressed);

    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        memory_check(NULL);
    if (ZSTD_isError(result))
        return error_set(err, EBADMSG, "a compressed record does not inflate (%s)",
                         ZSTD_getErrorName(result));
    stream->record_inflated_size += out.pos - window->end;
    stream->total_inflated_size += out.pos - window->end;
    window->end = out.pos;
    stream->is_inflating = out.pos == out.size || stream->compressed.pos < stream->compressed.size;
    return check_inflated_size(stream, err);
}

int stream_next(struct stream *stream, const struct perf_event_header **record, struct error *err)
{
    for (;;) {
        int status = stream->inflater ? window_next(stream, &stream->inflated, record, err) : 0;

        if (status)
            return status;
        if (stream->is_inflating) {
            status = inflate_more(stream, err);
        } else {
            status = next_raw(stream, record, err);
            stream->is_cut |= status == 0 && window_size(&stream->inflated);
            if (status <= 0 ||
                ((*record)->type != RECORD_COMPRESSED && (*record)->type != RECORD_COMPRESSED2))
                return status;
            status = start_inflating(stream, *record, err);
        }
        if (status < 0)
            return status;
    }
}
