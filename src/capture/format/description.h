/* Reads the records that a recorder adds to the kernel's: attributes, features, notes and so on. */
#pragma once

#include "capture/format/note.h"
#include "capture/format/stream.h"

/* Set `notes.capture` and zero the rest. */
struct description_reader {
    struct note_reader notes;
    uint64_t carried_size; /* bytes so far, against LIMIT_CARRIED_SIZE */
    struct buffer joined;  /* for android_read_record */
};

/*
 * Reads the record into the capture, and ignores an unknown type. Tracing data and AUX data follow
 * their record, outside its size: this consumes them from `stream` too.
 */
int description_read(struct description_reader *reader, const struct perf_event_header *record,
                     struct stream *stream, struct error *err);

void description_reader_free(struct description_reader *reader);
