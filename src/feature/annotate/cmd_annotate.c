#include "base/io/output.h"
#include "base/number.h"
#include "cli/input.h"
#include "feature/annotate/annotation_json.h"
#include "symbols/host/data/function_data.h"
#include "view/next_command.h"
#include "view/terminal/host/code_view.h"
#include "view/text/host/code_listing.h"

enum {
    ANNOTATE_SCHEMA = 1
};

struct annotate_settings {
    struct input_options input;
    const char *symbol;
    const char *event;
    double percent_limit;
    enum output_format format;
    bool stdio;
    bool shows_addresses;
};

struct annotate_job {
    const struct annotate_settings *settings;
    const char *name; /* or NULL */
    const struct replay *replay;
    struct annotation_request request;
    const struct series *series;
    sampled_symbol_vec symbols;

    FILE *out; /* opened when there is something to print */
    struct json json;
};

static int choose_symbols(struct annotate_job *job, struct error *err)
{
    sampled_symbol_vec *symbols = &job->symbols;
    double least_share = job->name ? 0 : job->settings->percent_limit / 100;
    int status = 0;

    if (job->name)
        status = sampled_symbols_named(&job->request, job->name, symbols, err);
    else
        sampled_symbols_find(&job->request, ANY_FUNCTION, symbols);
    if (status && !err->remedy[0])
        return next_command_remedy(
            err, "A stripped program's names need --symbols DIR. To list the functions: ", "report",
            job->replay);
    if (!status && !symbols->count)
        return error_set(err, ENODATA, "the capture has no samples of %s", job->series->name);

    /* The hottest is always shown. */
    while (symbols->count > 1 &&
           (!vec_last(symbols)->samples ||
            share_of(vec_last(symbols)->weight, job->series->weight) < least_share))
        symbols->count--;
    return status;
}

static int print_annotation(struct annotate_job *job, const struct annotation *annotation,
                            struct error *err)
{
    const struct annotate_settings *settings = job->settings;
    bool is_first = !job->out;
    int status = is_first ? output_open(settings->input.output, stdout, &job->out, err) : 0;

    if (status)
        return status;
    if (settings->format == FORMAT_TEXT) {
        fputs(is_first ? "" : "\n", job->out);
        code_listing_print(annotation, job->series, settings->shows_addresses, job->out);
        return 0;
    }
    if (is_first) {
        json_begin_document(&job->json, job->out, ANNOTATE_SCHEMA);
        json_string(&job->json, "event", job->series->name);
        json_array(&job->json, "functions");
    }
    annotation_write_json(annotation, job->series, &job->json);
    return 0;
}

static int finish_output(struct annotate_job *job, struct error *err)
{
    if (job->settings->format == FORMAT_JSON) {
        json_end(&job->json);
        json_end(&job->json);
    } else {
        fputs("\nShares are of the function's own samples. A sample often lands an instruction or\n"
              "a few after the one that took the time.\n",
              job->out);
    }
    return output_close(job->out, job->settings->input.output, err);
}

static int browse(const struct annotate_job *job, size_t rank, struct error *err)
{
    struct listing_request request = {.profile = job->request.profile,
                                      .series = job->request.series,
                                      .source_maps = job->request.source_maps,
                                      .shows_addresses = job->settings->shows_addresses,
                                      .name = job->name,
                                      .rank = rank};
    struct view *view;

    return code_view_create(&request, &view, err) ?: screen_run(view, err);
}

/* Reports at most one failure for each module. It is an error only if no symbol can be shown. */
static int show_symbols(struct annotate_job *job, struct error *err)
{
    const struct annotate_settings *settings = job->settings;
    bool is_interactive = !settings->stdio && !settings->input.output &&
                          settings->format == FORMAT_TEXT && screen_is_available();
    AUTO_FREE VEC(struct error) failures = {0};
    AUTO_FREE_WITH(map_free) struct map failed_modules = {0};
    int status = 0;
    bool has_shown = false;

    for (size_t rank = 0; rank < job->symbols.count && !status && !(is_interactive && has_shown);
         rank++) {
        const struct sampled_symbol *sampled = &job->symbols.items[rank];
        AUTO_FREE_WITH(annotation_free) struct annotation annotation;
        struct error failure;

        if (annotation_build(&annotation, &job->request, sampled, &failure) == 0) {
            status =
                is_interactive ? browse(job, rank, err) : print_annotation(job, &annotation, err);
            has_shown = true;
        } else if (!map_put(&failed_modules, sampled->module->id)->number++) {
            vec_push(&failures, failure);
        }
    }
    if (!status && job->out)
        status = finish_output(job, err);
    vec_each (failure, &failures) {
        if (has_shown || failure != failures.items) {
            warning_print("%s. %s", failure->cause, failure->remedy);
        } else {
            *err = *failure;
            status = -ENOENT;
        }
    }
    return status;
}

static int run(const struct invocation *call, struct error *err)
{
    const struct annotate_settings *settings = call->settings;
    struct input input;
    struct annotate_job job = {
        .settings = settings,
        .replay = &input.replay,
        .name = settings->symbol ?: call->operands[0],
        .request = {.profile = &input.profile, .source_maps = settings->input.source_maps}};

    if (call->operand_count + !!settings->symbol > 1)
        return error_usage(err, "annotate takes one symbol; quote a name that has spaces");

    unsigned needs = settings->format == FORMAT_JSON ? INPUT_FOR_MACHINES : 0;
    int status =
        input_load(&input, call->program, &settings->input, needs, err)
            ?: profile_choose_series(&input.profile, settings->event, &job.request.series, err);

    if (!status) {
        AUTO_FREE_WITH(data_reader_free)
        struct data_reader data = {.symbolizer = input.profile.stacks->symbolizer};

        job.request.data = &data;
        job.series = &input.profile.series.items[job.request.series];
        status = choose_symbols(&job, err) ?: show_symbols(&job, err);
    }
    vec_free(&job.symbols);
    input_close(&input);
    return status;
}

#define FIELD(name) offsetof(struct annotate_settings, name)

static const struct option_spec annotate_options[] = {
    {'s', "symbol", OPTION_STRING, FIELD(symbol), "SYMBOL", "the function to annotate"},
    {'e', "event", OPTION_STRING, FIELD(event), "EVENT", "show this event, not the first"},
    {0, "percent-limit", OPTION_PERCENT, FIELD(percent_limit), "PERCENT",
     "with no symbol, print functions down to this share (default 1)"},
    {0, "addresses", OPTION_FLAG, FIELD(shows_addresses), NULL,
     "show addresses as objdump does, not offsets"},
    {0, "stdio", OPTION_FLAG, FIELD(stdio), NULL, "print text, even on a terminal"},
    {0, "stdio2", OPTION_FLAG, FIELD(stdio), NULL, NULL},
    {0, "tui", OPTION_CLEAR, FIELD(stdio), NULL, "be interactive on a terminal (default)"},
    {'l', "print-line", OPTION_IGNORED, 0, NULL, "list the hottest lines: the default"},
    FORMAT_OPTION(FIELD(format), TEXT_OR_JSON),
    {0},
};

static const struct option_group groups[] = {
    {input_file_options, FIELD(input)},
    {input_output_options, FIELD(input)},
    {annotate_options, 0},
    {input_source_options, FIELD(input)},
    {input_filter_options, FIELD(input)},
    {input_symbol_options, FIELD(input)},
    {0},
};

const struct command command_annotate = {
    .name = "annotate",
    .topic = TOPIC_READ,
    .summary = "show a function's source and instructions, each with its share",
    .operands = "[SYMBOL]",
    .description = "Shows where in a function the samples fell: source lines between the\n"
                   "instructions, with arrows for jumps and names for calls. With no symbol it\n"
                   "takes the hottest functions. It needs the binary, but no objdump.\n"
                   "\n"
                   "On a terminal it is interactive: press ? for the keys.",
    .examples = "perch-host annotate process_data --symbols build/\n"
                "perch-host annotate --stdio --symbol=process_data --sysroot rootfs/\n"
                "perch-host annotate --source-map /ci/work=src --symbols build/",
    .options = groups,
    .defaults = &(const struct annotate_settings){.percent_limit = 1},
    .settings_size = sizeof(struct annotate_settings),
    .run = run,
};
