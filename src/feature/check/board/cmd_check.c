#include "cli/board/heap_recording.h"
#include "cli/input.h"
#include "feature/check/board/checks.h"

struct settings {
    struct heap_request request;
    struct guard_options guard;
    struct check_gate gate;
    bool wants_full_names;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec common_options[] = {
    {'p', "pid", OPTION_PIDS, FIELD(request.recording.request.target.processes), "PID|NAME",
     "attach to running processes, and leave them running"},
    FULL_NAMES_OPTION(FIELD(wants_full_names)),
    {0},
};

static const struct option_spec guard_options[] = {
    {0, "guard", OPTION_STRINGS, FIELD(guard.sites), "SITE|FUNCTION",
     "give a guard page to every block from there; repeatable"},
    {0, "guard-exactly", OPTION_FLAG, FIELD(guard.guards_exactly), NULL,
     "end blocks at their guard pages, unaligned; some programs crash of that"},
    {0, "guard-start", OPTION_FLAG, FIELD(guard.guards_start), NULL,
     "put guard pages before blocks, to catch an underrun as it happens"},
    {0},
};

static int run_check(const struct invocation *call, enum agent_check check, struct error *err)
{
    struct settings *settings = call->settings;
    struct findings *findings =
        findings_create(&settings->gate, &settings->request.recording.request, call->command_line,
                        settings->wants_full_names);
    AUTO_FREE struct heap_observer *main_check =
        check == CHECK_MEMORY ? memory_check_create(findings, &settings->guard)
                              : lock_check_create(findings);
    AUTO_FREE struct heap_observer *races =
        check == CHECK_THREADS ? race_check_create(findings) : NULL;
    struct heap_observer *const observers[] = {main_check, races ?: &(struct heap_observer){0},
                                               findings_observer(findings), NULL};

    settings->request.check = check;
    settings->request.observers = observers;

    int status = check_gate_open(&settings->gate, err) ?: heap_recording_run(call, err);

    findings_destroy(findings);
    suppressions_free(&settings->gate.suppressions);
    return status;
}

static int run_memory(const struct invocation *call, struct error *err)
{
    return run_check(call, CHECK_MEMORY, err);
}

static int run_threads(const struct invocation *call, struct error *err)
{
    return run_check(call, CHECK_THREADS, err);
}

const struct command command_check_memory = {
    .name = "check memory",
    .topic = TOPIC_MEASURE,
    .summary = "find overruns, uses after free, bad frees, unset bytes and leaks",
    .operands = "[--] [COMMAND...]",
    .description = "Checks a program's use of the heap. It needs no rebuild.",
    .examples = "perch check memory ./app",
    .runs_command = true,
    .options = (const struct option_group[]){{common_options, 0},
                                             {guard_options, 0},
                                             {check_gate_options, FIELD(gate)},
                                             {recording_options, FIELD(request.recording)},
                                             {0}},
    .settings_size = sizeof(struct settings),
    .run = run_memory,
};

const struct command command_check_threads = {
    .name = "check threads",
    .topic = TOPIC_MEASURE,
    .summary = "find deadlocks, bad lock orders, misused locks and data races",
    .operands = "[--] [COMMAND...]",
    .description = "Checks a program's use of locks and of shared memory. It needs no rebuild.",
    .examples = "perch check threads ./app",
    .runs_command = true,
    .options = (const struct option_group[]){{common_options, 0},
                                             {check_gate_options, FIELD(gate)},
                                             {recording_options, FIELD(request.recording)},
                                             {0}},
    .settings_size = sizeof(struct settings),
    .run = run_threads,
};
