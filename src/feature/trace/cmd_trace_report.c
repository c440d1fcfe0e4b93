#include "feature/trace/syscall_listing.h"
#include "feature/trace/syscall_log.h"
#include "feature/trace/syscall_view.h"
#include "feature/trace/trace_report.h"

#define FIELD(name) offsetof(struct trace_report_settings, name)

const struct option_spec trace_layout_options[] = {
    {'E', "entries", OPTION_U64, FIELD(row_limit), "N", "print N rows of each table (default 20)"},
    {0, "max-stack", OPTION_U64, FIELD(depth_limit), "N",
     "print N calls of each stack (default 8)"},
    {'T', "timestamps", OPTION_FLAG, FIELD(shows_timestamps), NULL,
     "list the clock's time, not the time since the first call"},
    FORMAT_OPTION(FIELD(format), TEXT_OR_JSON),
    {0},
};

static const struct option_spec own_options[] = {
    {'l', "list", OPTION_FLAG, FIELD(lists), NULL, "list each call instead"},
    {'p', "pid", OPTION_PIDS, FIELD(input.filter.pids), "PID,...", "only these processes"},
    {'t', "tid", OPTION_PIDS, FIELD(input.filter.tids), "TID,...", "only these threads"},
    {0, "comms", OPTION_STRINGS, FIELD(input.filter.comms), "NAME,...",
     "only threads with these names"},
    {0, "time", OPTION_STRING, FIELD(input.filter.time), "START,END",
     "only calls that begin in this span: seconds, or +1.5,+2 from the first"},
    {0},
};

struct reading {
    struct input input;
    struct summed_calls *calls;
};

static int take_record(void *context, struct error *err)
{
    struct reading *reading = context;
    struct replay *replay = &reading->input.replay;
    bool has_stack =
        replay->record.type == PERF_RECORD_SAMPLE && replay->record.sample.callchain_length;

    (void)err;
    if (!reading->calls->is_complete)
        syscall_reader_take(&reading->calls->reader, &replay->record,
                            has_stack ? replay_stack(replay) : NO_STACK);
    return reading->input.out && ferror(reading->input.out) ? REPLAY_STOP : 0;
}

static int check_capture(const struct replay *replay, struct error *err)
{
    if (vec_any(event, &replay->capture.events, strcmp((*event)->name, SYSCALL_LOG_EVENT) == 0))
        return 0;
    error_set(err, ENODATA, "%s is not a trace of system calls", replay->path);
    return error_remedy(err, "Make one with `perch trace record`.");
}

void summed_calls_free(struct summed_calls *calls)
{
    syscall_summary_free(&calls->summary);
    syscall_reader_free(&calls->reader);
    *calls = (struct summed_calls){0};
}

int trace_report_run(const struct program *program, struct trace_report_settings *settings,
                     struct summed_calls *calls, struct error *err)
{
    struct reading reading = {.calls = calls};
    struct input *input = &reading.input;
    struct replay *replay = &input->replay;
    struct syscall_reader *reader = &calls->reader;
    struct syscall_summary *summary = &calls->summary;
    int status =
        input_open(input, program, &settings->input, program->debug_reader ? INPUT_LINES : 0, err)
            ?: check_capture(replay, err)
            ?: syscall_choice_check(&settings->choice, capture_arch(&replay->capture), err)
            ?: input_open_output(input, err);
    struct syscall_listing listing = {reader, &replay->stacks, settings->depth_limit,
                                      settings->shows_timestamps, .out = input->out};

    if (!calls->is_complete)
        *reader = (struct syscall_reader){
            .machine = &replay->machine,
            .choice = &settings->choice,
            .filter = filter_options_are_set(&settings->input.filter) ? &input->filter : NULL,
            .keeps_texts = settings->lists,
            .take = settings->lists ? syscall_listing_take : syscall_summary_take,
            .context = settings->lists ? (void *)&listing : summary};
    replay_attach(replay, (struct replay_consumer){take_record, NULL, &reading});
    status = status ?: replay_run(replay, err);
    if (!status) {
        syscall_reader_finish(reader, capture_fact_number(&replay->capture, FACT_STOP_NS));
        syscall_listing_flush(&listing);
        syscall_summary_finish(summary, &reader->files);
        replay_warn_if_cut(replay);

        uint64_t start = capture_fact_number(&replay->capture, FACT_START_NS) ?: reader->time.start;
        struct syscall_view view = {summary,
                                    replay,
                                    reader->time.end - MIN(start, reader->time.end),
                                    settings->row_limit,
                                    settings->depth_limit,
                                    reader->has_gaps};

        if (settings->format == FORMAT_JSON)
            syscall_view_write_json(&view, input->out);
        else if (!settings->lists)
            syscall_view_print(&view, input->out);
        else if (replay_totals(replay)->lost)
            warning_print("%s events were lost, so calls are missing from the list",
                          format_count(replay_totals(replay)->lost).text);
    }
    syscall_listing_flush(&listing);
    buffer_free(&listing.unwritten);
    summed_calls_free(calls);
    return input_finish(input, status, err);
}

static int run(const struct invocation *call, struct error *err)
{
    struct trace_report_settings *settings = call->settings;

    if (settings->lists && settings->format == FORMAT_JSON)
        return error_usage(err, "--list prints text, and --format json the summary: give one");
    return trace_report_run(call->program, settings, &(struct summed_calls){0}, err);
}

const struct command command_trace_report = {
    .name = "trace report",
    .topic = TOPIC_READ,
    .summary = "show the system calls, files and sockets of a trace",
    .description = "Sums the capture of `trace` or `trace record` up by system call, and by file\n"
                   "and socket, and says what is wasteful.",
    .examples = "perch trace report\n"
                "perch trace report --list --failure\n"
                "perch-host trace report --symbols build/ -e write,fsync",
    .options = (const struct option_group[]){{input_file_options, FIELD(input)},
                                             {input_output_options, FIELD(input)},
                                             {syscall_name_options, FIELD(choice)},
                                             {syscall_outcome_options, FIELD(choice)},
                                             {own_options, 0},
                                             {trace_layout_options, 0},
                                             {input_symbol_options, FIELD(input)},
                                             {0}},
    .defaults = &(const struct trace_report_settings){TRACE_REPORT_DEFAULTS},
    .settings_size = sizeof(struct trace_report_settings),
    .run = run,
};
