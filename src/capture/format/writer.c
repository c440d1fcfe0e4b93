#include "capture/format/writer.h"

#include <poll.h>
#include <unistd.h>
#include <zstd.h>

#include "base/io/file.h"
#include "base/io/staged_file.h"
#include "base/number.h"
#include "capture/format/note.h"
#include "capture/format/record.h"
#include "capture/format/writer_features.h"

#define ELSEWHERE "Name another place with -o FILE, or stream the capture with -o -."

enum {
    /* The input of one compressed record: it fits even if it does not shrink. */
    SLICE_SIZE = 60 * 1024,
    SLICE_OVERHEAD = 512,
    ROUND_SIZE = 4 * SLICE_SIZE, /* the more names are packed together, the less each takes */

    /* Kept free under a size limit, for the last round and the mark of the end. */
    ENDING_SIZE = 128 + SLICE_OVERHEAD,
    CLOSING_SIZE = 1024, /* and for the facts that close a recording */

    /* In the pipe layout, an event's attribute and all its ids share one record. */
    MOST_PIPE_IDS = (RECORD_SIZE_LIMIT - sizeof(struct perf_event_header) - WRITTEN_ATTR_SIZE) / 8,

    COMPRESSION_LEVEL = 3,
};

struct capture_writer {
    struct staged_file file;
    struct file_header header;
    struct feature_set features;
    size_t trailer_size;
    ZSTD_CCtx *compressor; /* one stream runs through all compressed records; or NULL */

    struct buffer names;    /* the round's notes of modules and symbols, which go first */
    struct buffer pending;  /* its other records, whole */
    struct buffer withheld; /* from a stream, until the commit */
    bool withholds;
    uint64_t size;
    uint64_t max_size;
    bool is_full;
    bool is_closing;
    uint8_t compressed[RECORD_SIZE_LIMIT];
};

static int report_write_failure(const struct capture_writer *writer, int code, struct error *err)
{
    error_os(err, code, "write %s", writer->file.name);
    if (code == ENOSPC || code == EDQUOT || code == EFBIG)
        error_remedy(err, ELSEWHERE " A lower -F makes it smaller, and --max-size bounds it.");
    return -code;
}

static int write_bytes(struct capture_writer *writer, const uint8_t *bytes, size_t size,
                       struct error *err)
{
    int status = 0;

    if (writer->withholds)
        buffer_put(&writer->withheld, bytes, size);
    else
        status = file_write_all(writer->file.fd, bytes, size);
    if (status)
        return report_write_failure(writer, -status, err);
    writer->size += size;
    return 0;
}

static int write_slice(struct capture_writer *writer, const uint8_t *bytes, size_t size,
                       struct error *err)
{
    struct perf_event_header header = {.type = RECORD_COMPRESSED};
    ZSTD_inBuffer input = {bytes, size, 0};
    ZSTD_outBuffer output = {writer->compressed, sizeof(writer->compressed), sizeof(header)};
    size_t left = ZSTD_compressStream2(writer->compressor, &output, &input, ZSTD_e_flush);

    if (left)
        return error_set(err, ENOMEM, "cannot compress the capture: %s", ZSTD_getErrorName(left));

    /* No padding: readers would take it for part of the stream. */
    header.size = (uint16_t)output.pos;
    memcpy(writer->compressed, &header, sizeof(header));
    return write_bytes(writer, writer->compressed, output.pos, err);
}

/* Writes and empties `records`. No compressed slice spans the offset `cut`. */
static int write_records(struct capture_writer *writer, struct buffer *records, size_t cut,
                         struct error *err)
{
    int status = writer->compressor ? 0 : write_bytes(writer, records->bytes, records->size, err);

    for (size_t done = 0, size; writer->compressor && !status && done < records->size;
         done += size) {
        size = MIN((done < cut ? cut : records->size) - done, SLICE_SIZE);
        status = write_slice(writer, records->bytes + done, size, err);
    }
    records->size = 0;
    return status;
}

/* A FINISHED_ROUND record lets a reader release what it holds for sorting. */
static int write_round(struct capture_writer *writer, struct error *err)
{
    if (!writer->names.size && !writer->pending.size)
        return 0;

    AUTO_FREE_WITH(buffer_free) struct buffer packed = {0};
    size_t text_end = note_pack_names(&writer->names, &packed);

    writer->names.size = 0;
    record_finish(&writer->pending, record_begin(&writer->pending, RECORD_FINISHED_ROUND, 0));
    return write_records(writer, &packed, text_end, err)
               ?: write_records(writer, &writer->pending, 0, err);
}

static bool has_room(const struct capture_writer *writer, size_t more)
{
    uint64_t unwritten = writer->names.size + writer->pending.size + more;

    return !writer->max_size ||
           writer->size + unwritten + (unwritten / SLICE_SIZE + 1) * SLICE_OVERHEAD + ENDING_SIZE +
                   (writer->is_closing ? 0 : CLOSING_SIZE) + writer->trailer_size <=
               writer->max_size;
}

int capture_writer_put(struct capture_writer *writer, const void *records, size_t size,
                       struct error *err)
{
    if (writer->is_full)
        return WRITER_FULL;
    if (writer->pending.size + size + sizeof(struct perf_event_header) > ROUND_SIZE ||
        !has_room(writer, size)) {
        int status = write_round(writer, err);

        if (status)
            return status;
        writer->is_full = !has_room(writer, size);
        if (writer->is_full)
            return WRITER_FULL;
    }

    size_t names_size = note_names_size(records, size);

    buffer_put(&writer->names, records, names_size);
    buffer_put(&writer->pending, (const uint8_t *)records + names_size, size - names_size);
    return 0;
}

void capture_writer_begin_closing(struct capture_writer *writer)
{
    writer->is_closing = true;
    writer->is_full = false;
}

void capture_writer_list_module(struct capture_writer *writer, const struct module *module)
{
    struct buffer *list = &writer->features.sections[FEATURE_BUILD_ID];
    size_t old_size = list->size;

    if (writer->file.is_stream)
        return;
    feature_set_add_build_id(&writer->features, module);
    writer->trailer_size = feature_set_trailer_size(&writer->features);
    if (!has_room(writer, 0)) {
        list->size = old_size;
        writer->trailer_size = feature_set_trailer_size(&writer->features);
    }
}

static void encode_file_start(struct file_header *header, const struct capture *capture,
                              struct buffer *out)
{
    header->size = sizeof(*header);
    header->attr_size = WRITTEN_ATTR_SIZE + sizeof(struct file_section);
    header->attrs = (struct file_section){header->size, header->attr_size * capture->events.count};

    struct file_section ids = {header->attrs.offset + header->attrs.size, 0};

    buffer_extend(out, sizeof(*header));
    vec_each (event, &capture->events) {
        ids.size = (*event)->ids.count * sizeof(uint64_t);
        attr_encode(&(*event)->attr, out);
        buffer_put(out, &ids, sizeof(ids));
        ids.offset += ids.size;
    }
    vec_each (event, &capture->events)
        buffer_put(out, (*event)->ids.items, (*event)->ids.count * sizeof(uint64_t));
    header->data.offset = out->size;
    memcpy(out->bytes, header, sizeof(*header));
}

static void encode_pipe_start(struct file_header *header, const struct capture *capture,
                              struct buffer *out)
{
    header->size = CAPTURE_PIPE_HEADER_SIZE;
    buffer_put(out, header, CAPTURE_PIPE_HEADER_SIZE);
    vec_each (event, &capture->events) {
        size_t start = record_begin(out, RECORD_ATTR, 0);

        attr_encode(&(*event)->attr, out);
        buffer_put(out, (*event)->ids.items, (*event)->ids.count * sizeof(uint64_t));
        record_finish(out, start);
    }
}

static int write_start(struct capture_writer *writer, const struct capture *capture,
                       struct error *err)
{
    struct buffer *out = &writer->pending;

    if (writer->file.is_stream &&
        vec_any(event, &capture->events, (*event)->ids.count > MOST_PIPE_IDS)) {
        error_set(err, E2BIG, "an event has more than %d ids, too many for a stream",
                  MOST_PIPE_IDS);
        return error_remedy(err, "Name a regular file with -o FILE.");
    }
    memcpy(writer->header.magic, CAPTURE_MAGIC, sizeof(writer->header.magic));
    feature_set_describe(&writer->features, capture, writer->compressor ? SLICE_SIZE : 0);
    if (writer->file.is_stream) {
        encode_pipe_start(&writer->header, capture, out);
        feature_set_encode_records(&writer->features, capture, out);
    } else {
        encode_file_start(&writer->header, capture, out);
        writer->trailer_size = feature_set_trailer_size(&writer->features);
    }
    vec_each (fact, &capture->facts)
        note_encode_fact(fact, out);
    vec_each (event, &capture->events)
        note_encode_event(*event, out);
    if (!has_room(writer, 0))
        return error_usage(err, "a capture of at most %s has no room even for its description",
                           format_size(writer->max_size).text);

    int status = write_bytes(writer, out->bytes, out->size, err);

    out->size = 0;
    return status;
}

static ZSTD_CCtx *compressor_create(bool saves_memory)
{
    ZSTD_CCtx *compressor = memory_check(ZSTD_createCCtx());

    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    /* It looks for long matches first, and so beats ZSTD_fast on call chains in speed too. */
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_strategy, ZSTD_dfast);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_windowLog, saves_memory ? 19 : 21);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, saves_memory ? 15 : 17);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_chainLog, saves_memory ? 14 : 15);
    return compressor;
}

int capture_writer_open(const struct writer_options *options, const struct capture *capture,
                        struct capture_writer **opened, struct error *err)
{
    struct capture_writer *writer = memory_alloc(1, sizeof(*writer));
    int status = staged_file_open(&writer->file, options->path, OUTPUT_CAPTURE, err);

    if (status && !err->is_usage && !writer->file.is_stream)
        error_remedy(err, ELSEWHERE);
    writer->max_size = options->max_size;
    writer->withholds = options->awaits_commit && writer->file.is_stream;
    if (!status && !options->no_compress)
        writer->compressor = compressor_create(options->saves_memory);
    status = status ?: write_start(writer, capture, err);
    if (status)
        capture_writer_close(writer);
    *opened = status ? NULL : writer;
    return status;
}

void capture_writer_close(struct capture_writer *writer)
{
    if (!writer)
        return;
    staged_file_close(&writer->file);
    feature_set_free(&writer->features);
    ZSTD_freeCCtx(writer->compressor);
    buffer_free(&writer->names);
    buffer_free(&writer->pending);
    buffer_free(&writer->withheld);
    free(writer);
}

int capture_writer_commit(struct capture_writer *writer, struct error *err)
{
    int status = file_write_all(writer->file.fd, writer->withheld.bytes, writer->withheld.size);

    writer->withholds = false;
    buffer_free(&writer->withheld);
    return status ? report_write_failure(writer, -status, err)
                  : staged_file_commit(&writer->file, err);
}

int capture_writer_flush(struct capture_writer *writer, struct error *err)
{
    struct pollfd output = {.fd = writer->file.fd};

    /* An idle recording writes nothing, so it would not notice that a pipe's reader has gone. */
    if (writer->file.is_stream && poll(&output, 1, 0) > 0)
        return report_write_failure(writer, EPIPE, err);
    return write_round(writer, err);
}

int capture_writer_file(const struct capture_writer *writer)
{
    return writer->file.is_stream ? -1 : writer->file.fd;
}

uint64_t capture_writer_size(const struct capture_writer *writer)
{
    return writer->size;
}

/* The header points at the trailer only once that is on storage. */
static int write_trailer(struct capture_writer *writer, struct error *err)
{
    struct file_header *header = &writer->header;
    int fd = writer->file.fd;

    header->data.size = writer->size - header->data.offset;
    feature_set_encode_trailer(&writer->features, writer->size, header, &writer->pending);

    int status = write_bytes(writer, writer->pending.bytes, writer->pending.size, err);

    if (status)
        return status;
    if ((fdatasync(fd) != 0 && errno != EINVAL) || pwrite(fd, header, sizeof(*header), 0) < 0)
        return report_write_failure(writer, errno, err);
    return 0;
}

int capture_writer_finish(struct capture_writer *writer, struct error *err)
{
    int status = write_round(writer, err);

    note_encode_end(&writer->pending);
    status = status ?: write_records(writer, &writer->pending, 0, err);
    if (!status && !writer->file.is_stream)
        status = write_trailer(writer, err);
    return status ?: capture_writer_commit(writer, err);
}
