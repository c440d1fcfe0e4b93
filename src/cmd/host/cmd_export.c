#include <strings.h>

#include "base/file.h"
#include "cmd/input.h"
#include "view/folded.h"

#define FORMAT_NAMES "folded"

struct export_settings {
    struct input_options input;
    const char *format;
    const char *event;
    const char *output;
};

struct export_format {
    const char *name;
    unsigned needs; /* of enum input_needs */
    void (*write)(struct profile *profile, uint32_t series, FILE *out);
};

static const struct export_format formats[] = {
    {"folded", 0, folded_write},
};

static const struct export_format *find_format(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(formats); i++) {
        if (strcasecmp(formats[i].name, name) == 0)
            return &formats[i];
    }
    return NULL;
}

static int write_export(const struct export_settings *settings, const struct export_format *format,
                        struct input *input, struct error *err)
{
    uint32_t series;
    FILE *out;
    int status = profile_choose_series(&input->profile, settings->event, &series, err);

    if (!status)
        status = output_open(settings->output, stdout, &out, err);
    if (status)
        return status;
    format->write(&input->profile, series, out);
    return output_close(out, settings->output, err);
}

static int run(const struct invocation *call, struct error *err)
{
    const struct export_settings *settings = call->settings;
    const struct export_format *format = find_format(settings->format);
    struct input input;

    if (!format)
        return error_usage(err, "export needs --format " FORMAT_NAMES);

    int status = input_load(&input, call->program, &settings->input, format->needs, err);

    if (!status)
        status = write_export(settings, format, &input, err);
    input_close(&input);
    return status;
}

#define FIELD(name) offsetof(struct export_settings, name)

static const struct option_spec export_options[] = {
    {0, "format", OPTION_STRING, FIELD(format), FORMAT_NAMES, "what to write"},
    {'o', "output", OPTION_STRING, FIELD(output), "FILE", "write here, not to standard output"},
    {'e', "event", OPTION_STRING, FIELD(event), "EVENT", "which event, if there are several"},
    {0},
};

static const struct option_group groups[] = {
    {input_file_options, FIELD(input)},
    {export_options, 0},
    {input_symbol_options, FIELD(input)},
    {input_filter_options, FIELD(input)},
    {0},
};

const struct command command_export = {
    .name = "export",
    .topic = TOPIC_READ,
    .summary = "write a capture in another tool's format",
    .description = "Writes a capture, unwound and named, for another tool.\n"
                   "\n"
                   "folded is one line for each stack, \"comm;root;...;leaf SAMPLES\".",
    .examples = "perch-host export --format folded --symbols build/ -o out.folded",
    .options = groups,
    .settings_size = sizeof(struct export_settings),
    .run = run,
};
