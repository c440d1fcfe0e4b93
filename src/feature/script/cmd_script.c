#include "base/io/output.h"
#include "cli/input.h"
#include "feature/script/script.h"

struct settings {
    struct input_options input;
    struct script_options script;
    string_vec fields;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec own_options[] = {
    {'F', "fields", OPTION_STRINGS, FIELD(fields), "FIELD,...",
     "print just these; or +FIELD and -FIELD to add and drop"},
    {'G', "hide-call-graph", OPTION_FLAG, FIELD(script.hides_stacks), NULL,
     "print one line for each sample"},
    {0, "max-stack", OPTION_U64, FIELD(script.depth_limit), "N",
     "print at most N calls of a stack"},
    {0, "ns", OPTION_FLAG, FIELD(script.shows_nanoseconds), NULL, "print times to the nanosecond"},
    {0, "reltime", OPTION_FLAG, FIELD(script.counts_from_first), NULL,
     "count times from the first line"},
    {0, "deltatime", OPTION_FLAG, FIELD(script.counts_from_previous), NULL,
     "count times from the line before"},
    {0, "full-source-path", OPTION_FLAG, FIELD(script.shows_source_paths), NULL,
     "print the whole path in srcline"},
    {0, "header", OPTION_FLAG, FIELD(script.shows_header), NULL,
     "start with comments on the board and the events"},
    {0, "show-task-events", OPTION_FLAG, FIELD(script.records.tasks), NULL,
     "print forks, exits and new names too"},
    {0, "show-mmap-events", OPTION_FLAG, FIELD(script.records.mappings), NULL,
     "print mappings too"},
    {0, "show-switch-events", OPTION_FLAG, FIELD(script.records.switches), NULL,
     "print recorded context switches too"},
    {0, "show-lost-events", OPTION_FLAG, FIELD(script.records.losses), NULL,
     "print where samples were lost"},
    {0},
};

static const struct option_group options[] = {
    {input_file_options, FIELD(input)},
    {input_output_options, FIELD(input)},
    {own_options, 0},
    {input_filter_options, FIELD(input)},
    {input_symbol_options, FIELD(input)},
    {input_habit_options, FIELD(input)},
    {0},
};

static int print(struct input *input, const struct settings *settings, struct error *err)
{
    FILE *out;
    int status = script_fields_check(&settings->script.fields, &input->replay.capture, err)
                     ?: output_open(settings->input.output, stdout, &out, err);

    if (status)
        return status;
    status = script_print(&input->replay, &input->filter, &settings->script, out, err);
    status = output_finish(out, settings->input.output, status, err);
    replay_warn_if_cut(&input->replay);
    return status;
}

static int run(const struct invocation *call, struct error *err)
{
    struct settings *settings = call->settings;
    struct input input;

    vec_each (text, &settings->fields) {
        int status = script_fields_parse(&settings->script.fields, *text, err);

        if (status)
            return status;
    }
    if (settings->script.counts_from_first && settings->script.counts_from_previous)
        return error_usage(err, "--reltime and --deltatime contradict each other");

    bool wants_lines = script_fields_asks_for(&settings->script.fields, SCRIPT_SRCLINE);

    if (wants_lines && !call->program->debug_reader)
        return input_refuse_lines(call->program, &settings->input, "script -F", "+srcline", err);

    int status =
        input_open(&input, call->program, &settings->input, wants_lines ? INPUT_LINES : 0, err)
            ?: print(&input, settings, err);

    input_close(&input);
    return status;
}

const struct command command_script = {
    .name = "script",
    .topic = TOPIC_READ,
    .summary = "print every sample of a capture, as perf script does",
    .description =
        "Prints each sample with its stack, in time order and in perf's layout, so that\n"
        "stackcollapse-perf.pl and other scripts read it.\n"
        "\n"
        "The fields are comm, pid, tid, cpu, time, period, event, trace, addr, ip, sym,\n"
        "symoff, dso and srcline. They always come in that order. After hw:, sw:, trace:\n"
        "or raw:, a list is for that kind of event alone.",
    .examples = "perch script > out.perf\n"
                "perch script -F comm,tid,time,ip,sym -G\n"
                "perch-host script --symbols build/ -F +pid,+srcline",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
