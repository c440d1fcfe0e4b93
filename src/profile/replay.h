/*
 * Plays a capture back, in time order, to a list of consumers. Every analysis is such a consumer,
 * so several can share one pass over the file:
 *
 *     replay_open, replay_attach for each consumer, replay_run, replay_close
 */
#pragma once

#include "capture/format/reader.h"
#include "capture/trace_format.h"
#include "profile/filter.h"
#include "profile/stacks.h"
#include "unwind/quality.h"

struct replay_options {
    const char *path; /* NULL for perf.data */
    struct symbol_sources sources;
    bool wants_lines;
    bool wants_inlines;
    bool wants_full_names;
    bool is_for_machines; /* as in struct stack_table */

    /*
     * These are kept only so that a suggested command can repeat them: the replay does not apply
     * them. Either may be NULL.
     */
    const struct filter_options *filter;
    const string_vec *source_maps;
};

enum {
    REPLAY_STOP = 1
};

struct replay_consumer {
    /*
     * Gets each record in `replay->record`. Returns 0, -errno, or REPLAY_STOP, which ends the pass
     * for all consumers at once.
     */
    int (*take)(void *context, struct error *err);

    /* Called at the end, also after REPLAY_STOP, unless something has failed. May be NULL. */
    int (*finish)(void *context, struct error *err);
    void *context;
};

/* It must not move while it is open. */
struct replay {
    const char *path;
    const struct replay_options *options;
    struct capture capture;
    struct capture_reader *reader;
    struct machine machine;
    struct symbolizer *symbolizer;
    struct unwinder *unwinder;
    struct stack_table stacks;
    struct trace_formats formats;
    struct map tail_calls;        /* the return address of each call that left by a tail call */
    struct stack_quality quality; /* counts only the stacks that were unwound */
    bool drops_callers;           /* replay_stack may keep only the leaf */

    /* The current record, already applied to `machine`, and the thread that it is about. */
    struct record record;
    struct thread *thread;

    VEC(struct replay_consumer) consumers;
};

/* Call replay_close even if this fails. */
int replay_open(struct replay *replay, const struct replay_options *options, struct error *err);
void replay_close(struct replay *replay);

/* Consumers get each record in the order in which they were attached. */
void replay_attach(struct replay *replay, struct replay_consumer consumer);

/*
 * Plays the records, then calls each consumer's `finish`. Call it only once. A probe that catches
 * the return from a tail call also fires for unrelated calls, and those samples are skipped. A
 * damaged or truncated end is not an error, so call replay_warn_if_cut afterwards.
 */
int replay_run(struct replay *replay, struct error *err);

/* Whether the current record's thread, CPU and time pass the filter. Its stack is not tested. */
bool replay_passes(const struct replay *replay, const struct filter *filter);

/* Unwinds the current sample. Each call counts in `quality`, so call it only once for a sample. */
struct call_stack replay_unwind(struct replay *replay);

/* Adds the current sample's stack to `stacks`, and returns its id. It may call replay_unwind. */
uint32_t replay_stack(struct replay *replay);

/* Optional, after replay_run: frees the unwinder, and the pages of files that it has read. */
void replay_end_unwinding(struct replay *replay);

static inline const struct capture_totals *replay_totals(const struct replay *replay)
{
    return capture_reader_totals(replay->reader);
}

/* When the first sample was taken, in nanoseconds since 1970; 0 if the capture does not say. */
uint64_t replay_wall_clock_start(const struct replay *replay);

/* Warns on standard error if the capture ended early. Call it after the last record. */
void replay_warn_if_cut(const struct replay *replay);
