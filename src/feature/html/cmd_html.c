#include "base/io/file.h"
#include "cli/destination.h"
#include "cli/input.h"
#include "count/import/import.h"
#include "profile/heap/finding_list.h"
#include "view/page/page.h"

struct settings {
    struct input_options input;
    const char *event;
    const char *stat;
    const char *title;
    uint64_t annotated;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec own_options[] = {
    {'e', "event", OPTION_STRING, FIELD(event), "EVENT", "the event to show first"},
    {0, "stat", OPTION_STRING, FIELD(stat), "FILE",
     "add the counters and the verdict of `perch stat --format json`"},
    {0, "title", OPTION_STRING, FIELD(title), "TEXT", "the heading"},
    {0, "annotate", OPTION_U64, FIELD(annotated), "N",
     "hold the code of each event's N hottest functions (default: 10); 0 shares no code"},
    {0},
};

static const struct option_group options[] = {
    {input_file_options, FIELD(input)},
    {input_output_options, FIELD(input)},
    {own_options, 0},
    {input_symbol_options, FIELD(input)},
    {input_source_options, FIELD(input)},
    {input_time_options, FIELD(input)},
    {input_filter_options, FIELD(input)},
    {0},
};

/* What was profiled, without the recorder's own options. */
static const char *default_title(const struct replay *replay)
{
    const char *command = capture_fact(&replay->capture, FACT_COMMAND_LINE);
    const char *workload = command ? strstr(command, " -- ") : NULL;

    if (workload)
        return workload + strlen(" -- ");
    return strcmp(replay->path, "-") == 0 ? "Profile" : path_name(replay->path);
}

static int write_page(const struct settings *settings, struct input *input,
                      const struct stat_result *stat, struct error *err)
{
    struct page page = {
        .replay = &input->replay,
        .profile = &input->profile,
        .heap = &input->heap,
        .title = settings->title ?: default_title(&input->replay),
        .stat = stat,
        .annotated = (size_t)settings->annotated,
        .source_maps = settings->input.source_maps,
    };
    int status = profile_choose_sampled_series(page.profile, settings->event, &page.series, err);

    /* A check has a result also for a program that allocates nothing. */
    if (!status || (capture_is_of_check(&input->replay.capture) && !settings->event))
        status = input_open_output(input, err);
    if (!status)
        page_write(&page, input->out);
    return status;
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    AUTO_FREE_WITH(stat_result_free) struct stat_result stat = {0};
    struct input input;
    int status = destination_check_not_terminal(settings->input.output, "report.html", err);

    if (!status && settings->stat)
        status = stat_result_import(&stat, settings->stat, &(struct result_rating){0}, err);
    if (status)
        return status;
    status = input_load(&input, call->program, &settings->input, INPUT_LINES | INPUT_TIMELINE, err)
                 ?: write_page(settings, &input, settings->stat ? &stat : NULL, err);
    return input_finish(&input, status, err);
}

const struct command command_html = {
    .name = "html",
    .topic = TOPIC_READ,
    .summary = "write the whole report as one page that works offline",
    .description =
        "Writes one HTML file to attach to a ticket. It holds the board and the capture's\n"
        "quality, a timeline of threads whose selection filters the rest, a flame graph,\n"
        "top-down and bottom-up tables, metrics by function, and the hottest functions'\n"
        "source and instructions.",
    .examples = "perch-host html --symbols build -o report.html\n"
                "perch-host html -i spike.data --stat stat.json --sysroot rootfs -o report.html",
    .options = options,
    .defaults = &(const struct settings){.annotated = 10},
    .settings_size = sizeof(struct settings),
    .run = run,
};
