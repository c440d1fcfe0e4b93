/* `calls record` starts or attaches, saves the agents' figures as it goes, and detaches. */
#include "base/clock.h"
#include "cli/board/agent_recording.h"
#include "feature/calls/board/call_process.h"
#include "feature/calls/calls_report.h"
#include "record/agent/agent_recorder.h"

#define SHORTEST_PAUSE_NS (250 * NS_PER_MS)
#define LONGEST_PAUSE_NS (10 * NS_PER_S)
#define HEARTBEAT_NS (100 * NS_PER_MS)

enum {
    UPDATES_SO_FAR = 8, /* the pause between updates is this part of the time since the start */
};

struct calls_request {
    struct agent_recording recording;
    string_vec globs; /* -f; none chooses every function of the program, but no library's */
    bool is_timed;
};

struct settings {
    struct calls_request request;
    struct calls_report_settings report;
};

#define FIELD(name) offsetof(struct settings, request.name)

static const struct option_spec own_options[] = {
    {'p', "pid", OPTION_PIDS, FIELD(recording.request.target.processes), "PID|NAME",
     "attach to running processes, and leave them running"},
    {'f', "function", OPTION_STRINGS, FIELD(globs), "GLOB",
     "only these functions, of the program and its libraries; repeatable"},
    {0, "time", OPTION_FLAG, FIELD(is_timed), NULL, "also time each call"},
    {0},
};

static void add_facts(void *context, struct capture *capture)
{
    const struct call_recorder *recorder = context;
    AUTO_FREE struct buffer choice = {0};

    call_records_describe(capture, recorder->is_timed);
    vec_each (glob, recorder->globs)
        buffer_print(&choice, "%s%s", choice.size ? " " : "", *glob);
    if (choice.size)
        capture_add_fact(capture, FACT_CALLS_CHOICE, "%s", buffer_text(&choice));
}

static void leave(struct agent_recorder *recorder)
{
    struct error stuck = {0};
    bool is_frozen = agent_recorder_freeze(recorder, &stuck);

    if (!is_frozen)
        warning_print("the program keeps its patches, switched off, since %s", stuck.cause);
    agent_recorder_leave(recorder, is_frozen);
}

static int begin(void *context, const struct traced_recording *recording, struct error *err)
{
    struct agent_recorder *recorder = context;

    agent_writer_open(&recorder->writer, recording->source, recording->file);

    int status = agent_recorder_begin(recorder, recording->target, recording->child, err);

    if (status)
        leave(recorder);
    recorder->has_begun = !status;
    recorder->start_ns = clock_ns(CLOCK_MONOTONIC);
    ((struct call_recorder *)context)->update_due_ns = recorder->start_ns + SHORTEST_PAUSE_NS;
    return status;
}

static int step(void *context, struct recording_loop *loop, struct error *err)
{
    struct call_recorder *calls = context;
    struct agent_recorder *recorder = &calls->base;
    bool has_more_stops = tracer_poll(&recorder->tracer);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    if (now >= calls->heartbeat_due_ns) {
        vec_each (each, &recorder->processes) {
            struct call_process *process = (struct call_process *)*each;

            call_process_write(process, CALL_TABLE(process, counters.silence), &(uint32_t){0},
                               sizeof(uint32_t));
            if (now >= calls->update_due_ns)
                call_process_flush(process);
        }
        if (now >= calls->update_due_ns)
            calls->update_due_ns =
                now + MIN(MAX((now - recorder->start_ns) / UPDATES_SO_FAR, SHORTEST_PAUSE_NS),
                          LONGEST_PAUSE_NS);
        calls->heartbeat_due_ns = now + HEARTBEAT_NS;
    }
    loop->step_due_ns = has_more_stops ? now : calls->heartbeat_due_ns;
    agent_recorder_check_end(recorder, loop);
    return agent_recorder_status(recorder, err);
}

static int end(void *context, struct error *err)
{
    struct call_recorder *recorder = context;

    leave(&recorder->base);
    for (size_t i = 0; recorder->has_function && i < recorder->globs->count; i++) {
        if (!recorder->matched[i])
            agent_writer_remark(&recorder->base.writer, "No function matches %s.",
                                recorder->globs->items[i]);
    }
    return agent_recorder_status(&recorder->base, err);
}

static int record(const void *context, struct error *err)
{
    static const struct tracing_ops tracing_ops = {begin, step, end};
    const struct invocation *call = context;
    struct calls_request *request = call->settings;
    AUTO_FREE bool *matched = memory_alloc(request->globs.count + 1, sizeof(*matched));
    struct call_recorder recorder = {.base = {.client = &call_client,
                                              .settings.check = request->is_timed ? CHECK_TIMES : 0,
                                              .writer.remark_key = FACT_CALLS_GAP},
                                     .globs = &request->globs,
                                     .matched = matched,
                                     .is_timed = request->is_timed};
    struct recording_style style = {.reader = "calls report",
                                    .context = &recorder,
                                    .add_facts = add_facts,
                                    .tracing = &tracing_ops};
    int status = recording_run(&request->recording.request, &style, call, err);

    if (status >= 0 && recorder.base.has_begun && !recorder.has_function) {
        status = error_set(err, ENOENT, "no function %s",
                           request->globs.count ? "matches -f" : "was found");
        error_remedy(err, "A function that is inlined has no calls. A stripped program has no "
                          "names: bring them with `perch-host remote --symbols DIR`.");
    }
    request->recording.is_written = recorder.base.has_begun && status >= 0;
    agent_recorder_free(&recorder.base);
    map_free(&recorder.listed);
    return status;
}

static int run_record(const struct invocation *call, struct error *err)
{
    return agent_recording_run(call, false, record, err);
}

const struct command command_calls_record = {
    .name = "calls record",
    .topic = TOPIC_MEASURE,
    .summary = "count every call of every function, with its caller",
    .operands = "[--] [COMMAND...]",
    .description = "Patches the functions of a command and its children, for `calls report`.\n"
                   "The program needs no rebuild, and the kernel no perf events or uprobes.\n"
                   "\n"
                   "With -p, the command only sets how long to record.",
    .examples = "perch calls record ./app\n"
                "perch calls record --time -f 'parse_*' -f malloc ./app\n"
                "perch calls record --time -p $(pidof app) --duration 10",
    .runs_command = true,
    .options =
        (const struct option_group[]){{own_options, 0}, {recording_options, FIELD(recording)}, {0}},
    .settings_size = sizeof(struct calls_request),
    .run = run_record,
};

static int run(const struct invocation *call, struct error *err)
{
    return agent_recording_and_report(call, &command_calls_record, &command_calls_report,
                                      &((struct settings *)call->settings)->report.input, err);
}

const struct command command_calls = {
    .name = "calls",
    .topic = TOPIC_MEASURE,
    .summary = "show how often each function runs, who calls it and how long it takes",
    .operands = "[--] [COMMAND...]",
    .description =
        "Runs `calls record` and then `calls report`. The capture is kept, for diff and\n"
        "the exports on the workstation.",
    .examples = "perch calls ./app\n"
                "perch calls --time -f 'handle_*' -p $(pidof app) --duration 10",
    .runs_command = true,
    .options =
        (const struct option_group[]){{own_options, 0},
                                      {recording_options, FIELD(recording)},
                                      {calls_layout_options, offsetof(struct settings, report)},
                                      {input_name_options, offsetof(struct settings, report.input)},
                                      {0}},
    .defaults = &(const struct settings){.report = CALLS_REPORT_DEFAULTS},
    .settings_size = sizeof(struct settings),
    .run = run,
};
