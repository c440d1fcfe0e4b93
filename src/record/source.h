/*
 * Where a recording's records come from. A reader thread empties the kernel's ring buffers into a
 * queue. The caller's thread takes them from there in time order, tracks processes and mappings,
 * unwinds the samples, and hands each record to a sink:
 *
 *     source_open, source_start, child_release
 *     recording_loop_run, which calls source_wait and source_pump
 *     source_stop, source_close
 */
#pragma once

#include <poll.h>

#include "kernel/target.h"
#include "record/events/sampling_plan.h"
#include "record/memory_budget.h"
#include "record/sink.h"

struct source_options {
    const struct event_list *events; /* at least one, with the list's `topology` set */
    struct target *target;           /* a command must be forked already, and still held */
    struct sampling_options sampling;
    size_t ring_size;                     /* of a sample ring: 2^N bytes; 0 for automatic */
    char *const *command_line;            /* for the capture's facts; or NULL */
    const struct symbol_sources *symbols; /* or NULL */

    /* Puts off reading /proc/kallsyms until a sample needs it, so that sampling starts sooner. */
    bool defers_kernel_names;

    /* Delivers a batch every 400 ms instead of 240 ms: cheaper, when nothing is shown live. */
    bool batches_records;

    /*
     * Copies the symbols that samples hit into their modules. Set it if the sink looks up names
     * later, when the mapped files may have been closed.
     */
    bool keeps_names;

    /* Adds the event of record/waits/stack_dump.h, if the target is a TARGET_THREADS. */
    bool dumps_stacks;

    /* Called by source_open, to add the events of records that the caller makes. May be NULL. */
    void (*describe)(struct capture *capture);

    /* Set it to the child's `is_past_exec`: see child_pass_privileged_exec. */
    bool is_past_exec;
};

struct gap_totals {
    uint64_t count;
    uint64_t unseen_ns; /* an upper bound on the time that went unsampled */
};

struct source_totals {
    uint64_t samples;
    uint64_t lost;          /* samples, in the rings or for want of room in the queue */
    uint64_t lost_tracking; /* records of mappings, names, forks and exits */
    uint64_t shortened;     /* stack copies that were cut to make room in the queue */
    uint64_t throttles;     /* times that the kernel paused an event for sampling too fast */

    struct gap_totals cpu_returns; /* CPUs that came online, and were sampled late */
    struct error unsampled_cpu;    /* its `cause` is "" if every such CPU could be sampled */
    struct gap_totals regained;    /* processes given new events after a privileged exec */
    uint64_t escaped;              /* such processes that could not be given any */
    char escaped_name[16];         /* of one of them */

    /*
     * source_stop sets these three, from the events that are in a cluster's kernel group.
     * `crowded_event` names the one that spent the least time on a counter, if that was under 97%
     * of the time. Otherwise it is NULL.
     */
    const char *crowded_event;
    double counter_share;   /* of `crowded_event`, from 0 to 1 */
    bool has_unequal_turns; /* two shares in a cluster differ by over 3%, which spoils ratios */
};

/* It must not move while it is open. */
struct source {
    /* Each fallback that was taken is a FACT_REMARK. Add your own facts before opening a sink. */
    struct capture capture;
    struct machine machine; /* holds the threads that already ran, once the source is open */
    struct symbolizer *symbolizer;
    struct unwinder *unwinder;
    struct tracker *tracker;
    struct source_totals totals;
    struct memory_budget budget;
    bool is_short_of_memory; /* memory ran low, which ended the recording */
    uint64_t start_ns;       /* on CLOCK_MONOTONIC: when source_start finished */
    uint64_t complete_ns;    /* on CLOCK_MONOTONIC: all that happened before has been delivered */

    struct source_parts *parts; /* private */
};

/*
 * Opens the events and starts the reader thread. Before this, open the signals, start the child and
 * set any priority: the reader inherits that priority, and raises it. perch becomes the OOM
 * killer's first choice. Call source_close even if this fails.
 */
int source_open(struct source *source, const struct source_options *options, struct error *err);

void source_close(struct source *source);

/*
 * As source_open, but with no perf events or reader. The caller adds the capture's events and the
 * processes, and hands its records to the sink. Do not call source_start, source_stop or
 * source_hurry_fd. source_pump only closes unused files, checks memory and calls `tick`.
 */
int source_open_bare(struct source *source, const struct source_options *options,
                     struct error *err);

/* Starts sampling. A held command's events start at its exec. */
void source_start(struct source *source);

enum {
    SOURCE_WAIT_LIMIT = 2
};

/*
 * Waits until source_pump has work, one of `others` (at most SOURCE_WAIT_LIMIT) is ready, or
 * `longest_ns` has passed; it may return sooner. Sets the `revents` of `others`. A batch is due
 * every 240 ms (400 with `batches_records`), and sooner at the start or under load.
 */
void source_wait(const struct source *source, struct pollfd *others, size_t count,
                 uint64_t longest_ns);

/*
 * Delivers a batch if one is due, for about 50 ms at most, and does not wait. The sink may differ
 * from call to call. Returns 0, SINK_FULL, SINK_NO_MEMORY (also if memory runs low) or -errno.
 */
int source_pump(struct source *source, struct sink *sink, struct error *err);

/* An eventfd. Any thread may write to it, to make a batch due at once. */
int source_hurry_fd(const struct source *source);

/*
 * Ends sampling for good, and delivers the records that are still queued. It does not call the
 * sink's `tick`. Returns 0, a SINK_ value or -errno.
 */
int source_stop(struct source *source, struct sink *sink, struct error *err);

/* On the samples' clock: the time up to which records have been delivered, or 0. */
uint64_t source_last_time(const struct source *source);

/*
 * Prints each of the capture's remarks as a warning, and warns if kernel names are hidden. If the
 * user chose no events, it leaves out the remark that contains NO_PMU_CAUSE.
 */
void source_print_remarks(const struct source *source);
