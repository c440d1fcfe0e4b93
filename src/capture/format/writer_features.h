/* Writes perf's feature sections, which other tools read in place of perch's notes. */
#pragma once

#include "capture/capture.h"

enum {
    FEATURES_WRITTEN = FEATURE_CLOCK_DATA + 1,

    /* The size of perf_event_attr in Linux 5.13: perf 6.1 refuses a larger one. */
    WRITTEN_ATTR_SIZE = 128,
};

/* By feature type. An empty section is left out. */
struct feature_set {
    struct buffer sections[FEATURES_WRITTEN];
};

/*
 * Fills all sections of a zeroed `set` but the build-ids. `capture` must have an event.
 * `inflated_limit` is the most that one compressed record inflates to, or 0 without compression.
 */
void feature_set_describe(struct feature_set *set, const struct capture *capture,
                          uint32_t inflated_limit);

void feature_set_add_build_id(struct feature_set *set, const struct module *module);

/* The number of bytes that feature_set_encode_trailer would append. */
size_t feature_set_trailer_size(const struct feature_set *set);

/*
 * File layout: appends the table of sections and then the sections, and sets their feature bits in
 * `header`. `offset` is the file offset at which they will be written, just after the data.
 */
void feature_set_encode_trailer(const struct feature_set *set, uint64_t offset,
                                struct file_header *header, struct buffer *out);

/*
 * Pipe layout: appends the sections as records, which follow the attributes. Leaves out build-ids
 * and any RECORD_FEATURE that would be too large. Adds a record with each event's name.
 */
void feature_set_encode_records(const struct feature_set *set, const struct capture *capture,
                                struct buffer *out);

void feature_set_free(struct feature_set *set);

/* Appends WRITTEN_ATTR_SIZE bytes. */
void attr_encode(const struct perf_event_attr *attr, struct buffer *out);
