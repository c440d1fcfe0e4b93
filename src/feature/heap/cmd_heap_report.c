#include "feature/heap/heap_report.h"
#include "view/next_command.h"

#define FIELD(name) offsetof(struct heap_report_settings, name)

const struct option_spec heap_layout_options[] = {
    {'E', "entries", OPTION_U64, FIELD(site_limit), "N", "print N stacks in each list (default 5)"},
    {0, "max-stack", OPTION_U64, FIELD(depth_limit), "N",
     "print N calls of each stack (default 6)"},
    FORMAT_OPTION(FIELD(format), TEXT_OR_JSON),
    {0},
};

static const struct option_spec filter_options[] = {
    {0, "pid", OPTION_PIDS, FIELD(input.filter.pids), "PID,...", "only these processes"},
    {0, "comms", OPTION_STRINGS, FIELD(input.filter.comms), "NAME,...",
     "only programs with these names"},
    {0, "time", OPTION_STRING, FIELD(input.filter.time), ",END",
     "the heap as it was then, such as ,+60 for a minute in"},
    {0},
};

static const struct option_group options[] = {
    {input_file_options, FIELD(input)},
    {input_output_options, FIELD(input)},
    {heap_layout_options, 0},
    {filter_options, 0},
    {input_symbol_options, FIELD(input)},
    {0},
};

static int check_capture(const struct input *input, struct error *err)
{
    if (input->heap.largest)
        return 0;
    if (capture_is_of_heap(&input->replay.capture))
        return error_set(err, ENODATA, "%s has no process%s", input->replay.path,
                         input->heap.processes.count ? " that passes the filters" : "");
    error_set(err, ENODATA, "%s is not a heap capture", input->replay.path);
    return next_command_remedy(err, "`perch heap record` makes one. To read this one: ",
                               next_command_reader(&input->replay), &input->replay);
}

static int run(const struct invocation *call, struct error *err)
{
    const struct heap_report_settings *settings = call->settings;
    const struct program *program = call->program;
    struct input input;
    unsigned needs = program->debug_reader ? INPUT_LINES : 0;
    int status = input_load(&input, program, &settings->input, needs, err);

    status = status ?: check_capture(&input, err) ?: input_open_output(&input, err);
    if (!status && settings->format == FORMAT_JSON)
        heap_write_json(&input.heap, input.out);
    else if (!status)
        heap_print_text(&input.heap, settings, program->debug_reader, input.out);
    return input_finish(&input, status, err);
}

const struct command command_heap_report = {
    .name = "heap report",
    .topic = TOPIC_READ,
    .summary = "show the leaks, the growth and the peak of a heap capture",
    .description =
        "Shows, by call stack, what has leaked, what keeps growing, what was live at the\n"
        "peak and at the end, and what allocates most often. Then come the heap over\n"
        "time beside RSS, and each thread's deepest use of its stack.\n"
        "\n"
        "perch-host adds source lines.",
    .examples = "perch heap report\n"
                "perch-host heap report --symbols build/ --format json",
    .options = options,
    .defaults = &(const struct heap_report_settings)HEAP_REPORT_DEFAULTS,
    .settings_size = sizeof(struct heap_report_settings),
    .run = run,
};
