#include <strings.h>

#include "cli/destination.h"
#include "cli/input.h"
#include "view/export/export.h"

struct export_settings {
    struct input_options input;
    const char *format;
    const char *event;
    string_vec labels;
};

struct export_format {
    const char *name;
    unsigned needs; /* of enum input_needs */
    void (*write)(const struct export_source *source, FILE *out);
    const char *usual_file; /* for one that is not meant for a terminal */

    /* Instead of `write`, for one that is made from the records in order and not from a profile. */
    int (*play)(const struct export_settings *settings, struct input *input, struct error *err);
};

static int write_timeline(const struct export_settings *settings, struct input *input,
                          struct error *err)
{
    const char *calls = capture_fact(&input->replay.capture, FACT_CALLS);

    (void)settings;
    if (calls && strcmp(calls, CALLS_ARE_TIMED) != 0) {
        error_set(err, ENODATA, "%s has counts of calls, and no times", input->replay.path);
        return error_remedy(err, "Record with `perch calls --time`, or use --format callgrind.");
    }
    return input_open_output(input, err)
               ?: export_trace(&input->replay, &input->filter, input->out, err);
}

static int write_capture(const struct export_settings *settings, struct input *input,
                         struct error *err)
{
    const struct input_options *options = &settings->input;

    if (settings->event || options->wants_off_cpu || options->wants_wall ||
        filter_options_are_set(&options->filter))
        return error_usage(err, "--format perf writes the whole capture: choose events and "
                                "samples when you read it");

    int status = export_perf(&input->replay, settings->input.output ?: "-", err);

    if (!status)
        replay_warn_if_cut(&input->replay);
    return status;
}

#define FORMATS(FORMAT)                                                                         \
    FORMAT("folded", .write = export_folded)                                                    \
    FORMAT("pprof", .write = export_pprof, .needs = INPUT_LINES, .usual_file = "profile.pb.gz") \
    FORMAT("callgrind", .write = export_callgrind, .needs = INPUT_LINES | INPUT_CALL_SITES)     \
    FORMAT("firefox", .write = export_firefox, .needs = INPUT_LINES | INPUT_TIMELINE,           \
           .usual_file = "profile.json")                                                        \
    FORMAT("massif", .write = export_massif, .needs = INPUT_LINES)                              \
    FORMAT("trace", .play = write_timeline, .usual_file = "trace.json")                         \
    FORMAT("perf", .play = write_capture, .needs = INPUT_REPLACES_CAPTURE,                      \
           .usual_file = "plain.data")

#define AS_ROW(...) {__VA_ARGS__},
#define AS_CHOICE(name, ...) "|" name
#define FORMAT_NAMES (&FORMATS(AS_CHOICE)[1])

static const struct export_format formats[] = {FORMATS(AS_ROW)};

/* Adds the other series of the chosen one's kind. A heap's measures count even without samples. */
static void add_other_series(struct export_source *source)
{
    const struct profile *profile = source->profile;
    const struct series *chosen = export_series(source, 0);

    vec_each (other, &profile->series) {
        if (other != chosen && other->is_sampled == chosen->is_sampled &&
            (other->samples || capture_is_of_heap(&source->replay->capture)))
            vec_push(&source->series, (uint32_t)(other - profile->series.items));
    }
}

static int write_export(const struct export_settings *settings, const struct export_format *format,
                        struct input *input, struct error *err)
{
    struct export_source source = {
        .replay = &input->replay,
        .profile = &input->profile,
        .heap = input->heap.largest ? &input->heap : NULL,
        .calls = input->call_profile.replay ? &input->call_profile : NULL,
        .labels = settings->labels,
    };
    uint32_t series;
    int status = profile_choose_sampled_series(&input->profile, settings->event, &series, err);

    if (!status && format->write == export_massif && !source.heap)
        return error_usage(err, "--format massif is for a capture from `perch heap record`");
    status = status ?: input_open_output(input, err);
    if (status)
        return status;
    vec_push(&source.series, series);
    if (!settings->event)
        add_other_series(&source);
    format->write(&source, input->out);
    vec_free(&source.series);
    return 0;
}

static int run(const struct invocation *call, struct error *err)
{
    const struct export_settings *settings = call->settings;
    const struct export_format *format =
        array_find(each, formats, strcasecmp(each->name, settings->format ?: "") == 0);
    struct input input;
    int status;

    if (!format)
        return error_usage(err, "export needs --format %s", FORMAT_NAMES);
    if (settings->labels.count && format->write != export_pprof)
        return error_usage(err, "--label is for --format pprof");
    if (export_pprof_check_labels(&settings->labels, err))
        return err->status;
    if (format->usual_file &&
        destination_check_not_terminal(settings->input.output, format->usual_file, err))
        return err->status;

    unsigned needs = format->needs | INPUT_FOR_MACHINES;

    if (format->write)
        status = input_load(&input, call->program, &settings->input, needs, err)
                     ?: write_export(settings, format, &input, err);
    else
        status = input_open(&input, call->program, &settings->input, needs, err)
                     ?: format->play(settings, &input, err);
    return input_finish(&input, status, err);
}

#define FIELD(name) offsetof(struct export_settings, name)

static const struct option_spec export_options[] = {
    {0, "format", OPTION_STRING, FIELD(format), FORMAT_NAMES, "what to write"},
    {'e', "event", OPTION_STRING, FIELD(event), "EVENT", "which event, if there are several"},
    {0, "label", OPTION_STRINGS, FIELD(labels), "KEY=VALUE",
     "pprof: a label for every sample; repeatable"},
    {0},
};

static const struct option_group groups[] = {
    {input_file_options, FIELD(input)},
    {input_output_options, FIELD(input)},
    {export_options, 0},
    {input_symbol_options, FIELD(input)},
    {input_time_options, FIELD(input)},
    {input_filter_options, FIELD(input)},
    {0},
};

const struct command command_export = {
    .name = "export",
    .topic = TOPIC_READ,
    .summary = "write a capture in another tool's format",
    .description = "Writes a capture, unwound and named, for another tool.\n"
                   "\n"
                   "folded is one line for each stack, \"comm;root;...;leaf SAMPLES\".\n"
                   "pprof is for pprof, Pyroscope and Parca, and callgrind for KCachegrind. Both\n"
                   "hold every event, unless -e names one. pprof's samples have the label board,\n"
                   "which is the board's host name unless --label gives another.\n"
                   "firefox is for the Firefox Profiler, with the time of every sample.\n"
                   "massif is for ms_print and massif-visualizer, from a heap capture.\n"
                   "trace is a timeline for Perfetto: what each CPU ran, each thread's states and\n"
                   "wake-ups, timed calls, tracepoints and samples.\n"
                   "perf is a plain perf.data, uncompressed and without stack bytes. It is whole\n"
                   "even if the capture was cut short. samply and Hotspot need it: they read a\n"
                   "compressed capture as empty.",
    .examples = "perch-host export --format folded --symbols build/ -o out.folded\n"
                "perch-host export --format pprof --symbols build/ -o profile.pb.gz\n"
                "perch-host export --format pprof --label board=gate-7 -o gate-7.pb.gz\n"
                "perch-host export --format perf --symbols build/ -o plain.data",
    .options = groups,
    .settings_size = sizeof(struct export_settings),
    .run = run,
};
