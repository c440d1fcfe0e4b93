/*
 * Notes: perch's own additions to perf.data, in records that other tools skip. Each comes before
 * its first use, so a capture that ends early still has those it needs. Each encoder appends one or
 * more whole records.
 */
#pragma once

#include "capture/capture.h"

/* Raise it only for a change that older readers would misread: they skip unknown kinds. */
enum {
    NOTE_VERSION = 1
};

void note_encode_fact(const struct fact *fact, struct buffer *out);

/* Encodes the event's names and tracepoint format. */
void note_encode_event(const struct capture_event *event, struct buffer *out);

/* Encodes the module's identity, code hash and image. Must come before the module's symbols. */
void note_encode_module(const struct module *module, struct buffer *out);

/* `symbol->start` is an offset in the module. */
void note_encode_symbol(const struct module *module, const struct carried_symbol *symbol,
                        struct buffer *out);

/* How many bytes at the start of `records` (aligned to 8) are notes of modules and symbols. */
size_t note_names_size(const void *records, size_t size);

/*
 * `notes` must hold only notes of modules and symbols. This appends them to `out`: the modules
 * first, then the symbols, sorted and packed. Returns the offset in `out` at which the last name
 * ends, or 0 if there are no symbols. Names and the numbers after them compress better apart.
 */
size_t note_pack_names(const struct buffer *notes, struct buffer *out);

/* States that the capture is complete up to `time`, in ns on the samples' clock. */
void note_encode_progress(uint64_t time, struct buffer *out);

/* The last record of a capture that was finished cleanly. */
void note_encode_end(struct buffer *out);

/* Set `capture` and zero the rest. */
struct note_reader {
    struct capture *capture;
    struct map modules; /* by the writer's id */
    struct buffer pieces;
    uint64_t complete_time; /* from the last progress note, or 0 */
    bool has_ended;         /* the end note was read */
};

/* Whether the record is a note: it has type RECORD_NOTE, and is not perf's from before 2013. */
bool note_is_ours(const struct perf_event_header *record);

/*
 * Reads a record that passes note_is_ours into the capture. The first note drops all earlier facts.
 * Fails with -EBADMSG for damage, and with -ENOTSUP for a later NOTE_VERSION.
 */
int note_reader_take(struct note_reader *reader, const struct perf_event_header *record,
                     struct error *err);
void note_reader_free(struct note_reader *reader);
