#include "cli/board/heap_recording.h"
#include "feature/heap/heap_report.h"

struct settings {
    struct heap_request request;
    struct heap_report_settings report;
};

#define FIELD(name) offsetof(struct settings, request.name)

static const struct option_spec own_options[] = {
    {'p', "pid", OPTION_PIDS, FIELD(recording.request.target.processes), "PID|NAME",
     "attach to running processes, and leave them running"},
    {0, "sample", OPTION_SIZE, FIELD(sample_interval), "BYTES",
     "estimate from one block in about this many bytes, such as 512K"},
    {0, "allocator", OPTION_STRINGS, FIELD(allocators), "alloc=F,size=N,free=G",
     "also follow a pool's functions; N is the size's argument, from 1; repeatable"},
    {0},
};

const struct command command_heap_record = {
    .name = "heap record",
    .topic = TOPIC_MEASURE,
    .summary = "record every allocation with its stack, and scan for leaks",
    .operands = "[--] [COMMAND...]",
    .description =
        "Follows malloc, new and mmap in a command and its children, for `heap report`.\n"
        "The program needs no rebuild, and the kernel no perf events.\n"
        "\n"
        "With -p, the command only sets how long to record, and blocks from before are\n"
        "unknown. SIGUSR1 to perch scans for leaks without ending the recording.",
    .examples = "perch heap record ./app\n"
                "perch heap record -p $(pidof app) --duration 10m\n"
                "perch heap record --sample 512K -p app -o /data/heap.data\n"
                "perch heap record --allocator alloc=rte_malloc,size=2,free=rte_free ./app",
    .runs_command = true,
    .options =
        (const struct option_group[]){{own_options, 0}, {recording_options, FIELD(recording)}, {0}},
    .settings_size = sizeof(struct heap_request),
    .run = heap_recording_run,
};

static int run(const struct invocation *call, struct error *err)
{
    return agent_recording_and_report(call, &command_heap_record, &command_heap_report,
                                      &((struct settings *)call->settings)->report.input, err);
}

const struct command command_heap = {
    .name = "heap",
    .topic = TOPIC_MEASURE,
    .summary = "show who holds a program's memory, what leaks and what grows",
    .operands = "[--] [COMMAND...]",
    .description =
        "Runs `heap record` and then `heap report`. The capture is kept, for source lines\n"
        "and pictures on the workstation.",
    .examples = "perch heap ./app\n"
                "perch heap -p $(pidof app) --duration 60",
    .runs_command = true,
    .options =
        (const struct option_group[]){{own_options, 0},
                                      {recording_options, FIELD(recording)},
                                      {heap_layout_options, offsetof(struct settings, report)},
                                      {input_name_options, offsetof(struct settings, report.input)},
                                      {0}},
    .defaults = &(const struct settings){.report = HEAP_REPORT_DEFAULTS},
    .settings_size = sizeof(struct settings),
    .run = run,
};
