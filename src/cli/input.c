#include "cli/input.h"

#include "base/io/output.h"
#include "base/io/staged_file.h"
#include "cli/symbol_defaults.h"
#include "profile/timing/off_cpu.h"
#include "view/next_command.h"

#define FIELD(name) offsetof(struct input_options, name)

const struct option_spec input_file_options[] = {
    {'i', "input", OPTION_STRING, FIELD(replay.path), "FILE",
     "the capture, or - for standard input (default: " CAPTURE_DEFAULT_PATH ")"},
    {0},
};

const struct option_spec input_output_options[] = {
    {'o', "output", OPTION_STRING, FIELD(output), "FILE", "write here, not to standard output"},
    {0},
};

const struct option_spec input_symbol_options[] = {
    {0, "sysroot", OPTION_STRING, FIELD(replay.sources.sysroot), "DIR",
     "the board's root file system (default: $PERCH_SYSROOT, or in perch-host from " PROJECT_FILE
     ")"},
    {0, "symfs", OPTION_STRING, FIELD(replay.sources.sysroot), "DIR", NULL},
    {0, "symbols", OPTION_STRINGS, FIELD(replay.sources.symbol_trees), "DIR",
     "a tree of unstripped or debug files, matched by build-id; repeatable "
     "(default: $PERCH_SYMBOLS, or in perch-host from " PROJECT_FILE ")"},
    {0, "kallsyms", OPTION_STRING, FIELD(replay.sources.kallsyms), "FILE",
     "a copy of the board's /proc/kallsyms"},
    {'k', "vmlinux", OPTION_STRING, FIELD(replay.sources.vmlinux), "FILE", "the board's kernel"},
    {0, "no-inline", OPTION_FLAG, FIELD(no_inline), NULL,
     "leave out the inlined frames that perch-host finds in debug information"},
    {0, "inline", OPTION_CLEAR, FIELD(no_inline), NULL, "show them (the default)"},
    FULL_NAMES_OPTION(FIELD(replay.wants_full_names)),
    {0},
};

const struct option_spec input_name_options[] = {
    FULL_NAMES_OPTION(FIELD(replay.wants_full_names)),
    {0},
};

const struct option_spec input_time_options[] = {
    {0, "off-cpu", OPTION_FLAG, FIELD(wants_off_cpu), NULL,
     "show time spent waiting, in a capture from `record --off-cpu`"},
    {0, "wall", OPTION_FLAG, FIELD(wants_wall), NULL, "show waiting and running together"},
    {0},
};

const struct option_spec input_filter_options[] = {
    {0, "comms", OPTION_STRINGS, FIELD(filter.comms), "NAME,...", "only threads with these names"},
    {0, "comm", OPTION_STRINGS, FIELD(filter.comms), "NAME,...", NULL},
    {0, "pid", OPTION_PIDS, FIELD(filter.pids), "PID,...", "only these processes"},
    {0, "tid", OPTION_PIDS, FIELD(filter.tids), "TID,...", "only these threads"},
    {'d', "dsos", OPTION_STRINGS, FIELD(filter.modules), "NAME,...",
     "only samples in these modules"},
    {0, "dso", OPTION_STRINGS, FIELD(filter.modules), "NAME,...", NULL},
    {'S', "functions", OPTION_STRINGS, FIELD(filter.symbols), "NAME,...",
     "only samples in these functions"},
    {'C', "cpu", OPTION_CPUS, FIELD(filter.cpus), "LIST", "only samples on these CPUs"},
    {0, "time", OPTION_STRING, FIELD(filter.time), "START,END",
     "only samples in this span: seconds as `script` prints them, or +1.5,+2 from the first"},
    {0},
};

const struct option_spec input_habit_options[] = {
    {'c', "commands", OPTION_STRINGS, FIELD(filter.comms), "NAME,...", "the same as --comms"},
    {'f', "force", OPTION_IGNORED, 0, NULL, "read a capture whoever owns it (default)"},
    {0},
};

int input_refuse_lines(const struct program *program, const struct input_options *options,
                       const char *command, const char *value, struct error *err)
{
    AUTO_FREE struct buffer line = {0};

    next_command_add(&line, command, value);
    if (options)
        next_command_add_input(&line, options->replay.path, &options->replay.sources);
    error_usage(err, "%s does not read source lines or types", program->name);
    return error_remedy(err, "On %s, add --symbols DIR to: %s%s", program->peer_place,
                        program->peer_name, buffer_text(&line));
}

const struct option_spec input_source_options[] = {
    {0, "source-map", OPTION_STRINGS, FIELD(source_maps), "OLD=NEW",
     "for annotation: sources compiled in folder OLD are now in NEW; repeatable"},
    {0},
};

static int check_source_maps(const string_vec *maps, struct error *err)
{
    vec_each (map, maps) {
        const char *equals = strchr(*map, '=');

        if (!equals || !equals[1])
            return error_usage(err, "--source-map takes OLD=NEW, two folders, not '%s'", *map);
    }
    return 0;
}

static int check_cpu_filter(const struct input *input, struct error *err)
{
    if (!input->filter.has_cpus)
        return 0;
    if (vec_any(event, &input->replay.capture.events, (*event)->attr.sample_type & PERF_SAMPLE_CPU))
        return 0;
    error_set(err, ENODATA, "%s does not say which CPU each sample is from", input->replay.path);
    return error_remedy(
        err, "Leave out --cpu, or record with perch, or with `perf record --sample-cpu`.");
}

int input_open(struct input *input, const struct program *program,
               const struct input_options *options, unsigned needs, struct error *err)
{
    struct replay_options *replay = &input->replay_options;

    *input = (struct input){.replay_options = options->replay, .output_path = options->output};
    replay->sources.debug_reader = program->debug_reader;
    replay->filter = &options->filter;
    replay->source_maps = &options->source_maps;
    replay->wants_lines = needs & INPUT_LINES;
    replay->is_for_machines = needs & INPUT_FOR_MACHINES;
    replay->wants_inlines = program->debug_reader && !options->no_inline;
    input->profile.stacks = &input->replay.stacks;
    input->profile.keeps_timeline = needs & INPUT_TIMELINE;
    protect_input_at(replay->path ?: CAPTURE_DEFAULT_PATH);

    int status = check_source_maps(&options->source_maps, err)
                     ?: filter_init(&input->filter, &options->filter, err);

    if (!status && options->output)
        status = needs & INPUT_REPLACES_CAPTURE
                     ? protected_files_check(options->output, OUTPUT_CAPTURE, err)
                     : staged_file_check(options->output, err);
    return status ?: replay_open(&input->replay, replay, err) ?: check_cpu_filter(input, err);
}

static int read_calls(struct input *input, unsigned needs, struct error *err)
{
    struct call_profile *calls = &input->call_profile;

    *calls = (struct call_profile){.replay = &input->replay,
                                   .filter = &input->filter,
                                   .profile = &input->profile,
                                   .keeps_call_sites = needs & INPUT_CALL_SITES};

    int status = call_profile_read(calls, err);

    if (needs & INPUT_SHOWS_GAPS)
        return status;
    vec_each (gap, &calls->gaps)
        warning_print("%s", *gap);
    if (calls->unpatched_remark)
        warning_print("%s", calls->unpatched_remark);
    return status;
}

int input_load(struct input *input, const struct program *program,
               const struct input_options *options, unsigned needs, struct error *err)
{
    int status = input_open(input, program, options, needs, err);

    if (status)
        return status;
    input->replay.drops_callers = needs & INPUT_LEAVES;
    input->replay.stacks.reads_ahead = !input->replay.drops_callers;
    input->calls = (struct probed_calls){.replay = &input->replay, .filter = &input->filter};
    input->heap = (struct heap_profile){
        .replay = &input->replay, .filter = &input->filter, .profile = &input->profile};
    if (needs & INPUT_CALLS && probed_calls_are_recorded(&input->replay))
        probed_calls_attach(&input->calls);
    if (!(needs & INPUT_ALL_EVENTS))
        input->profile.event_limit =
            (size_t)capture_fact_number(&input->replay.capture, FACT_FIRST_AUXILIARY_EVENT);
    if (options->wants_off_cpu || options->wants_wall)
        status =
            off_cpu_read(&input->profile, &input->replay, &input->filter, options->wants_wall, err);
    else if (capture_is_of_heap(&input->replay.capture))
        status = heap_profile_read(&input->heap, err);
    else if (capture_is_of_calls(&input->replay.capture))
        status = read_calls(input, needs, err);
    else
        status = profile_read(&input->profile, &input->replay, &input->filter, err);
    replay_end_unwinding(&input->replay);
    if (!status)
        replay_warn_if_cut(&input->replay);
    return status;
}

void input_close(struct input *input)
{
    heap_profile_free(&input->heap);
    call_profile_free(&input->call_profile);
    probed_calls_free(&input->calls);
    profile_free(&input->profile);
    filter_free(&input->filter);
    replay_close(&input->replay);
}

int input_open_output(struct input *input, struct error *err)
{
    return output_open(input->output_path, stdout, &input->out, err);
}

int input_finish(struct input *input, int status, struct error *err)
{
    if (input->out)
        status = output_finish(input->out, input->output_path, status, err);
    input_close(input);
    return status;
}
