/* Writes perf.data as it goes, so that all that was flushed stays readable if perch is killed. */
#pragma once

#include "capture/capture.h"

struct writer_options {
    const char *path; /* "-" is standard output. Streams, such as FIFOs, get the pipe layout. */
    bool no_compress;
    bool saves_memory;  /* compress with a window of 512 KiB, and not 2 MiB */
    bool awaits_commit; /* a stream gets no bytes before the commit */
    uint64_t max_size;  /* in bytes, of the finished file; 0 for no limit */
};

struct capture_writer;

/* Once records do not fit `max_size`, each put returns this until capture_writer_begin_closing. */
enum {
    WRITER_FULL = 1
};

/*
 * Sets *opened, to NULL on failure. Writes the facts and events (at least one) that `capture` has
 * now; put later facts as notes. A file has mode 0600, and a temporary name until the commit.
 */
int capture_writer_open(const struct writer_options *options, const struct capture *capture,
                        struct capture_writer **opened, struct error *err);

/* Gives the file its name. An older capture becomes NAME.old. Harmless the second time. */
int capture_writer_commit(struct capture_writer *writer, struct error *err);

/*
 * Appends whole records, which the caller must put in time order. Returns 0, -errno, or WRITER_FULL
 * if they do not all fit `max_size`: then none of them is appended.
 */
int capture_writer_put(struct capture_writer *writer, const void *records, size_t size,
                       struct error *err);

/* Lets later records use the 1 KiB that a size limit keeps for the closing facts. */
void capture_writer_begin_closing(struct capture_writer *writer);

/*
 * Adds the module to the build-id section, which perf reads. Call it once for each module. It does
 * nothing for a stream, or if the entry would take the file past `max_size`.
 */
void capture_writer_list_module(struct capture_writer *writer, const struct module *module);

/* Writes out all buffered records, without a sync. -EPIPE if a pipe's reader has gone. */
int capture_writer_flush(struct capture_writer *writer, struct error *err);

/* The file's descriptor, for fdatasync; -1 for a stream. */
int capture_writer_file(const struct capture_writer *writer);

/* Bytes written so far, after compression, and without the records that await a flush. */
uint64_t capture_writer_size(const struct capture_writer *writer);

/* Writes the end note and a file's feature sections, and commits. Works after WRITER_FULL too. */
int capture_writer_finish(struct capture_writer *writer, struct error *err);

/* Frees the writer without a flush, and removes a file never committed. Harmless on NULL. */
void capture_writer_close(struct capture_writer *writer);
