#include <unistd.h>

#include "base/clock.h"
#include "base/io/output.h"
#include "base/text.h"
#include "cli/board/sampling_options.h"
#include "cli/board/target_options.h"
#include "cli/input.h"
#include "cli/report_options.h"
#include "count/meter.h"
#include "feature/top/live_profile.h"
#include "feature/top/top_view.h"
#include "kernel/sysfs.h"
#include "record/loop.h"
#include "record/problems.h"
#include "view/terminal/browser.h"

#define SHORTEST_DELAY_NS (100 * NS_PER_MS)
#define FIRST_PICTURE_NS (500 * NS_PER_MS)
#define METER_INTERVAL_NS (200 * NS_PER_MS)

struct top_settings {
    struct target_request target;
    struct sampling_request sampling;
    struct table_request table;
    struct filter_options filter;
    uint64_t delay_ns;
    uint64_t half_life_ns;
    uint64_t duration_ns;
    uint64_t entries;
    enum output_format format;
    bool forgets;
    bool no_metrics;
    bool stdio;
    bool wants_full_names;
};

struct top {
    const struct top_settings *settings;
    struct report_options options;

    struct signals signals;
    struct topology topology;
    struct event_list events;
    struct target target;
    struct source source;
    struct filter filter;
    struct live_profile live;
    struct meter *meter; /* or NULL */
    const char *title;
    struct arena arena;

    struct screen screen;
    struct view *browser; /* NULL when printing */
    struct live_controls controls;
    struct arena headline_arena;

    uint64_t start_ns, refresh_due_ns, meter_due_ns;
};

static int open_source(struct top *top, struct error *err)
{
    const struct top_settings *settings = top->settings;
    struct source_options options = {
        .events = &top->events, .target = &top->target, .keeps_names = true};

    top->events.topology = &top->topology;
    return sampling_request_parse(&settings->sampling, &options, err)
               ?: filter_init(&top->filter, &settings->filter, err)
               ?: target_open(&top->target, &settings->target, false, err)
               ?: signals_open(&top->signals, err)
               ?: topology_read(&top->topology, sysfs_root(), settings->sampling.board, err)
               ?: sampling_request_events(&settings->sampling, "cycles", &top->events, err)
               ?: source_open(&top->source, &options, err);
}

static void start_profile(struct top *top)
{
    const struct top_settings *settings = top->settings;
    struct report_options *options = &top->options;
    bool fades = !settings->forgets && settings->format == FORMAT_TEXT;

    top->live = (struct live_profile){
        .source = &top->source,
        .filter = &top->filter,
        .half_life_ns = fades ? settings->half_life_ns : 0,
        .keeps_cpus = sort_order_has(&options->histogram.order, SORT_CPU),
        .wants_full_names = settings->wants_full_names,
        .is_for_machines = settings->format == FORMAT_JSON,
    };
    live_profile_init(&top->live);

    bool has_stacks = top->live.shown.series.items[0].has_stacks;

    options->is_side_by_side = top->live.shown.series.count > 1 && !has_stacks;
    options->histogram.ranks_by_total = !settings->table.no_children;
    report_options_fit_stacks(options, &top->live.shown);
    if (!has_stacks && settings->table.children)
        warning_print("--children needs stacks: add -g");
}

static int open_screen(struct top *top, struct error *err)
{
    struct browser_options options = {.profile = &top->live.shown,
                                      .capture = &top->source.capture,
                                      .title = top->title,
                                      .report = top->options,
                                      .notes.quality = &top->live.quality,
                                      .notes.samples = &top->source.totals.samples,
                                      .notes.lost = &top->source.totals.lost,
                                      .live = &top->controls};

    top->browser = browser_create(&options);
    return screen_open(&top->screen, top->browser, err);
}

static int open_top(struct top *top, struct error *err)
{
    const struct top_settings *settings = top->settings;
    int status = open_source(top, err);
    AUTO_FREE struct buffer target = {0};
    struct error failure;

    if (status)
        return status;
    target_describe(&top->target, &target);
    top->title = text_clean(&top->arena, buffer_text(&target));
    start_profile(top);
    if (!settings->stdio && settings->format == FORMAT_TEXT && screen_is_available())
        status = open_screen(top, err);
    source_print_remarks(&top->source);
    if (!settings->no_metrics &&
        meter_open(&top->topology, &top->target, HEADLINE_METRICS, &top->meter, &failure))
        warning_print("there are no headline metrics: %s", failure.cause);
    return status;
}

static void close_top(struct top *top)
{
    screen_close(&top->screen);
    meter_close(top->meter);
    live_profile_free(&top->live);
    filter_free(&top->filter);
    source_close(&top->source);
    target_close(&top->target);
    event_list_free(&top->events);
    topology_free(&top->topology);
    signals_close(&top->signals);
    arena_free(&top->headline_arena);
    arena_free(&top->arena);
}

static void print_report(struct top *top, struct top_snapshot snapshot, uint32_t series)
{
    const struct top_settings *settings = top->settings;
    struct report_options options = top->options;
    AUTO_FREE_WITH(report_free) struct report report;

    options.histogram.series = series;
    report_build(&report, &top->live.shown, &top->source.capture, &options);
    if (settings->entries && settings->entries < report.histogram.ranked.count)
        report.histogram.ranked.count = (size_t)settings->entries;
    snapshot.report = &report;
    if (settings->format == FORMAT_JSON)
        top_write_json(&snapshot, stdout);
    else
        top_print_snapshot(&snapshot, stdout);
}

static int refresh(struct top *top, struct error *err)
{
    const struct top_settings *settings = top->settings;
    const struct figures *figures = top->meter ? meter_read(top->meter) : NULL;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    top->refresh_due_ns =
        MAX(top->refresh_due_ns + settings->delay_ns, now + settings->delay_ns / 2);
    if (top->controls.is_frozen)
        return 0;
    live_profile_refresh(&top->live, now);
    if (top->browser) {
        arena_free(&top->headline_arena);
        if (figures)
            top->controls.headline = top_headline(figures, &top->headline_arena);
        browser_reload(top->browser);
        screen_draw(&top->screen);
        return 0;
    }

    struct top_snapshot snapshot = {.source = &top->source,
                                    .quality = &top->live.quality,
                                    .figures = figures,
                                    .target = top->title,
                                    .elapsed_ns = now - top->start_ns};
    bool has_one_table = top->options.is_side_by_side || settings->format == FORMAT_JSON;

    for (uint32_t series = 0; series < (has_one_table ? 1 : top->live.shown.series.count); series++)
        print_report(top, snapshot, series);
    return output_close(stdout, NULL, err);
}

static void obey_controls(struct top *top)
{
    if (top->controls.wants_reset) {
        live_profile_reset(&top->live);
        top->controls.is_frozen = top->controls.wants_reset = false;
        top->refresh_due_ns = 0;
    }
    top->live.is_paused = top->controls.is_frozen;
}

/* Acts on keys, and refreshes when that is due. */
static int step(struct recording_loop *loop, struct error *err)
{
    struct top *top = loop->context;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    if (top->browser && (loop->signal_events || loop->input.revents) &&
        !screen_take_keys(&top->screen, loop->input.revents)) {
        loop->end = LOOP_END_STEP;
        return 0;
    }
    obey_controls(top);
    if (top->meter && now >= top->meter_due_ns) {
        top->meter_due_ns = now + METER_INTERVAL_NS;
        meter_keep_up(top->meter);
    }

    int status = now >= top->refresh_due_ns ? refresh(top, err) : 0;

    loop->step_due_ns = top->refresh_due_ns;
    return status;
}

static int watch(struct top *top, struct error *err)
{
    const struct top_settings *settings = top->settings;
    bool is_json = settings->format == FORMAT_JSON;
    uint64_t duration = settings->duration_ns ?: is_json ? settings->delay_ns : 0;

    source_start(&top->source);
    top->start_ns = clock_ns(CLOCK_MONOTONIC);
    top->refresh_due_ns = is_json ? UINT64_MAX : top->start_ns + settings->delay_ns;
    if (top->browser) {
        top->refresh_due_ns = MIN(top->refresh_due_ns, top->start_ns + FIRST_PICTURE_NS);
        screen_draw(&top->screen);
    }

    struct recording_loop loop = {.source = &top->source,
                                  .sink = &top->live.sink,
                                  .signals = &top->signals,
                                  .target = &top->target,
                                  .end_ns = duration ? top->start_ns + duration : 0,
                                  .input = {STDIN_FILENO, top->browser ? POLLIN : 0, 0},
                                  .step = step,
                                  .context = top};
    int status = recording_loop_run(&loop, err);

    screen_close(&top->screen);
    if (status == SINK_NO_MEMORY)
        return error_set(err, ENOMEM, "stopped, because memory is nearly out");

    /* The browser's last table is printed as text only if the target has ended. */
    if (top->browser && loop.end != LOOP_END_TARGET)
        return status;
    top->browser = NULL;
    top->controls.is_frozen = false;
    status = status ?: source_stop(&top->source, &top->live.sink, err) ?: refresh(top, err);
    recording_problems_print(&top->source.totals);
    if (!status && loop.end == LOOP_END_TARGET)
        warning_print("%s has ended", top->title);
    return status;
}

static int run(const struct invocation *call, struct error *err)
{
    struct top top = {.settings = call->settings};

    if (top.settings->delay_ns < SHORTEST_DELAY_NS)
        return error_usage(err, "--delay takes at least %s",
                           format_duration(SHORTEST_DELAY_NS).text);

    int status = table_request_apply(&top.settings->table, "dso,symbol", call->program, NULL, &top.options, err)
                     ?: open_top(&top, err) ?: watch(&top, err);

    close_top(&top);

    /* As after `top | head`. */
    return status == -EPIPE ? 0 : status;
}

#define FIELD(name) offsetof(struct top_settings, name)

static const struct option_spec top_options[] = {
    {'d', "delay", OPTION_DURATION, FIELD(delay_ns), "TIME", "refresh this often (default 2s)"},
    {0, "half-life", OPTION_DURATION, FIELD(half_life_ns), "TIME",
     "a sample this old counts for half (default 2s)"},
    {'z', "zero", OPTION_FLAG, FIELD(forgets), NULL, "show only samples since the last refresh"},
    {0, "duration", OPTION_DURATION, FIELD(duration_ns), "TIME", "stop after this long"},
    {0, "stdio", OPTION_FLAG, FIELD(stdio), NULL, "print snapshots, even on a terminal"},
    {0, "tui", OPTION_CLEAR, FIELD(stdio), NULL, "be interactive on a terminal (default)"},
    {'E', "entries", OPTION_U64, FIELD(entries), "N", "print this many (default 15; 0 for all)"},
    FORMAT_OPTION(FIELD(format), TEXT_OR_JSON),
    FULL_NAMES_OPTION(FIELD(wants_full_names)),
    {0, "no-metrics", OPTION_FLAG, FIELD(no_metrics), NULL,
     "leave out the headline, and the counters that it takes"},
    {0, "comms", OPTION_STRINGS, FIELD(filter.comms), "NAME,...", "only threads with these names"},
    {0, "dsos", OPTION_STRINGS, FIELD(filter.modules), "NAME,...", "only samples in these modules"},
    {0},
};

static const struct option_group groups[] = {
    {target_options, FIELD(target)},
    {sampling_event_options, FIELD(sampling)},
    {sampling_stack_options, FIELD(sampling)},
    {sampling_ring_options, FIELD(sampling)},
    {table_request_options, FIELD(table)},
    {top_options, 0},
    {0},
};

const struct command command_top = {
    .name = "top",
    .topic = TOPIC_MEASURE,
    .summary = "show the functions that are hottest now",
    .description = "Samples the whole board, or what -p names, and shows the hottest functions.\n"
                   "Older samples fade. Where the PMU can count them, IPC and the L2 cache's\n"
                   "figures stand above the table. It writes no file.\n"
                   "\n"
                   "On a terminal it is interactive: press ? for the keys. --format json prints\n"
                   "one snapshot, of all of --duration.",
    .examples = "perch top\n"
                "perch top -g -p $(pidof app)\n"
                "perch top -e cycles:k\n"
                "perch top --stdio -d 5 -E 10 --sort comm,symbol",
    .options = groups,
    .defaults = &(const struct top_settings){.delay_ns = 2 * NS_PER_S,
                                             .half_life_ns = 2 * NS_PER_S,
                                             .entries = 15},
    .settings_size = sizeof(struct top_settings),
    .run = run,
};
