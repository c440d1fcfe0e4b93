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
    /* The shown calls that have been passed on to `next`, and those that are still in `piece`. */
    uint64_t call_count, piece_calls;
    uint64_t gap_count, other_count; /* gaps marked so far; non-sample records passed on */
    uint64_t marked_losses;          /* the feed's lost records, as reported so far */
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

/*
 * The writer passes its log to `next`, along with other records such as mappings and forks. Open it
 * before the traced command's exec.
 */
void syscall_writer_open(struct syscall_writer *writer, struct source *source, struct sink *next);
void syscall_writer_close(struct syscall_writer *writer);

/*
 * Call it after source_stop. Flushes the log, and adds the feed's lost records to the totals of
 * `source`. Returns `writer->status`.
 */
int syscall_writer_finish(struct syscall_writer *writer, struct error *err);
