#include "cli/board/recording.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "cli/board/recording_summary.h"
#include "kernel/sysfs.h"
#include "record/priority.h"
#include "record/waits/stack_dump.h"

#define FIELD(name) offsetof(struct recording_request, name)

const struct option_spec recording_options[] = {
    {'o', "output", OPTION_STRING, FIELD(output.path), "FILE",
     "write here, or to standard output with - (default perf.data)"},
    {0, "duration", OPTION_DURATION, FIELD(duration_ns), "TIME", "stop after this long"},
    {0, "max-size", OPTION_SIZE, FIELD(output.max_size), "SIZE",
     "stop before the capture grows past this"},
    {0, "no-compress", OPTION_FLAG, FIELD(output.no_compress), NULL,
     "do not compress, for readers that lack zstd"},
    {'z', "compress", OPTION_IGNORED, 0, NULL, "compress: the default"},
    {'r', "realtime", OPTION_U64, FIELD(realtime), "PRIO",
     "run the recorder at this SCHED_FIFO priority"},
    {0, "recorder-cpus", OPTION_CPUS, FIELD(recorder_cpus), "CPUS",
     "run the recorder on these CPUs"},
    {'q', "quiet", OPTION_FLAG, FIELD(is_quiet), NULL, "print only errors"},
    {0},
};

struct recording {
    struct sink observer; /* calls `style->observe`. It is first, to be cast to the recording */
    const struct recording_request *request;
    const struct recording_style *style;
    struct writer_options output;

    struct signals signals;
    struct topology topology;
    struct event_list events;
    struct target target;
    struct child child;
    struct source source;
    struct file_sink *file;
    struct sink *sink; /* the file's, or one before it */
    struct stack_dump dump;

    struct recording_summary summary;
    uint64_t start_ns;
    bool has_command_ended; /* by itself */
};

/* Returns 0, -errno, or the exit status of a command that could not be run. */
static int start_command(struct recording *recording, const struct invocation *call,
                         struct error *err)
{
    struct child_options options = {.output_to_stderr = strcmp(recording->output.path, "-") == 0,
                                    .survives_perch = true};

    if (!call->operand_count)
        return 0;

    int status = child_start(&recording->child, call->operands, &recording->signals, &options, err);

    if (status)
        return status;
    target_set_command(&recording->target, recording->child.pid, call->operands[0]);
    if (recording->target.kind != TARGET_COMMAND || recording->style->tracing ||
        !child_pass_privileged_exec(&recording->child, err))
        return 0;
    error_print(err);
    return recording->child.exit_status;
}

static int choose_events(struct recording *recording, struct error *err)
{
    const struct sampling_request *request = &recording->request->sampling;
    const struct recording_style *style = recording->style;
    const char *default_events = style->default_events ?: "cycles";
    struct event_list *events = &recording->events;
    int status = topology_read(&recording->topology, sysfs_root(), request->board, err);

    events->topology = &recording->topology;
    if (!status && !style->tracing)
        status = sampling_request_events(request, default_events, events, err);
    if (!status && style->add_events)
        status = style->add_events(style->context, events, &recording->target, err);
    return status;
}

static int take_observed(struct sink *sink, const struct delivery *delivery, struct error *err)
{
    const struct recording *recording = (struct recording *)sink;
    struct sink *file = file_sink_as_sink(recording->file);

    return recording->style->observe(recording->style->context, &recording->source, delivery,
                                     recording->file, err)
               ?: file->take(file, delivery, err);
}

static int tick_observed(struct sink *sink, struct error *err)
{
    struct sink *file = file_sink_as_sink(((struct recording *)sink)->file);

    return file->tick(file, err);
}

static int open_recording(struct recording *recording, const struct invocation *call,
                          struct error *err)
{
    const struct recording_request *request = recording->request;
    const struct recording_style *style = recording->style;
    struct source *source = &recording->source;
    struct source_options options = {
        .events = &recording->events,
        .target = &recording->target,
        .sampling = {.tune = style->tune, .tune_context = style->context},
        .command_line = call->command_line,
        .batches_records = !style->observe && !style->own_records,
        .defers_kernel_names = style->own_records,
        .describe = style->own_records ? style->own_records->describe : NULL,
        .dumps_stacks = style->dumps_stacks,
    };
    int status;

    if ((status = sampling_request_parse(&request->sampling, &options, err)) ||
        (status = target_open(&recording->target, &request->target, call->operand_count, err)) ||
        (status = signals_open(&recording->signals, err)) ||
        (status = start_command(recording, call, err)) ||
        (status = priority_apply(request->realtime, &request->recorder_cpus, err)) ||
        (status = choose_events(recording, err)))
        return status;
    options.is_past_exec = recording->child.is_past_exec;
    if ((status = (style->tracing ? source_open_bare : source_open)(source, &options, err)))
        return status;
    if (style->add_facts)
        style->add_facts(style->context, &source->capture);
    if ((status =
             file_sink_open(&recording->output, source, &source->machine, &recording->file, err)))
        return status;
    recording->observer = (struct sink){take_observed, tick_observed};
    recording->sink = style->observe ? &recording->observer : file_sink_as_sink(recording->file);
    if (!style->own_records)
        return 0;
    return style->own_records->open_sink(style->context, source, &recording->sink, err);
}

static void close_recording(struct recording *recording)
{
    stack_dump_free(&recording->dump);
    file_sink_close(recording->file);
    source_close(&recording->source);
    child_close(&recording->child);
    target_close(&recording->target);
    event_list_free(&recording->events);
    topology_free(&recording->topology);
    signals_close(&recording->signals);
}

/* Without use_clockid, samples are timed by a kernel clock that perch cannot read. */
static int note_start(struct recording *recording, uint64_t time, struct error *err)
{
    if (!recording->source.capture.events.items[0]->attr.use_clockid)
        return 0;
    return file_sink_add_fact(recording->file, FACT_START_NS, format_short("%" PRIu64, time).text,
                              err);
}

static int step(struct recording_loop *loop, struct error *err)
{
    struct recording *recording = loop->context;
    const struct recording_style *style = recording->style;

    recording->summary.elapsed_ns = clock_ns(CLOCK_MONOTONIC) - recording->start_ns;
    if (!recording->request->is_quiet)
        recording_summary_show_progress(&recording->summary);
    return style->tracing ? style->tracing->step(style->context, loop, err) : 0;
}

static int sample_until_done(struct recording *recording, struct error *err)
{
    struct recording_summary *summary = &recording->summary;
    const struct tracing_ops *tracing = recording->style->tracing;
    uint64_t start = recording->start_ns, duration = recording->request->duration_ns;
    struct recording_loop loop = {.source = &recording->source,
                                  .sink = recording->sink,
                                  .signals = &recording->signals,
                                  .target = &recording->target,
                                  .child = tracing ? NULL : &recording->child,
                                  .end_ns = duration ? start + duration : 0,
                                  .step = step,
                                  .context = recording};
    int status = recording_loop_run(&loop, err);

    recording->has_command_ended = loop.end == LOOP_END_COMMAND;
    summary->elapsed_ns = clock_ns(CLOCK_MONOTONIC) - start;
    recording_summary_hide_progress(summary);

    int last_status = tracing ? tracing->end(recording->style->context, err) : 0;

    if (status < 0)
        return status;
    if (tracing)
        recording->source.complete_ns = clock_ns(CLOCK_MONOTONIC);
    else
        last_status = source_stop(&recording->source, recording->sink, err);
    if (last_status >= 0 && recording->style->own_records)
        last_status =
            recording->style->own_records->finish(recording->style->context, err) ?: last_status;

    summary->ending = status ?: MAX(last_status, 0);
    return MIN(last_status, 0);
}

/* A command that perch ends for its own reasons has not failed. */
static int end_command(struct recording *recording)
{
    bool has_own_status = recording->has_command_ended || recording->signals.stop_signal;

    child_stop(&recording->child, &recording->signals);
    return has_own_status ? recording->child.exit_status : 0;
}

/* Ends a recording that ran short of memory. The command gets that memory, and runs on. */
static int give_way(struct recording *recording)
{
    struct child *child = &recording->child;
    uint64_t duration = recording->request->duration_ns;
    uint64_t deadline = duration ? recording->start_ns + duration : UINT64_MAX;

    if (recording->request->is_quiet)
        warning_print("the recording stopped early, to leave the program its memory");
    else
        recording_summary_print(&recording->summary);
    file_sink_close(recording->file);
    recording->file = NULL;
    source_close(&recording->source);
    while (child->is_running) {
        uint64_t now = clock_ns(CLOCK_MONOTONIC);

        recording->has_command_ended = child_has_ended(child);
        if (recording->has_command_ended || now >= deadline || recording->signals.stop_signal)
            break;
        signals_wait(&recording->signals, MIN(deadline - now, NS_PER_S));
    }
    return end_command(recording);
}

/* An older capture stays until the target is known to be traceable. */
static int begin_file(struct recording *recording, struct error *err)
{
    const struct recording_style *style = recording->style;
    struct traced_recording traced = {&recording->source, recording->file, &recording->target,
                                      &recording->child};

    if (!style->tracing)
        return file_sink_commit(recording->file, err);

    int status = style->tracing->begin(style->context, &traced, err);

    /* Attaching takes a while on a busy board, and is no part of --duration. */
    recording->start_ns = clock_ns(CLOCK_MONOTONIC);
    if (!status && (status = file_sink_commit(recording->file, err)))
        style->tracing->end(style->context, &(struct error){0});
    return status;
}

static int record(struct recording *recording, struct error *err)
{
    struct recording_summary *summary = &recording->summary;
    const struct tracing_ops *tracing = recording->style->tracing;
    bool is_quiet = recording->request->is_quiet;

    *summary = (struct recording_summary){.source = &recording->source,
                                          .file = recording->file,
                                          .path = recording->output.path,
                                          .reader = recording->style->reader ?: "report"};
    if (recording->style->own_records) {
        summary->noun = recording->style->own_records->noun;
        summary->count = recording->style->own_records->count;
    }
    if (!is_quiet)
        source_print_remarks(&recording->source);

    /* Dump before the events are on, so that they miss its stops. It needs our clock. */
    recording->dump = (struct stack_dump){.source = &recording->source, .scope = DUMP_BLOCKED};
    if (recording->style->dumps_stacks &&
        recording->source.capture.events.items[0]->attr.use_clockid)
        stack_dump_take(&recording->dump, &recording->target);
    recording->start_ns = clock_ns(CLOCK_MONOTONIC);
    if (!tracing)
        source_start(&recording->source);

    uint64_t all_on_ns = clock_ns(CLOCK_MONOTONIC);

    bool is_traced = tracing && recording->target.kind == TARGET_COMMAND;

    if (recording->child.is_held &&
        (is_traced ? child_release_traced : child_release)(&recording->child, err) != 0) {
        error_print(err);
        return recording->child.exit_status;
    }

    int status = note_start(recording, all_on_ns, err);

    status = status ?: begin_file(recording, err);
    status = status ?: MIN(stack_dump_write(&recording->dump, recording->file, all_on_ns, err), 0);
    status = status ?: sample_until_done(recording, err);
    status = status
                 ?: file_sink_finish(
                        recording->file,
                        recording->has_command_ended ? recording->child.exit_status : -1, err);
    if (!status && summary->ending == SINK_NO_MEMORY)
        return give_way(recording);

    int exit_status = end_command(recording);

    if (!status && !is_quiet)
        recording_summary_print(summary);
    else if (status && !tracing)
        recording_summary_print_cut(summary);
    return status ?: exit_status;
}

int recording_run(const struct recording_request *request, const struct recording_style *style,
                  const struct invocation *call, struct error *err)
{
    struct recording recording = {.request = request, .style = style, .output = request->output};

    if (!recording.output.path)
        recording.output.path = CAPTURE_DEFAULT_PATH;
    recording.output.awaits_commit = true;

    int status = open_recording(&recording, call, err) ?: record(&recording, err);

    close_recording(&recording);
    return status;
}
