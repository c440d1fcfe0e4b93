/* Reads the data section as whole records in file order, decompressing where needed. */
#pragma once

#include <zstd.h>

#include "base/buffer.h"
#include "base/error.h"
#include "capture/format/format.h"

/* Bytes that have been produced and not yet consumed. */
struct stream_window {
    uint8_t *bytes;
    size_t start;
    size_t end;
};

/* The memory of the raw window. If a full block is still held, reading goes on in a new one. */
struct stream_block {
    size_t holders;
    uint64_t bytes[];
};

struct stream {
    int fd;
    uint64_t position; /* in the file, of the next byte to be consumed */
    uint64_t end;      /* where the records stop; UINT64_MAX for the end of the file */
    bool is_cut;       /* the file ended before `end`, or inside a record */

    struct stream_window raw;
    struct stream_window inflated;
    uint64_t *aligned;
    struct stream_block *block, *spare;
    size_t held_size; /* bytes of the earlier blocks that are still held */

    ZSTD_DStream *inflater;
    ZSTD_inBuffer compressed;
    bool is_inflating;
    uint64_t record_inflated_size;
    uint64_t total_inflated_size;
};

/* Reads from the current position of `fd`, which counts as 0. The caller still owns `fd`. */
void stream_init(struct stream *stream, int fd);
void stream_deinit(struct stream *stream);

/*
 * Returns 1 with a record that is aligned to 8 and good until the next call, 0 at the end, -EBADMSG
 * for damage, -E2BIG past a limit, or another -errno.
 */
int stream_next(struct stream *stream, const struct perf_event_header **record, struct error *err);

/*
 * Keeps the record that stream_next last gave in place. Pass the result to stream_release, before
 * stream_deinit. NULL for a small, unaligned or decompressed record: the caller must copy it.
 */
struct stream_block *stream_hold(struct stream *stream, const struct perf_event_header *record);
void stream_release(struct stream *stream, struct stream_block *block);

/*
 * Consumes `size` bytes that are not records, appending them to `out` unless it is NULL. Returns 1,
 * 0 if the file ends first, or -errno.
 */
int stream_take(struct stream *stream, uint64_t size, struct buffer *out, struct error *err);
