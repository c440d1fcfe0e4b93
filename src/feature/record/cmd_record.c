#include "cli/board/recording.h"
#include "cli/board/target_options.h"
#include "record/events/off_cpu_events.h"

struct settings {
    struct recording_request recording;
    bool wants_off_cpu;
};

static const struct option_spec own_options[] = {
    {0, "off-cpu", OPTION_FLAG, offsetof(struct settings, wants_off_cpu), NULL,
     "also record where and how long threads wait; implies -g"},
    {0},
};

static const struct option_group options[] = {
    {target_options, offsetof(struct settings, recording.target)},
    {sampling_event_options, offsetof(struct settings, recording.sampling)},
    {sampling_stack_options, offsetof(struct settings, recording.sampling)},
    {own_options, 0},
    {sampling_ring_options, offsetof(struct settings, recording.sampling)},
    {recording_options, offsetof(struct settings, recording)},
    {0},
};

static void point_to_off_cpu(void *context, struct capture *capture)
{
    (void)context;
    if (vec_any(event, &capture->events,
                strcmp((*event)->name, SWITCH_EVENT) == 0 &&
                    (*event)->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
        capture_add_fact(capture, FACT_REMARK,
                         SWITCH_EVENT " counts switches, however long each wait is. For the "
                                      "time spent waiting, record with --off-cpu");
}

static int run(const struct invocation *call, struct error *err)
{
    struct settings *settings = call->settings;
    struct recording_style plain = {.add_facts = point_to_off_cpu};
    struct recording_style off_cpu = {.reader = "report --off-cpu",
                                      .context = &(struct off_cpu_events){0},
                                      .dumps_stacks = true,
                                      .add_events = off_cpu_add_events,
                                      .tune = off_cpu_tune,
                                      .add_facts = off_cpu_add_facts};

    settings->recording.sampling.wants_stacks |= settings->wants_off_cpu;
    return recording_run(&settings->recording, settings->wants_off_cpu ? &off_cpu : &plain, call,
                         err);
}

const struct command command_record = {
    .name = "record",
    .topic = TOPIC_MEASURE,
    .summary = "sample a command, a process or the whole board into a capture",
    .operands = "[--] [COMMAND...]",
    .description = "Samples where the CPUs spend their time, or where another event happens, and\n"
                   "writes a perf.data. With -g, call stacks are unwound here, with no need for\n"
                   "frame pointers.\n"
                   "\n"
                   "With -p, -t, -a, -C or -G, the command only sets how long to record. With no\n"
                   "command, Ctrl-C ends the recording. An older capture is kept as FILE.old.",
    .examples = "perch record -g ./app\n"
                "perch record -F 99 -g -p $(pidof app) -o spike.data -- sleep 30\n"
                "perch record -e l2d_cache_refill -g ./app\n"
                "perch record --off-cpu -p $(pidof app) -- sleep 10\n"
                "perch record -M ipc,l2_mpki ./app\n"
                "perch record -a -g --duration 10s --max-size 4M",
    .runs_command = true,
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
