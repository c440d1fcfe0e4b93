#include "feature/lock/contention_command.h"

#include "base/number.h"

#define FIELD(name) offsetof(struct contention_settings, name)

static const struct option_spec own_options[] = {
    {'p', "pid", OPTION_PIDS, FIELD(target.processes), "PID|NAME",
     "record these processes now; with -i, show only them"},
    {'t', "tid", OPTION_PIDS, FIELD(target.threads), "TID", "the same for threads"},
    {'a', "all-cpus", OPTION_FLAG, FIELD(target.all_cpus), NULL, "record everything now"},
    {0, "duration", OPTION_DURATION, FIELD(duration_ns), "TIME", "stop recording after this long"},
    {'s', "sort", OPTION_CHOICE, FIELD(order), "total|max|avg|count", "the order (default total)"},
    {0, "key", OPTION_CHOICE, FIELD(order), "wait_total|wait_max|avg_wait|contended",
     "the same, by perf's names"},
    {'b', "use-bpf", OPTION_IGNORED, 0, NULL, "perf's way to record in one step; no BPF is needed"},
    {0, "idle", OPTION_FLAG, FIELD(layout.shows_idle), NULL,
     "also show waits on condition variables, semaphores, joins and barriers"},
    {'E', "entries", OPTION_U64, FIELD(layout.row_limit), "N", "print N locks (default 20)"},
    {0, "max-stack", OPTION_U64, FIELD(layout.depth_limit), "N",
     "print N calls of each stack (default 8)"},
    {0, "comms", OPTION_STRINGS, FIELD(input.filter.comms), "NAME,...",
     "only the waits of threads with these names"},
    {0, "time", OPTION_STRING, FIELD(input.filter.time), "START,END",
     "only waits that begin in this span: seconds as printed, or +1.5,+2"},
    FORMAT_OPTION(FIELD(format), TEXT_OR_JSON),
    {0},
};

static const struct option_group options[] = {
    {input_file_options, FIELD(input)},
    {input_output_options, FIELD(input)},
    {own_options, 0},
    {input_symbol_options, FIELD(input)},
    {0},
};

int contention_read_and_print(const struct invocation *call, const struct input_options *source,
                              struct error *err)
{
    const struct contention_settings *settings = call->settings;
    struct input input;
    struct contention contention = {.waits = {.replay = &input.replay, .filter = &input.filter}};
    unsigned needs = call->program->debug_reader ? INPUT_LINES : 0;
    int status = input_open(&input, call->program, source, needs, err)
                     ?: contention_attach(&contention, err) ?: replay_run(&input.replay, err)
                     ?: input_open_output(&input, err);

    if (!status) {
        uint64_t lost = replay_totals(&input.replay)->lost;

        replay_warn_if_cut(&input.replay);
        if (lost)
            warning_print("%s events were lost, so the %s waits around them are left out. Record "
                          "with `perch lock record` and larger rings (-m), or with -r 1.",
                          format_count(lost).text,
                          format_count(contention.waits.pairer.unsound_count).text);
        contention_finish(&contention, settings->order);
        (settings->format == FORMAT_JSON ? contention_write_json : contention_print)(
            &contention, &settings->layout, input.out);
    }
    contention_free(&contention);
    return input_finish(&input, status, err);
}

/* -p and -t name what to record. With -i, or in perch-host, they filter the capture instead. */
static int run(const struct invocation *call, struct error *err)
{
    const struct contention_settings *settings = call->settings;
    const struct target_request *target = &settings->target;
    struct input_options source = settings->input;
    bool asks_to_record = call->operand_count || settings->duration_ns || target->all_cpus;
    bool has_ids = target->processes.count || target->threads.count;

    if (!source.replay.path && (asks_to_record || (has_ids && contention_can_record)))
        return contention_record(call, err);
    if (asks_to_record)
        return error_usage(err, "-i reads a capture, and a command, -a or --duration records one: "
                                "give one or the other");
    source.filter.pids = target->processes;
    source.filter.tids = target->threads;
    return contention_read_and_print(call, &source, err);
}

const struct command command_lock_contention = {
    .name = "lock contention",
    .topic = TOPIC_READ,
    .summary = "show which locks threads waited for, where, and for whom",
    .operands = "[[--] COMMAND...]",
    .description =
        "Shows the count, rate, total and worst wait for each lock and calling stack,\n"
        "and the threads that released it. Priority inversion is flagged. It covers\n"
        "programs' mutexes, and from Linux 5.19 the kernel's locks.\n"
        "\n"
        "It reads the capture of `lock record`. On the board, with a command, -p, -t or\n"
        "-a, it records and shows in one step, and writes no file.",
    .examples = "perch lock contention\n"
                "perch lock contention -- ./app\n"
                "perch lock contention -p $(pidof app) -- sleep 10\n"
                "perch-host lock contention --symbols build/ --sort max",
    .runs_command = true,
    .options = options,
    .defaults = &(const struct contention_settings){.layout = {.row_limit = 20, .depth_limit = 8}},
    .settings_size = sizeof(struct contention_settings),
    .run = run,
};
