/* The source's private state, shared by source.c, source_open.c and source_gaps.c. */
#pragma once

#include "record/events/samplers.h"
#include "record/names.h"
#include "record/processes/process_scan.h"
#include "record/sink.h"

struct source;

enum {
    RECENT_EXIT_COUNT = 64
};

struct source_parts {
    struct target *target;
    struct symbol_sources symbols;
    bool has_default_events;
    plan_vec plan;
    struct ring_set rings;
    struct tracker tracker;
    struct drain *drain;
    struct samplers samplers;
    struct trace_formats formats;
    struct names *names; /* only with `keeps_names`; otherwise NULL */

    /* The target's thread ids. It is filled only if the samplers have `tracks_all_tasks`. */
    struct map followed;
    int32_t recent_exits[RECENT_EXIT_COUNT]; /* the threads that last left `followed` */
    size_t exit_count;                       /* in all: `recent_exits` wraps around */
    uint64_t dropped_count;                  /* processes whose events the kernel has taken away */

    uint64_t last_time;      /* of the newest record that was passed on */
    uint64_t last_stack_gap; /* a hash of the range last faulted in */
    uint64_t last_top_key;   /* the tid and address space last given a stack top */
    uint64_t delivered_losses;
    uint64_t checks_due_ns;
    bool has_unused_files;
};

/* Delivers all that has happened so far. `sink` is NULL while the source opens. */
int source_catch_up(struct source *source, struct sink *sink, struct error *err);

/*
 * Gives the sink, if any, a record that is already applied to the machine. Unwinds a sample first.
 * Drops other tasks' samples and switches when whole CPUs are sampled in place of the target.
 */
int source_pass_on(struct source *source, struct record *record, struct sink *sink,
                   struct error *err);

/* Whether the thread is in `followed` or `recent_exits`. */
bool source_follows(const struct source_parts *parts, int32_t tid);

/*
 * Call it for each exit record, before `followed` is updated. If the process has not ended, but has
 * lost its events in a privileged exec, this adds it to `dropped_count`.
 */
void source_note_exit(struct source *source, const struct record *exit);

/* These reopen the events that the kernel stopped, and synthesize the records that were missed. */
int source_follow_hotplug(struct source *source, struct sink *sink, struct error *err);
int source_follow_privileged(struct source *source, struct sink *sink, struct error *err);
