/* Reads the parts of perf.data around the records: header, attributes and feature sections. */
#pragma once

#include "capture/capture.h"
#include "capture/format/stream.h"

struct header_summary {
    bool is_pipe_layout;
    bool is_unfinished;  /* the recorder never completed the header, or the features are cut off */
    bool lacks_features; /* the file layout came through a pipe, so the features are unread */
};

/*
 * Leaves `stream` at the first record. `file_size` is 0 for a pipe. Fills `capture`, except in the
 * pipe layout, where the events and features come later as records.
 */
int header_read(struct stream *stream, uint64_t file_size, struct capture *capture,
                struct header_summary *summary, struct error *err);

/* Adds an event and its 64-bit ids. Both sizes are in bytes. Fails only past a LIMIT_*. */
int header_add_event(struct capture *capture, const void *attr, size_t size, const void *ids,
                     size_t ids_size, struct error *err);
