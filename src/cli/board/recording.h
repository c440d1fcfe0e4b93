/* Runs one recording to a file, from options to summary, for `record` and the commands like it. */
#pragma once

#include "cli/board/sampling_options.h"
#include "cli/command.h"
#include "record/file_sink.h"
#include "record/loop.h"

struct recording_request {
    struct target_request target;     /* for target_options */
    struct sampling_request sampling; /* for the tables of sampling_options.h */

    struct writer_options output; /* a NULL path is perf.data */
    uint64_t duration_ns;         /* 0 for no limit */
    uint64_t realtime;            /* a SCHED_FIFO priority, or 0 */
    struct cpu_list recorder_cpus;
    bool is_quiet;
};

/* The option table that fills struct recording_request: -o, --duration, --max-size, -r... */
extern const struct option_spec recording_options[];

struct traced_recording {
    struct source *source; /* from source_open_bare */
    struct file_sink *file;
    const struct target *target;
    struct child *child; /* ptrace holds a TARGET_COMMAND at its exec */
};

/*
 * For a command that uses ptrace instead of perf events. All three functions are required. The
 * recording loop does not reap the child, so they must.
 */
struct tracing_ops {
    int (*begin)(void *context, const struct traced_recording *recording, struct error *err);

    /*
     * `step` runs on each turn of the loop, and `end` once if `begin` succeeded. Both return 0,
     * -errno, or a SINK_ value to end the recording.
     */
    int (*step)(void *context, struct recording_loop *loop, struct error *err);
    int (*end)(void *context, struct error *err);
};

/* For a command that turns samples into its own records. Set `open_sink` and `finish` at least. */
struct own_records {
    void (*describe)(struct capture *capture); /* adds the records' events */

    /*
     * On entry, `*sink` is the file's sink. Replace it with a sink that feeds that one. The
     * measured command has not started yet.
     */
    int (*open_sink)(void *context, struct source *source, struct sink **sink, struct error *err);

    /* Called after the last sample, unless something has failed. Returns as sink.take does. */
    int (*finish)(void *context, struct error *err);

    /* What the progress and the closing lines count in place of samples. */
    const char *noun;
    const uint64_t *count;
};

/* How a command, such as `sched record`, differs from `record`. Any field may be NULL. */
struct recording_style {
    const char *default_events; /* NULL means "cycles" */
    const char *reader;         /* the command to suggest next; NULL means "report" */
    bool dumps_stacks;          /* of the threads of -p and -t that are blocked at the start */
    void *context;

    /* Adds or changes events, after those of -e. The target is open; its command has not begun. */
    int (*add_events)(void *context, struct event_list *events, const struct target *target,
                      struct error *err);
    /* Adjusts each event before it is opened. */
    void (*tune)(void *context, struct planned_event *planned);
    void (*add_facts)(void *context, struct capture *capture);

    /*
     * Sees each record before the file does, and may add facts to the file. Do not set both this
     * and `own_records`.
     */
    int (*observe)(void *context, const struct source *source, const struct delivery *delivery,
                   struct file_sink *file, struct error *err);

    const struct own_records *own_records;
    const struct tracing_ops *tracing; /* if set, `add_facts` must add the capture's events too */
};

/*
 * The operands of `call` are the command to measure, if any. Returns -errno, or that command's exit
 * status. Returns 0 if perch ended the command at a limit, such as --duration. If the command
 * cannot be executed, prints why and returns a status above 0.
 */
int recording_run(const struct recording_request *request, const struct recording_style *style,
                  const struct invocation *call, struct error *err);
