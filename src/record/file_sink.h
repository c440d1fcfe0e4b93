/* The sink that writes a capture, and adds the modules and symbols that its samples hit. */
#pragma once

#include "capture/format/writer.h"
#include "record/source.h"

struct file_sink;

/*
 * Begins a capture with the source's facts and events, and the threads and mappings of `machine`.
 * Pass the source's own machine, unless older records will be written: then pass an older machine
 * that shares its modules. Several sinks may be open at once. Sets *opened, to NULL on failure.
 */
int file_sink_open(const struct writer_options *options, struct source *source,
                   const struct machine *machine, struct file_sink **opened, struct error *err);

/* Removes the file unless it was committed or finished. Harmless on NULL. */
void file_sink_close(struct file_sink *file);

/*
 * The sink's `tick` flushes to storage if the last flush is half a second old. The sink returns
 * SINK_FULL at the size limit. If there is no such limit and the file is on a file system in RAM,
 * it returns SINK_NO_MEMORY once the file outgrows the memory budget.
 */
struct sink *file_sink_as_sink(struct file_sink *file);

/* Gives the file its name; an older capture becomes NAME.old. Call it once recording has begun. */
int file_sink_commit(struct file_sink *file, struct error *err);

/* Adds a fact that was not known at the start. At the size limit, drops it and returns 0. */
int file_sink_add_fact(struct file_sink *file, const char *key, const char *value,
                       struct error *err);

/* Writes the buffered records now, and starts a sync without waiting. Returns as `tick` does. */
int file_sink_flush(struct file_sink *file, struct error *err);

/*
 * Stores the stop time and any problems, ends the capture and commits it. Call it after source_stop
 * and before file_sink_close. Pass the command's `exit_status` if it ended by itself, else -1.
 */
int file_sink_finish(struct file_sink *file, int exit_status, struct error *err);

/* What this file holds so far. */
struct file_totals {
    uint64_t size; /* in bytes */
    uint64_t samples;
    uint64_t lost;           /* samples */
    uint64_t dumped_threads; /* the samples of a stack dump, which are not among `samples` */
    uint64_t kept_stacks;    /* samples with a residual stack */
    const struct stack_quality *quality; /* points into the sink */
    bool is_full;                        /* it takes no more records */
};

struct file_totals file_sink_totals(const struct file_sink *file);
