#include <math.h>

#include "base/text.h"
#include "cli/input.h"
#include "view/next_command.h"
#include "view/text/host/layout_views.h"

enum {
    LAYOUT_SCHEMA = 1
};

struct layout_settings {
    struct input_options input;
    const char *event;
    double percent_limit;
    enum output_format format;
};

static int choose_series(const struct input *input, const char *event, uint32_t *index,
                         struct error *err)
{
    int status = profile_choose_sampled_series(&input->profile, event, index, err);

    if (status)
        return status;
    if (!event)
        *index = data_profile_best_series(&input->profile, *index);

    const struct series *series = &input->profile.series.items[*index];

    if (!series->samples)
        return error_set(err, ENODATA, "the capture has no samples of %s", series->name);
    if (series_has_accesses(series))
        return 0;
    error_set(err, EINVAL, "%s does not tell which instructions ran", series->name);
    return error_remedy(err, "Sample cache misses with `perch record -e l2d_cache_refill`, or "
                             "time with `perch record`.");
}

static int check_debug_info(const struct data_profile *data, const struct replay *replay,
                            struct error *err)
{
    if (data->has_known_code || !data->blind_modules.count)
        return 0;
    error_set(err, ENOENT, "no sampled code has debug information; the hottest is in %s",
              data->blind_modules.items->module->name);
    return next_command_remedy(err,
                               "Build with -g, and give the unstripped binary with --symbols DIR. "
                               "To see what each module lacks: ",
                               "info", replay);
}

static int check_name(const struct data_profile *data, const struct layout_choice *choice,
                      struct error *err)
{
    struct suggestion suggestion = {.typed = choice->name};

    if (!choice->name || vec_any(use, &data->types, layout_choice_takes(choice, data, use)))
        return 0;
    vec_each (use, &data->types) {
        suggestion_offer(&suggestion, use->name);
        suggestion_offer(&suggestion, (strchr(use->name, ' ') ?: use->name - 1) + 1);
    }
    error_set(err, ENOENT, "no sample of %s is on a type called '%s'", data->series->name,
              choice->name);
    return suggestion.best
               ? error_remedy(err, "Did you mean '%s'?", suggestion.best)
               : error_remedy(err, "Leave out the name to see the types that have some.");
}

static int show(struct input *input, const struct layout_settings *settings, const char *name,
                uint32_t series, struct error *err)
{
    AUTO_FREE_WITH(data_reader_free)
    struct data_reader reader = {.symbolizer = input->profile.stacks->symbolizer};
    AUTO_FREE_WITH(data_profile_free) struct data_profile data = {0};
    bool is_text = settings->format == FORMAT_TEXT;
    struct layout_choice choice = {
        name, (isnan(settings->percent_limit) ? is_text : settings->percent_limit) / 100};
    struct json json;

    data_profile_build(&data, &input->profile, series, &reader);

    int status = check_name(&data, &choice, err);

    if (status || !data.types.count)
        status = check_debug_info(&data, &input->replay, err) ?: status;
    status = status ?: input_open_output(input, err);
    if (!status && is_text) {
        layout_print(&data, &choice, input->out);
    } else if (!status) {
        json_begin_document(&json, input->out, LAYOUT_SCHEMA);
        layout_write_json(&data, &choice, &json);
        json_end(&json);
    }
    return status;
}

static int run(const struct invocation *call, struct error *err)
{
    const struct layout_settings *settings = call->settings;
    AUTO_FREE struct buffer name = {0};
    struct input input;
    uint32_t series = 0;

    /* `layout struct order` needs no quotes. */
    for (int i = 0; i < call->operand_count; i++)
        buffer_print(&name, "%s%s", i ? " " : "", call->operands[i]);

    unsigned needs = INPUT_LEAVES | (settings->format == FORMAT_JSON ? INPUT_FOR_MACHINES : 0);
    int status = input_load(&input, call->program, &settings->input, needs, err)
                     ?: choose_series(&input, settings->event, &series, err)
                     ?: show(&input, settings, name.size ? buffer_text(&name) : NULL, series, err);

    return input_finish(&input, status, err);
}

#define FIELD(name) offsetof(struct layout_settings, name)

static const struct option_spec layout_options[] = {
    {'e', "event", OPTION_STRING, FIELD(event), "EVENT",
     "use this event (default: cache misses if there are any, or else the first)"},
    {0, "percent-limit", OPTION_PERCENT, FIELD(percent_limit), "PERCENT",
     "with no type, show types down to this share (default 1; 0 in JSON)"},
    {0, "stdio", OPTION_IGNORED, 0, NULL, "print text (default)"},
    FORMAT_OPTION(FIELD(format), TEXT_OR_JSON),
    {0},
};

static const struct option_group groups[] = {
    {input_file_options, FIELD(input)},   {input_output_options, FIELD(input)}, {layout_options, 0},
    {input_filter_options, FIELD(input)}, {input_symbol_options, FIELD(input)}, {0},
};

const struct command command_layout = {
    .name = "layout",
    .topic = TOPIC_READ,
    .summary = "find the structures behind cache misses, and how to change them",
    .operands = "[TYPE]",
    .description = "Works out the type and field of each load and store in the sampled code,\n"
                   "and the stride of its loop. For each hot structure it shows the fields in\n"
                   "their cache lines, and the change that would fetch fewer lines. It needs\n"
                   "the binary, built with -g.\n"
                   "\n"
                   "With a type it shows that one alone, with every field.",
    .examples = "perch-host layout --symbols build/\n"
                "perch-host layout order --symbols build/\n"
                "perch-host layout -e l1d_cache_refill --format json --sysroot rootfs/",
    .options = groups,
    .defaults = &(const struct layout_settings){.percent_limit = NAN},
    .settings_size = sizeof(struct layout_settings),
    .run = run,
};
