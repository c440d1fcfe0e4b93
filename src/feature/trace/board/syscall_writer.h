/*
 * The sink that packs the samples of system calls into the log of feature/trace/syscall_log.h. It
 * keeps only the arguments that feature/trace/syscall_kind.h lists, and no bytes of a stack.
 */
#pragma once

#include "base/intern.h"
#include "capture/trace_format.h"
#include "feature/trace/board/link_poll.h"
#include "feature/trace/board/syscall_feed.h"
#include "feature/trace/board/watcher.h"
#include "record/source.h"

enum {
    LOG_PIECE_SIZE = 4 * 1024,  /* a piece of the log this large is passed on, as one sample */
    LOG_ENTRY_LIMIT = 8 * 1024, /* room for the entry that crosses that size */
};

/* Set the members from `fields` through `shown_threads`, and zero the rest. */
struct syscall_writer {
    struct sink sink; /* syscall_writer_open sets it */
    const struct syscall_fields *fields;
    const struct syscall_choice *choice;
    const struct target *target;
    struct watcher *watcher;
    struct syscall_feed *feed; /* NULL if the calls come as samples */
    struct map shown_threads;  /* the tids to show, or empty for all; the writer frees it */

    struct source *source;
    struct sink *next;
    int status; /* the first nonzero result of `next`, which then gets no more records */
    struct error error;
    uint64_t call_count, piece_calls; /* shown calls: those passed on; those still in `piece` */
    uint64_t gap_count, other_count;  /* gaps marked so far; non-sample records passed on */
    uint64_t marked_losses;           /* the feed's lost records, as reported so far */
    int32_t own_pid;
    bool has_begun, awaits_exec;

    struct map threads;
    struct map calls; /* by ABI and number */
    struct intern names;
    struct order sightings;
    struct link_poll poll;
    struct trace_formats formats;

    /* The piece of the log that is being filled, and the thread, CPU and time of its last entry. */
    struct writing_thread *thread;
    int32_t cpu;
    uint64_t time;
    size_t size;
    uint8_t piece[LOG_PIECE_SIZE + LOG_ENTRY_LIMIT];
};

/* Adds SYSCALL_LOG_EVENT, as the last event. */
void syscall_writer_describe(struct capture *capture);

/* The log, mappings, forks and the like go to `next`. Call it before the traced command's exec. */
void syscall_writer_open(struct syscall_writer *writer, struct source *source, struct sink *next);
void syscall_writer_close(struct syscall_writer *writer);

/* After source_stop: flushes the log, and adds the feed's losses to `source`. Returns `status`. */
int syscall_writer_finish(struct syscall_writer *writer, struct error *err);
