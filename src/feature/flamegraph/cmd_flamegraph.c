#include "base/io/file.h"
#include "base/io/output.h"
#include "cli/destination.h"
#include "feature/flamegraph/flame_match.h"
#include "feature/flamegraph/flame_source.h"
#include "view/page/flame_svg.h"

enum {
    LEAST_WIDTH = 400,
    MOST_WIDTH = 100000
};

struct settings {
    struct input_options input;
    const char *event;
    const char *base;
    const char *title;
    uint64_t width;
    bool is_inverted;
    bool is_icicle;
    bool is_absolute;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec own_options[] = {
    {'e', "event", OPTION_STRING, FIELD(event), "EVENT", "which event, if there are several"},
    {0, "inverted", OPTION_FLAG, FIELD(is_inverted), NULL,
     "start from the sampled functions, with their callers below"},
    {0, "reverse", OPTION_FLAG, FIELD(is_inverted), NULL, NULL},
    {0, "icicle", OPTION_FLAG, FIELD(is_icicle), NULL, "draw the root at the top"},
    {0, "diff", OPTION_STRING, FIELD(base), "BEFORE",
     "colour what grew and shrank since this capture or folded text"},
    {0, "absolute", OPTION_FLAG, FIELD(is_absolute), NULL,
     "with --diff, compare amounts and not shares: for two runs of the same work"},
    {0, "title", OPTION_STRING, FIELD(title), "TEXT", "the heading"},
    {0, "width", OPTION_U64, FIELD(width), "PIXELS", "a fixed width (default: the window's)"},
    {0},
};

static const struct option_group options[] = {
    {input_file_options, FIELD(input)},
    {input_output_options, FIELD(input)},
    {own_options, 0},
    {input_symbol_options, FIELD(input)},
    {input_time_options, FIELD(input)},
    {input_filter_options, FIELD(input)},
    {0},
};

static int check_usage(const struct invocation *call, const char *path, struct error *err)
{
    const struct settings *settings = call->settings;

    if (call->operand_count + (settings->input.replay.path != NULL) > 1) {
        error_usage(err, "flamegraph draws one input");
        return error_remedy(err, "To compare two, write: flamegraph --diff BEFORE AFTER.");
    }
    if (settings->is_absolute && !settings->base)
        return error_usage(err, "--absolute needs --diff BEFORE");
    if (settings->width && (settings->width < LEAST_WIDTH || settings->width > MOST_WIDTH))
        return error_usage(err, "--width is from %d to %d pixels", LEAST_WIDTH, MOST_WIDTH);
    return destination_check_not_terminal(settings->input.output, "flame.svg", err)
           ?: destination_check_apart(settings->input.output, path, err)
           ?: settings->base ? destination_check_apart(settings->input.output, settings->base, err) : 0;
}

/* Folded text has no events, threads or times, and ignoring a filter would give a wrong picture. */
static int check_filters(const struct settings *settings, const struct flame_source *source,
                         bool has_capture, struct error *err)
{
    const struct input_options *input = &settings->input;

    if (!source->path || source->is_capture ||
        (!filter_options_are_set(&input->filter) &&
         (has_capture || !(settings->event || input->wants_off_cpu || input->wants_wall))))
        return 0;
    error_usage(err, "%s is folded text, which cannot be filtered", source->path);
    return error_remedy(err, "Give the capture, or give the option to `export --format folded`.");
}

static char *make_title(const struct flame_source *current, const struct flame_source *base)
{
    const char *name = strcmp(current->path, "-") == 0 ? "Flame graph" : path_name(current->path);
    const char *event = current->event ?: base->event;
    bool is_ambiguous = base->path && strcmp(path_name(base->path), name) == 0;

    return string_format("%s%s%s%s%s", event ?: "", event ? " in " : "",
                         !base->path    ? ""
                         : is_ambiguous ? base->path
                                        : path_name(base->path),
                         base->path ? " → " : "", is_ambiguous ? current->path : name);
}

static int write_picture(const struct settings *settings, const struct flame_tree *tree,
                         const struct flame_source *current, const struct flame_source *base,
                         struct error *err)
{
    AUTO_FREE char *title = make_title(current, base);
    struct flame_picture picture = {
        .tree = tree,
        .title = settings->title ?: title,
        .subtitle = current->description,
        .unit = current->unit,
        .event = current->event,
        .width = (unsigned)settings->width,
        .hangs_down = settings->is_inverted || settings->is_icicle,
        .is_comparison = base->path,
        .compares_amounts = settings->is_absolute,
    };
    FILE *out;
    int status = output_open(settings->input.output, stdout, &out, err);

    if (status)
        return status;
    flame_svg_write(&picture, out);
    return output_close(out, settings->input.output, err);
}

static int draw(const struct invocation *call, struct flame_source *current,
                struct flame_source *base, struct error *err)
{
    const struct settings *settings = call->settings;
    bool has_capture = current->is_capture || base->is_capture;
    bool has_two_captures = current->is_capture && base->is_capture;
    struct flame_request request = {
        .program = call->program,
        .options = &settings->input,
        .event = settings->event,
        .weighs_as_folded = base->path && current->is_capture != base->is_capture,
    };
    struct flame_options shown = {.is_inverted = settings->is_inverted};
    /* Two builds often differ in the program's name, and so in their threads'. */
    struct flame_options compared = {.omits_threads = has_two_captures, .tells_builds_apart = true};
    AUTO_FREE_WITH(flame_tree_free) struct flame_tree tree, matched;

    flame_tree_init(&tree, base->path ? compared : shown);
    flame_tree_init(&matched, shown);

    int status = check_filters(settings, current, has_capture, err)
                 ?: check_filters(settings, base, has_capture, err)
                 ?: flame_source_add(current, &request, &tree, FLAME_CURRENT, err);

    request.event = current->event ?: settings->event;
    if (!status && base->path)
        status = flame_source_add(base, &request, &tree, FLAME_BASE, err);
    flame_tree_shorten(&tree, settings->input.replay.wants_full_names);
    if (!status && base->path)
        flame_match(&tree, !has_two_captures, &matched);
    return status ?: write_picture(settings, base->path ? &matched : &tree, current, base, err);
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    const char *path = call->operands[0] ?: settings->input.replay.path;
    AUTO_FREE_WITH(flame_source_close) struct flame_source current = {0}, base = {0};
    int status = check_usage(call, path, err) ?: flame_source_open(&current, path, err);

    if (!status && settings->base)
        status = flame_source_open(&base, settings->base, err);
    return status ?: draw(call, &current, &base, err);
}

const struct command command_flamegraph = {
    .name = "flamegraph",
    .topic = TOPIC_READ,
    .summary = "draw a flame graph as a stand-alone SVG",
    .operands = "[FILE]",
    .description =
        "Draws the stacks of a capture, or of folded text (\"root;...;leaf WEIGHT\"). A\n"
        "frame's width is its share of the event. In a browser, click a frame to zoom,\n"
        "point at it for its figures, and press / to search.",
    .examples = "perch-host flamegraph --symbols build -o flame.svg\n"
                "perch-host flamegraph -e l2d_cache_refill --inverted -o refills.svg\n"
                "perch-host flamegraph --diff before.data after.data -o change.svg\n"
                "perch-host flamegraph out.folded -o flame.svg",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
