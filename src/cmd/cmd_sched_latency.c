#include <errno.h>

#include "base/file.h"
#include "cmd/sched_reading.h"
#include "view/sched_latency_view.h"

struct settings {
    struct sched_request request;
    const char *sort;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec own_options[] = {
    {'s', "sort", OPTION_STRING, FIELD(sort), "KEY,...", SCHED_SORT_KEYS " (default avg)"},
    {0},
};

static const struct option_group options[] = {{own_options, 0}, SCHED_READING_GROUPS, {0}};

static int print(const struct sched_latency *latency, const struct schedule *schedule,
                 const struct sched_request *request, struct error *err)
{
    FILE *out;

    if (!latency->threads.count) {
        error_set(err, ENODATA, "no thread that is asked for ran in %s", latency->replay->path);
        error_remedy(err, "`sched latency --all` shows those that did.");
        return -ENODATA;
    }

    int status = output_open(request->input.output, stdout, &out, err);

    if (status)
        return status;
    if (request->format == SCHED_FORMAT_JSON)
        sched_latency_write_json(latency, &schedule->totals, out);
    else
        sched_latency_print(latency, &schedule->totals, out);
    return output_close(out, request->input.output, err);
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct sched_order order = {0};
    struct input input;
    struct sched_latency latency = {.replay = &input.replay, .filter = &input.filter};
    struct schedule schedule = {
        .replay = &input.replay, .take = sched_latency_take, .context = &latency};
    int status = sched_order_parse(settings->sort ?: "avg,max,switch,runtime", &order, err);

    if (status)
        return status;
    status = sched_input_open(&input, call->program, &settings->request, err)
                 ?: schedule_read(&schedule, err);
    if (!status) {
        replay_warn_if_cut(&input.replay);
        schedule_warn_of_gaps(&schedule);
        sched_latency_finish(&latency);
        sched_latency_sort(&latency, &order);
        status = print(&latency, &schedule, &settings->request, err);
    }
    sched_latency_free(&latency);
    schedule_free(&schedule);
    input_close(&input);
    return status;
}

const struct command command_sched_latency = {
    .name = "sched latency",
    .topic = TOPIC_READ,
    .summary = "show how long each thread waited for a CPU, and who held it",
    .description =
        "Shows each thread's runtime and switches, and the average, 99th percentile and\n"
        "worst delay from a wake-up to the CPU. For the worst waits it says when they\n"
        "were and what ran instead. Real-time threads delayed over 1 ms are flagged.\n"
        "\n"
        "It reads the captures of `perch sched record` and of `perf sched record`.",
    .examples = "perch sched latency --sort max\n"
                "perch sched latency --comms control --format json",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
