/* Reads perf.data, by any recorder, in either layout, as kernel records in time order. */
#pragma once

#include "capture/format/record.h"

struct capture_reader;

/* `lost`, `is_compressed` and `is_truncated` are valid once capture_reader_next has returned 0. */
struct capture_totals {
    uint64_t file_size; /* 0 for a pipe */
    uint64_t samples;
    uint64_t lost;       /* records that the recorder lost, and samples of unknown events */
    uint64_t first_time; /* of the samples, in ns on their clock; 0 if they have none */
    uint64_t last_time;
    bool is_pipe_layout;
    bool is_compressed;
    bool is_truncated; /* the file ends early or is damaged; all before that was read */
    char damage[200];  /* why reading stopped, if the rest was damaged and not just missing */
};

/*
 * Sets *reader, to NULL on failure. "-" is standard input. Pass `capture` zeroed, and free it even
 * on failure. It has its events and first facts on return, and gains the rest as records are read.
 */
int capture_reader_open(const char *path, struct capture *capture, struct capture_reader **reader,
                        struct error *err);

/*
 * Returns 1 with a record that is good until the next call, 0 at the end, or -errno. Damage gives
 * 0, not an error: check `is_truncated`. A sample that holds a group's counts is returned once for
 * each counter that rose, with that counter's event, and with the rise as its period.
 */
int capture_reader_next(struct capture_reader *reader, struct record *record, struct error *err);

const struct capture_totals *capture_reader_totals(const struct capture_reader *reader);

/* Harmless on NULL. */
void capture_reader_close(struct capture_reader *reader);

/* Whether the bytes start as a capture does. */
bool capture_has_magic(const void *bytes, size_t size);

/* Whether `path` is a regular file that starts with the magic of a capture. */
bool capture_is_at(const char *path);
