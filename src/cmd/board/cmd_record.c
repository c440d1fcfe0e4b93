#include "cmd/board/recording.h"
#include "cmd/board/target_options.h"

struct settings {
    struct recording_request recording;
};

static const struct option_group options[] = {
    {target_options, offsetof(struct settings, recording.target)},
    {sampling_event_options, offsetof(struct settings, recording.sampling)},
    {sampling_stack_options, offsetof(struct settings, recording.sampling)},
    {sampling_ring_options, offsetof(struct settings, recording.sampling)},
    {recording_options, offsetof(struct settings, recording)},
    {0},
};

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;

    return recording_run(&settings->recording, &(struct recording_style){0}, call, err);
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
                "perch record -M ipc,l2_mpki ./app\n"
                "perch record -a -g --duration 10s --max-size 4M",
    .runs_command = true,
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
