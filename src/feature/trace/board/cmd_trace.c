#include "base/io/stall.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/board/recording_summary.h"
#include "feature/trace/board/trace_recording.h"
#include "view/next_command.h"

#define FIELD(name) offsetof(struct trace_request, name)

/* With -C, -G or --no-inherit, descriptors could change unseen. */
static const struct option_spec target_options[] = {
    {'p', "pid", OPTION_PIDS, FIELD(recording.target.processes), "PID|NAME",
     "trace running processes, with all their threads"},
    {'t', "tid", OPTION_PIDS, FIELD(recording.target.threads), "TID", "trace running threads"},
    {'a', "all-cpus", OPTION_FLAG, FIELD(recording.target.all_cpus), NULL, "trace every process"},
    {0},
};

static int run_record(const struct invocation *call, struct error *err)
{
    return trace_recording_run(call, &(struct summed_calls){0}, err);
}

const struct command command_trace_record = {
    .name = "trace record",
    .topic = TOPIC_MEASURE,
    .summary = "record system calls, with their files and sockets",
    .operands = "[--] [COMMAND...]",
    .description = "Records each system call for `trace report`. It needs root and tracefs.\n"
                   "\n"
                   "With -p, -t or -a, the command only sets how long to record. With no command,\n"
                   "Ctrl-C ends the recording.",
    .examples = "perch trace record ./app\n"
                "perch trace record -g -p $(pidof app) -- sleep 10",
    .runs_command = true,
    .options = (const struct option_group[]){{target_options, 0},
                                             {syscall_name_options, FIELD(report.choice)},
                                             {sampling_stack_options, FIELD(recording.sampling)},
                                             {sampling_ring_options, FIELD(recording.sampling)},
                                             {recording_options, FIELD(recording)},
                                             {0}},
    .settings_size = sizeof(struct trace_request),
    .run = run_record,
};

static const struct option_spec own_options[] = {
    {'s', "summary", OPTION_CLEAR, FIELD(report.lists), NULL, "print only the summary"},
    {0, "errno-summary", OPTION_CLEAR, FIELD(report.lists), NULL, NULL},
    {'S', "with-summary", OPTION_FLAG, FIELD(report.lists), NULL,
     "list the calls before it (default)"},
    {0},
};

/* The value of --duration if it has no unit, or NULL. */
static const char *bare_duration(const struct invocation *call)
{
    const char *found = NULL;
    double number;

    for (char **word = call->command_line; *word && *word != call->operands[0]; word++) {
        const char *value = strchr(*word, '=');

        if (text_starts_with(*word, "--du"))
            found = value ? value + 1 : word[1];
    }
    return found && number_parse_double(found, &number) ? found : NULL;
}

/* perf trace's --duration is a least time in milliseconds. That must not end a user's command. */
static int check_duration(const struct invocation *call, const struct target_request *target,
                          struct error *err)
{
    const char *bare = bare_duration(call);

    if (!bare)
        return 0;
    if (!call->operand_count || target->processes.count || target->threads.count ||
        target->all_cpus) {
        warning_print(
            "--duration %s stops the trace after %s s. For perf's meaning, the calls that "
            "took longer than %s ms, give --min-duration %sms",
            bare, bare, bare, bare);
        return 0;
    }
    error_usage(err, "--duration %s means one thing in perch and another in perf trace", bare);
    return error_remedy(err,
                        "To stop after that long, give --duration %ss. For only the slow calls, "
                        "give --min-duration %sms.",
                        bare, bare);
}

static int run(const struct invocation *call, struct error *err)
{
    struct trace_request *request = call->settings;
    const char *path = request->recording.output.path;
    AUTO_FREE_WITH(summed_calls_free) struct summed_calls calls = {0};

    if (path && strcmp(path, "-") == 0)
        return error_usage(
            err, "the report goes to standard output: for a stream, use `trace record -o -`");
    if (check_duration(call, &request->recording.target, err) != 0)
        return err->status;
    request->report.lists &= request->report.format == FORMAT_TEXT && !request->recording.is_quiet;

    bool says_where = path && !request->recording.is_quiet;

    request->recording.is_quiet = true;

    int status = trace_recording_run(call, &calls, err);

    /* `perch-host remote` has taken the capture, and says how to read it. */
    if (!request->is_written || (path && recording_path_is_stream(path)))
        return status;
    stall_set_deadline(0); /* --duration was for the recording, and a pager may wait */
    if (request->report.lists)
        fputc('\n', stderr);
    request->report.lists = false;
    request->report.input.replay.path = path;
    status = trace_report_run(call->program, &request->report, &calls, err) ?: status;
    if (status >= 0 && says_where) {
        AUTO_FREE struct buffer input = {0};

        next_command_add_input(&input, path, NULL);
        fprintf(stderr, "perch: -o named a capture. For its list: perch trace report --list%s\n",
                buffer_text(&input));
    }
    return status;
}

const struct command command_trace = {
    .name = "trace",
    .topic = TOPIC_MEASURE,
    .summary = "list system calls as they come, and sum them up by call and file",
    .operands = "[--] [COMMAND...]",
    .description =
        "Runs `trace record`, lists each call on standard error meanwhile, and then runs\n"
        "`trace report`. It needs root and tracefs. Unlike in perf trace, -o names the\n"
        "capture and --duration stops the trace.",
    .examples = "perch trace -s ./app\n"
                "perch trace --failure -e 'open*' ./app\n"
                "perch trace --min-duration 10ms -g -p $(pidof app)",
    .runs_command = true,
    .options = (const struct option_group[]){{target_options, 0},
                                             {own_options, 0},
                                             {syscall_name_options, FIELD(report.choice)},
                                             {syscall_outcome_options, FIELD(report.choice)},
                                             {sampling_stack_options, FIELD(recording.sampling)},
                                             {sampling_ring_options, FIELD(recording.sampling)},
                                             {recording_options, FIELD(recording)},
                                             {trace_layout_options, FIELD(report)},
                                             {input_name_options, FIELD(report.input)},
                                             {0}},
    .defaults = &(const struct trace_request){.report = {TRACE_REPORT_DEFAULTS, .lists = true}},
    .settings_size = sizeof(struct trace_request),
    .run = run,
};
