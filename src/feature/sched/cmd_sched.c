/* The three commands that read a schedule: `sched latency`, `sched map` and `sched timehist`. */

#include "feature/sched/sched_history.h"
#include "feature/sched/sched_latency_view.h"
#include "profile/timing/schedule.h"
#include "view/next_command.h"

struct settings {
    struct input_options input;
    enum output_format format;
    bool shows_all;
    const char *sort;
    struct history_options history;
    bool summarises;
};

/* Opens a capture that has a schedule, narrowed as its recording asked. Close it in any case. */
static int open_schedule(struct input *input, const struct program *program,
                         const struct settings *settings, struct error *err)
{
    const struct filter_options *asked = &settings->input.filter;
    int status = input_open(input, program, &settings->input, 0, err);

    if (status)
        return status;
    if (!schedule_is_recorded(&input->replay)) {
        error_set(err, ENODATA, "%s has no context switches", input->replay.path);
        return error_remedy(err, "Record them with `perch sched record -- sleep 10`.");
    }
    if (settings->shows_all || asked->pids.count || asked->tids.count || asked->comms.count)
        return 0;
    vec_each (fact, &input->replay.capture.facts) {
        if (strcmp(fact->key, FACT_SHOWN_PID) == 0)
            map_put(&input->filter.pids, strtoul(fact->value, NULL, 10));
        else if (strcmp(fact->key, FACT_SHOWN_TID) == 0)
            map_put(&input->filter.tids, strtoul(fact->value, NULL, 10));
    }
    return 0;
}

static int run_latency(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct sched_order order = {0};
    struct input input;
    struct sched_latency latency = {.replay = &input.replay, .filter = &input.filter};
    struct schedule schedule = {
        .replay = &input.replay, .take = sched_latency_take, .context = &latency};
    int status = sched_order_parse(settings->sort, &order, err);

    if (status)
        return status;
    status = open_schedule(&input, call->program, settings, err);
    schedule_attach(&schedule);
    status = status ?: replay_run(&input.replay, err);
    if (!status) {
        replay_warn_if_cut(&input.replay);
        schedule_warn_of_gaps(&schedule);
        sched_latency_finish(&latency);
        sched_latency_sort(&latency, &order);
    }
    if (!status && !latency.threads.count) {
        error_set(err, ENODATA, "no thread that is asked for ran in %s", input.replay.path);
        status = next_command_remedy(err, "To list those that did: ", "sched latency --all",
                                     &input.replay);
    }
    status = status ?: input_open_output(&input, err);
    if (!status)
        (settings->format == FORMAT_JSON ? sched_latency_write_json : sched_latency_print)(
            &latency, &schedule.totals, input.out);
    sched_latency_free(&latency);
    schedule_free(&schedule);
    return input_finish(&input, status, err);
}

static int run_history(const struct invocation *call, struct error *err)
{
    struct settings *settings = call->settings;
    struct input input;

    if (settings->summarises)
        return run_latency(call, err);
    settings->history.is_json = settings->format == FORMAT_JSON;

    int status = open_schedule(&input, call->program, settings, err)
                     ?: sched_history_print(&input, &settings->history, err);

    input_close(&input);
    return status;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec shared_options[] = {
    FORMAT_OPTION(FIELD(format), TEXT_OR_JSON),
    {'p', "pid", OPTION_PIDS, FIELD(input.filter.pids), "PID,...", "only these processes"},
    {'t', "tid", OPTION_PIDS, FIELD(input.filter.tids), "TID,...", "only these threads"},
    {0, "comms", OPTION_STRINGS, FIELD(input.filter.comms), "NAME,...",
     "only threads with these names"},
    {'a', "all", OPTION_FLAG, FIELD(shows_all), NULL,
     "every thread, although `sched record` had -p or -t"},
    {'C', "cpu", OPTION_CPUS, FIELD(input.filter.cpus), "LIST", "only these CPUs"},
    {0, "time", OPTION_STRING, FIELD(input.filter.time), "START,END",
     "only this span: seconds as printed, or +1.5,+2 from the first event"},
    {0},
};

static const struct option_spec latency_options[] = {
    {'s', "sort", OPTION_STRING, FIELD(sort), "KEY,...", SCHED_SORT_KEYS " (default avg)"},
    {0},
};

static const struct option_spec timehist_options[] = {
    {'w', "wakeups", OPTION_FLAG, FIELD(history.shows_wakeups), NULL, "show wake-ups too"},
    {'M', "migrations", OPTION_FLAG, FIELD(history.shows_migrations), NULL, "show migrations too"},
    {0, "state", OPTION_FLAG, FIELD(history.shows_state), NULL,
     "show the state in which each thread left the CPU"},
    {'n', "next", OPTION_FLAG, FIELD(history.shows_next), NULL, "show who got the CPU next"},
    {'g', "call-graph", OPTION_CLEAR, FIELD(history.hides_stacks), NULL,
     "show stacks, if they were recorded (default)"},
    {0, "no-call-graph", OPTION_FLAG, FIELD(history.hides_stacks), NULL, "leave them out"},
    {0, "max-stack", OPTION_U64, FIELD(history.depth_limit), "N",
     "show at most N calls of a stack (default 5)"},
    {'s', "summary", OPTION_FLAG, FIELD(summarises), NULL,
     "show only each thread's totals, as `sched latency --sort runtime`"},
    {0},
};

#define READING_GROUPS                                                                             \
    {input_file_options, FIELD(input)}, {input_output_options, FIELD(input)}, {shared_options, 0}, \
    {                                                                                              \
        input_symbol_options, FIELD(input)                                                         \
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
    .options = (const struct option_group[]){{latency_options, 0}, READING_GROUPS, {0}},
    .defaults = &(const struct settings){.sort = "avg,max,switch,runtime"},
    .settings_size = sizeof(struct settings),
    .run = run_latency,
};

const struct command command_sched_map = {
    .name = "sched map",
    .topic = TOPIC_READ,
    .summary = "show what each CPU ran, switch by switch",
    .description =
        "Prints a line for each context switch, with a column for each CPU. A thread is\n"
        "two characters, explained where they first appear. * marks the CPU that\n"
        "switched, a dot is idle, and a dash is a thread that the filters hide.",
    .examples = "perch sched map\n"
                "perch sched map --time +1.5,+1.6",
    .options = (const struct option_group[]){READING_GROUPS, {0}},
    .defaults = &(const struct settings){.history.is_map = true},
    .settings_size = sizeof(struct settings),
    .run = run_history,
};

const struct command command_sched_timehist = {
    .name = "sched timehist",
    .topic = TOPIC_READ,
    .summary = "show every run of every thread, with the wait before it",
    .description = "Prints a line each time that a thread leaves a CPU: how long it had been off\n"
                   "the CPU before this run, how much of that came after its wake-up, and how\n"
                   "long it ran. A ? stands for a time that lost events fall in.",
    .examples = "perch sched timehist\n"
                "perch sched timehist -w -M --comms control --time +1.5,+1.6",
    .options = (const struct option_group[]){{timehist_options, 0}, READING_GROUPS, {0}},
    .defaults = &(const struct settings){.sort = "runtime", .history.depth_limit = 5},
    .settings_size = sizeof(struct settings),
    .run = run_history,
};
