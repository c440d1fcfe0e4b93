#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io/output.h"
#include "cli/destination.h"
#include "count/import/import.h"
#include "feature/diff/profile_diff_view.h"
#include "feature/diff/stat_diff_view.h"

#define TEXT_PERCENT_LIMIT 0.5

struct diff_settings {
    struct input_options input;
    struct profile_diff_options profiles;
    struct result_rating rating;
    const char *sort;
    double percent_limit; /* NAN unless it was given */
    string_vec gates;
    bool excuses_noise;
    enum output_format format;
};

static const struct diff_settings defaults = {.sort = "dso,symbol", .percent_limit = NAN};

struct comparison {
    const struct diff_settings *settings;
    const char *paths[SIDE_COUNT];
    struct gates gates;
    FILE *out;
};

enum file_kind {
    KIND_UNKNOWN, /* a pipe, which cannot be looked at twice */
    KIND_RESULT,
    KIND_CAPTURE
};

static int find_kind(const char *path, enum file_kind *kind, struct error *err)
{
    struct stat info;

    *kind = KIND_UNKNOWN;
    if (strcmp(path, "-") == 0 || (stat(path, &info) == 0 && !S_ISREG(info.st_mode)))
        return 0;
    if (access(path, R_OK) < 0)
        return error_os(err, errno, "open %s", path);
    *kind = capture_is_at(path) ? KIND_CAPTURE : KIND_RESULT;
    return 0;
}

static int begin_output(struct comparison *comparison, const struct caveats *caveats,
                        struct error *err)
{
    vec_each (text, &caveats->texts)
        warning_print("%s", *text);
    return gates_check(&comparison->gates, err)
               ?: output_open(comparison->settings->input.output, stdout, &comparison->out, err);
}

static int end_output(struct comparison *comparison, struct error *err)
{
    return output_close(comparison->out, comparison->settings->input.output, err)
               ?: gates_have_failed(&comparison->gates);
}

static bool has_capture_options(const struct diff_settings *settings)
{
    return settings->profiles.event || settings->profiles.with_children ||
           settings->profiles.measure != DIFF_BY_WEIGHT || settings->sort != defaults.sort ||
           !isnan(settings->percent_limit) || filter_options_are_set(&settings->input.filter);
}

static int compare_results(struct comparison *comparison, struct error *err)
{
    const struct diff_settings *settings = comparison->settings;
    AUTO_FREE_WITH(stat_diff_free) struct stat_diff diff = {0};
    int status = 0;

    side_each (side) {
        diff.paths[side] = comparison->paths[side];
        status = status
                     ?: stat_result_import(&diff.results[side], diff.paths[side], &settings->rating,
                                           err);
    }
    if (status)
        return status;
    stat_diff_build(&diff);
    vec_each (pair, &diff.pairs)
        gates_offer(&comparison->gates, &pair->change);
    status = begin_output(comparison, &diff.caveats, err);
    if (status)
        return status;
    (settings->format == FORMAT_JSON ? stat_diff_write_json
                                     : stat_diff_print)(&diff, &comparison->gates, comparison->out);
    return end_output(comparison, err);
}

static int parse_order(const char *text, struct sort_order *order, struct error *err)
{
    int status = sort_order_parse(text, order, err);

    for (size_t i = 0; !status && i < order->count; i++) {
        enum sort_key key = order->keys[i];

        if (key != SORT_COMM && key != SORT_MODULE && key != SORT_SYMBOL)
            status = error_usage(err, "diff matches by comm, dso and symbol, and not by %s",
                                 sort_keys[key].name);
    }
    return status;
}

static int show_profiles(struct comparison *comparison, struct profile_diff *diff,
                         struct error *err)
{
    const struct diff_settings *settings = comparison->settings;
    double percent = settings->percent_limit;

    if (isnan(percent))
        percent = settings->format == FORMAT_JSON || diff->is_exact ? 0 : TEXT_PERCENT_LIMIT;
    profile_doubts_find(diff);
    gates_offer(&comparison->gates, &diff->total.change);
    vec_each (total, &diff->heap_totals)
        gates_offer(&comparison->gates, total);
    vec_each (entry, &diff->entries)
        gates_offer(&comparison->gates, &entry->change);

    int status = begin_output(comparison, &diff->caveats, err);

    if (status)
        return status;
    (settings->format == FORMAT_JSON ? profile_diff_write_json : profile_diff_print)(
        diff, percent / 100, &comparison->gates, comparison->out);
    return end_output(comparison, err);
}

static int compare_captures(struct comparison *comparison, const struct program *program,
                            struct error *err)
{
    const struct diff_settings *settings = comparison->settings;
    struct input_options options = settings->input;
    AUTO_FREE_WITH(profile_diff_free) struct profile_diff diff = {.options = settings->profiles};
    int status = parse_order(settings->sort, &diff.options.order, err);

    /* What is inlined differs from build to build. */
    options.no_inline = true;
    side_each (side) {
        options.replay.path = comparison->paths[side];
        status =
            status ?: input_load(&diff.sides[side].input, program, &options, INPUT_SHOWS_GAPS, err);
    }
    return status ?: profile_diff_build(&diff, err) ?: show_profiles(comparison, &diff, err);
}

static int compare(struct comparison *comparison, const struct program *program, struct error *err)
{
    const char *const *paths = comparison->paths;
    enum file_kind old, new;
    int status = find_kind(paths[SIDE_OLD], &old, err) ?: find_kind(paths[SIDE_NEW], &new, err);

    if (status)
        return status;
    if (old != KIND_CAPTURE && new != KIND_CAPTURE)
        return has_capture_options(comparison->settings)
                   ? error_usage(err,
                                 "-e, --by, --sort, --children, --percent-limit and the filters "
                                 "are for captures, and %s is not one",
                                 paths[SIDE_OLD])
                   : compare_results(comparison, err);
    if (old != KIND_RESULT && new != KIND_RESULT)
        return comparison->settings->rating.core
                   ? error_usage(err, "--core is for results of stat, and %s is a capture",
                                 paths[old != KIND_CAPTURE])
                   : compare_captures(comparison, program, err);
    error_usage(err, "%s is a capture, and %s is not", paths[old != KIND_CAPTURE],
                paths[old == KIND_CAPTURE]);
    return error_remedy(err, "Compare two captures, or two results of `perch stat --format json`.");
}

static int run(const struct invocation *call, struct error *err)
{
    const struct diff_settings *settings = call->settings;
    int count = call->operand_count;
    struct comparison comparison = {
        .settings = settings,
        .paths = {count > 1 ? call->operands[0] : CAPTURE_DEFAULT_PATH ".old",
                  count ? call->operands[count - 1] : CAPTURE_DEFAULT_PATH},
        .gates.excuses_noise = settings->excuses_noise,
    };
    int status = 0;

    if (count > SIDE_COUNT)
        return error_usage(err, "diff compares two files, not %d", count);
    if (strcmp(comparison.paths[SIDE_OLD], "-") == 0 &&
        strcmp(comparison.paths[SIDE_NEW], "-") == 0)
        return error_usage(err, "only one of the two can be standard input");
    if (settings->percent_limit < 0 || settings->percent_limit > 100)
        return error_usage(err, "--percent-limit takes a number from 0 to 100");
    side_each (side)
        status =
            status ?: destination_check_apart(settings->input.output, comparison.paths[side], err);
    status = status ?: gates_parse(&comparison.gates, &settings->gates, err);
    status = status ?: compare(&comparison, call->program, err);
    gates_free(&comparison.gates);
    return status;
}

#define FIELD(name) offsetof(struct diff_settings, name)

static const struct option_spec diff_options[] = {
    {0, "fail-if", OPTION_STRINGS, FIELD(gates), "CONDITION",
     "exit with status 1 if it holds, such as 'l2_mpki>+10%'; repeatable"},
    {0, "ignore-noise", OPTION_FLAG, FIELD(excuses_noise), NULL,
     "do not fail on a change that is within noise"},
    FORMAT_OPTION(FIELD(format), TEXT_OR_JSON),
    {0, "core", OPTION_STRING, FIELD(rating.core), "NAME",
     "counts from perf: the core that they are from, such as cortex-a53"},
    {0, "by", OPTION_CHOICE, FIELD(profiles.measure), "weight|share",
     "captures: compare time or events (default), or shares of the whole"},
    {'s', "sort", OPTION_STRING, FIELD(sort), "KEYS",
     "captures: match by some of comm, dso, symbol (default: dso,symbol)"},
    {0, "children", OPTION_FLAG, FIELD(profiles.with_children), NULL,
     "captures: count what a function calls as well"},
    {'e', "event", OPTION_STRING, FIELD(profiles.event), "EVENT", "captures: compare this event"},
    {0, "percent-limit", OPTION_DOUBLE, FIELD(percent_limit), "PERCENT",
     "captures: leave out what is under this share in both (default in text: 0.5)"},
    {0},
};

static const struct option_group groups[] = {
    {diff_options, 0},
    {input_output_options, FIELD(input)},
    {input_filter_options, FIELD(input)},
    {input_symbol_options, FIELD(input)},
    {0},
};

const struct command command_diff = {
    .name = "diff",
    .topic = TOPIC_READ,
    .summary = "compare two results of stat, or two captures",
    .operands = "[[OLD] NEW]",
    .description =
        "For two results of `perch stat --format json` or of `perf stat`: each figure's\n"
        "change, its interval from the repeats, and whether it is more than noise.\n"
        "For two captures, by default perf.data.old and perf.data: which functions\n"
        "grew and shrank.\n"
        "\n"
        "In a condition, a signed amount is a change: 'ipc<-5%' or 'l2_mpki>+2'.\n"
        "Without a sign it bounds the new value: 'l2_mpki>20'. For captures, it names a\n"
        "function, total, or a heap's peak_bytes, leaked_bytes and the like. A figure\n"
        "that was not measured fails its condition.",
    .examples = "perch diff old.json new.json --fail-if 'l2_mpki>+10%'\n"
                "perch diff\n"
                "perch-host diff old.data new.data --children --symbols build/",
    .options = groups,
    .defaults = &defaults,
    .settings_size = sizeof(struct diff_settings),
    .run = run,
};
