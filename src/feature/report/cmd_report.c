#include <strings.h>

#include "base/io/output.h"
#include "base/text.h"
#include "cli/input.h"
#include "cli/report_options.h"
#include "feature/report/latency_histogram.h"
#include "view/next_command.h"
#include "view/terminal/browser.h"
#include "view/text/capture_info.h"
#include "view/text/report_advice.h"
#include "view/text/report_json.h"
#include "view/text/report_text.h"
#include "view/text/wait_summary.h"

/* With more events than this, as from -e 'syscalls:*', each gets its own table. */
enum {
    MOST_EVENTS_SIDE_BY_SIDE = 12
};

struct report_settings {
    struct input_options input;
    struct table_request table;
    struct report_layout layout;
    const char *event;
    const char *call_graph;
    string_vec live_pids;
    enum output_format format;
    enum {
        PERCENTAGE_ABSOLUTE,
        PERCENTAGE_RELATIVE
    } percentage;
    bool stdio;
    bool shows_header;
    bool is_inverted;
    bool no_group;
    bool shows_weight;
    bool wants_latency;
};

/* What the options ask for, before the capture says whether it has stacks or several events. */
struct report_plan {
    const struct report_settings *settings;
    struct report_options options;
    bool has_graph_limit;
};

static int refuse_live_view(const struct report_settings *settings, struct error *err)
{
    AUTO_FREE struct buffer pid = {0};

    text_append_shell_word(&pid, settings->live_pids.items[0]);
    error_usage(err, "report reads a capture, and does not watch a process");
    return error_remedy(
        err,
        "For a live view, run `perch top -p %s`; to pick a process out of a capture, "
        "use --pid %s.",
        buffer_text(&pid), buffer_text(&pid));
}

static bool take_graph_word(struct report_plan *plan, const char *word)
{
    static const char *const orders[] = {"none", "caller", "callee"};
    double percent;

    for (enum graph_order order = 0; order < COUNT_OF(orders); order++) {
        if (strcasecmp(word, orders[order]) == 0) {
            if (!plan->options.has_graph_order || plan->options.graph_order != GRAPH_NONE)
                plan->options.graph_order = order;
            plan->options.has_graph_order = true;
            return true;
        }
    }
    /* In perf, a second number is not a percentage. */
    if (!plan->has_graph_limit && number_parse_double(word, &percent)) {
        plan->options.least_graph_share = percent / 100;
        plan->has_graph_limit = true;
        return percent >= 0 && percent <= 100;
    }
    if (strcasecmp(word, "fractal") == 0) {
        plan->options.is_fractal = true;
        return true;
    }
    /* perf's names for what is the default. */
    return !*word || strcasecmp(word, "graph") == 0 || strcasecmp(word, "function") == 0 ||
           strcasecmp(word, "percent") == 0;
}

static int refuse_graph_word(const struct replay_options *input, const char *word,
                             struct error *err)
{
    AUTO_FREE struct buffer options = {0};

    next_command_add_input(&options, input->path, &input->sources);
    error_usage(err, "--call-graph does not take '%s'", word);
    if (strcasecmp(word, "folded") == 0 || strcasecmp(word, "flat") == 0)
        return error_remedy(
            err, "For whole stacks, one a line, run: perch-host export --format folded%s",
            buffer_text(&options));
    return error_remedy(err, "It takes caller, callee or none, graph or fractal, and the least "
                             "percentage to show: -g caller,2");
}

static int plan_report(struct report_plan *plan, const struct program *program, struct error *err)
{
    const struct report_settings *settings = plan->settings;
    AUTO_FREE char *words = string_copy(settings->call_graph ?: "");
    char *rest = words;

    if (settings->live_pids.count)
        return refuse_live_view(settings, err);
    if (settings->layout.separator && !settings->layout.separator[0])
        return error_usage(err, "--field-separator cannot be empty");

    int status = table_request_apply(&settings->table, "comm,dso,symbol", program, &settings->input,
                                     &plan->options, err);

    if (settings->is_inverted)
        take_graph_word(plan, "caller");
    for (char *word; !status && (word = strsep(&rest, ","));) {
        if (!take_graph_word(plan, text_trim(word)))
            status = refuse_graph_word(&settings->input.replay, word, err);
    }
    plan->options.is_relative = settings->percentage == PERCENTAGE_RELATIVE;
    plan->options.hides_metrics = settings->no_group && settings->format == FORMAT_TEXT;
    plan->options.shows_weight = settings->shows_weight;
    return status;
}

static bool asks_for_stacks(const struct report_plan *plan)
{
    bool declines_graph = plan->options.has_graph_order && plan->options.graph_order == GRAPH_NONE;

    return plan->settings->table.children || (plan->settings->call_graph && !declines_graph);
}

static bool is_side_by_side(const struct report_plan *plan, const struct profile *profile)
{
    size_t count = count_series_with_samples(profile);

    return count > 1 && count <= MOST_EVENTS_SIDE_BY_SIDE && !plan->settings->event &&
           !plan->settings->no_group && !asks_for_stacks(plan);
}

static struct report_options options_for(const struct report_plan *plan,
                                         const struct profile *profile, uint32_t series)
{
    struct report_options options = plan->options;

    options.is_side_by_side = is_side_by_side(plan, profile);
    options.histogram.series = series;
    options.histogram.ranks_by_total =
        !plan->settings->table.no_children && !profile->series.items[series].has_only_callers;
    return options;
}

/* A printed report cannot change later, so it skips the work that it would not show. */
static void fit_to_print(struct report_options *options, const struct report_settings *settings,
                         const struct profile *profile)
{
    struct histogram_options *histogram = &options->histogram;

    report_options_fit_stacks(options, profile);
    if (settings->format == FORMAT_JSON && !settings->call_graph)
        options->graph_order = GRAPH_NONE;
    histogram->follows_stacks = histogram->ranks_by_total || options->graph_order != GRAPH_NONE;
    options->hides_metrics |= settings->format == FORMAT_TEXT &&
                              count_series_with_samples(profile) > MOST_EVENTS_SIDE_BY_SIDE;
    histogram->ignores_other_series = options->hides_metrics;
}

static void print_report(const struct report_plan *plan, struct input *input, uint32_t series,
                         FILE *out)
{
    const struct report_layout *layout = &plan->settings->layout;
    struct report_options options = options_for(plan, &input->profile, series);
    AUTO_FREE_WITH(report_free) struct report report;

    fit_to_print(&options, plan->settings, &input->profile);
    report_build(&report, &input->profile, &input->replay.capture, &options);
    if (plan->settings->format == FORMAT_JSON) {
        report_write_json(&report, &input->replay, out);
    } else if (layout->is_quiet) {
        report_print_table(&report, layout, out);
    } else {
        report_print_events(&report, out);
        wait_summary_print(&input->profile, series, out);
        report_print_table(&report, layout, out);
        report_print_advice(&report, &input->replay, out);
    }
}

static void print_reports(const struct report_plan *plan, struct input *input, uint32_t series,
                          FILE *out)
{
    const struct report_settings *settings = plan->settings;
    const struct profile *profile = &input->profile;
    bool is_text = settings->format == FORMAT_TEXT;
    bool takes_each_event = is_text && !settings->event && !is_side_by_side(plan, profile);

    output_buffer_fully(out);
    if (is_text && settings->shows_header)
        capture_print_header(&input->replay.capture, out);
    if (is_text && !settings->layout.is_quiet) {
        report_print_preamble(&input->replay, out);
        latency_histograms_print(&input->calls, "# ", out);
    }
    print_report(plan, input, series, out);
    while (takes_each_event && ++series < profile->series.count) {
        if (profile->series.items[series].samples)
            print_report(plan, input, series, out);
    }
}

static bool is_interactive(const struct report_settings *settings)
{
    return !settings->stdio && !settings->input.output && settings->format == FORMAT_TEXT &&
           !settings->layout.is_quiet && !settings->layout.separator && screen_is_available();
}

static int browse(const struct report_plan *plan, const struct program *program,
                  struct input *input, uint32_t series, struct error *err)
{
    const struct capture_totals *totals = replay_totals(&input->replay);
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    struct browser_options options = {
        .profile = &input->profile,
        .capture = &input->replay.capture,
        .title = text_clean(&arena, input->replay.path),
        .report = options_for(plan, &input->profile, series),
        .notes.quality = &input->replay.quality,
        .notes.samples = &totals->samples,
        .notes.lost = &totals->lost,
        .notes.replay = &input->replay,
        .notes.is_truncated = totals->is_truncated,
        .annotator = program->annotator,
        .source_maps = plan->settings->input.source_maps,
    };

    return screen_run(browser_create(&options), err);
}

static int print_latencies(const struct report_settings *settings, struct input *input,
                           struct error *err)
{
    if (!input->calls.by_entry_event.count) {
        error_set(err, ENODATA, "%s has no call whose entry and return were both seen",
                  input->replay.path);
        return error_remedy(err, "Record both, as in: -e kprobe:vfs_read,kretprobe:vfs_read");
    }

    int status = input_open_output(input, err);

    if (!status && settings->format == FORMAT_JSON)
        latency_histograms_write_json(&input->calls, input->out);
    else if (!status)
        latency_histograms_print(&input->calls, "", input->out);
    return status;
}

static int show(const struct report_plan *plan, const struct program *program, struct input *input,
                struct error *err)
{
    uint32_t series;
    int status = profile_choose_series(&input->profile, plan->settings->event, &series, err);

    if (status)
        return status;
    if (sort_order_has_data(&plan->options.histogram.order))
        program->annotator->label_data(&input->profile);
    if (asks_for_stacks(plan) && !input->profile.series.items[series].has_stacks)
        warning_print(sort_order_has_data(&plan->options.histogram.order)
                          ? "a report by type has no call graph"
                          : "the capture has no stacks: record with -g to get them");
    if (plan->settings->table.children && input->profile.series.items[series].has_only_callers)
        warning_print("the capture has only direct callers, so --children is left out");
    if (is_interactive(plan->settings))
        return browse(plan, program, input, series, err);
    status = input_open_output(input, err);
    if (!status)
        print_reports(plan, input, series, input->out);
    return status;
}

static int run(const struct invocation *call, struct error *err)
{
    struct report_plan plan = {.settings = call->settings};
    struct input input;
    int status = plan_report(&plan, call->program, err);

    if (status)
        return status;

    unsigned needs = sort_order_has(&plan.options.histogram.order, SORT_SRCLINE) ? INPUT_LINES : 0;

    if (plan.settings->format != FORMAT_TEXT || plan.settings->layout.separator)
        needs |= INPUT_FOR_MACHINES;
    status = input_load(&input, call->program, &plan.settings->input, needs | INPUT_CALLS, err);

    /* A heap capture shows one measure at a time, never several side by side. */
    if (!status && input.heap.largest && !plan.settings->event)
        ((struct report_settings *)call->settings)->event = heap_measures->name;
    if (!status && plan.settings->wants_latency)
        status = print_latencies(plan.settings, &input, err);
    else if (!status)
        status = show(&plan, call->program, &input, err);
    return input_finish(&input, status, err);
}

#define FIELD(name) offsetof(struct report_settings, name)

static const struct option_spec report_options[] = {
    {'g', "call-graph", OPTION_OPTIONAL, FIELD(call_graph), "caller|callee|none|graph|fractal",
     "how to draw call graphs; add the least percentage: caller,2"},
    {'G', "inverted", OPTION_FLAG, FIELD(is_inverted), NULL, "the same as -g caller"},
    {0, "header", OPTION_FLAG, FIELD(shows_header), NULL,
     "start with comments on the board and the events"},
    {'e', "event", OPTION_STRING, FIELD(event), "EVENT", "show this event alone"},
    {0, "latency", OPTION_FLAG, FIELD(wants_latency), NULL,
     "show only how long probed functions took, from entry to return"},
    {0, "no-group", OPTION_FLAG, FIELD(no_group), NULL, "print a plain table for each event"},
    {0, "group", OPTION_CLEAR, FIELD(no_group), NULL, "put events side by side (default)"},
    {0, "show-total-period", OPTION_FLAG, FIELD(shows_weight), NULL, "add a column of periods"},
    {0, "percentage", OPTION_CHOICE, FIELD(percentage), "absolute|relative",
     "shares of the whole capture, or of what the filters take"},
    {0, "stdio", OPTION_FLAG, FIELD(stdio), NULL, "print text, even on a terminal"},
    {0, "tui", OPTION_CLEAR, FIELD(stdio), NULL, "be interactive on a terminal (default)"},
    FORMAT_OPTION(FIELD(format), TEXT_OR_JSON),
    {'q', "quiet", OPTION_FLAG, FIELD(layout.is_quiet), NULL, "print no headings or hints"},
    {'t', "field-separator", OPTION_STRING, FIELD(layout.separator), "TEXT",
     "put this between unpadded columns"},
    {'p', "process", OPTION_PIDS, FIELD(live_pids), "PID", "refused: see --pid, and `top -p`"},
    {0},
};

static const struct option_group groups[] = {
    {input_file_options, FIELD(input)},    {input_output_options, FIELD(input)},
    {table_request_options, FIELD(table)}, {report_options, 0},
    {input_time_options, FIELD(input)},    {input_filter_options, FIELD(input)},
    {input_symbol_options, FIELD(input)},  {input_source_options, FIELD(input)},
    {input_habit_options, FIELD(input)},   {0},
};

const struct command command_report = {
    .name = "report",
    .topic = TOPIC_READ,
    .summary = "show where the samples of a capture fell",
    .description = "Groups the samples of a capture by command, module and function, and shows\n"
                   "each one's share. With stacks it adds who calls what; with several events,\n"
                   "they stand side by side, with metrics such as IPC for each function.\n"
                   "\n"
                   "On a terminal it is interactive: press ? for the keys.",
    .examples = "perch report\n"
                "perch report --stdio --no-children -g callee --percent-limit 1\n"
                "perch-host report --symbols build/ --sort symbol,srcline",
    .options = groups,
    .settings_size = sizeof(struct report_settings),
    .run = run,
};
