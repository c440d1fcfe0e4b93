#include "feature/calls/board/calls_recording.h"
#include "feature/calls/calls_report.h"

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
    .run = calls_recording_run,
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
