#include "base/io/stall.h"
#include "base/number.h"
#include "cli/command.h"
#include "feature/watch/scheduling_policy.h"
#include "feature/watch/watch.h"
#include "feature/watch/watch_log.h"

#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)

static const struct watch_options defaults = {
    .events = "cpu-clock",
    .interval_ns = NS_PER_S,
    .cooldown_ns = 60 * NS_PER_S,
    .priority = PRIORITY_AUTOMATIC,
    .keep = 20,
    .max_total = 64 * MIB,
    .plan = {.frequency = 99, .duration_ns = 10 * NS_PER_S, .folder = "."},
};

#define FIELD(name) offsetof(struct watch_options, name)

static const struct option_spec options[] = {
    {'p', "pid", OPTION_PIDS, FIELD(processes), "PID|NAME",
     "watch this process, waiting for it and following its restarts"},
    {'a', "all-cpus", OPTION_FLAG, FIELD(all_cpus), NULL, "watch the whole system"},
    {0, "cpu", OPTION_STRING, FIELD(cpu), "PERCENT",
     "capture above this CPU use (default: 80, unless there is --when)"},
    {0, "when", OPTION_STRINGS, FIELD(conditions), "CONDITION",
     "capture when it holds, such as 'l2_mpki>20' or 'rss>200M'; repeatable"},
    {0, "interval", OPTION_DURATION, FIELD(interval_ns), "TIME",
     "how often the conditions are tested (default: 1s)"},
    {0, "duration", OPTION_DURATION, FIELD(plan.duration_ns), "TIME",
     "how long a capture goes on (default: 10s)"},
    {0, "before", OPTION_DURATION, FIELD(plan.before_ns), "TIME",
     "sample all the time, so that a capture starts this much earlier"},
    {0, "cooldown", OPTION_DURATION, FIELD(cooldown_ns), "TIME",
     "the rest after each incident (default: 60s)"},
    {'F', "freq", OPTION_U64, FIELD(plan.frequency), "HZ", "samples a second (default: 99)"},
    {'e', "event", OPTION_STRING, FIELD(events), "EVENT", "to sample (default: cpu-clock)"},
    {0, "heap", OPTION_FLAG, FIELD(plan.takes_heap), NULL,
     "record the heap instead, as for 'rss>200M'"},
    {0, "dir", OPTION_STRING, FIELD(plan.folder), "DIR", "where incidents go (default: .)"},
    {0, "keep", OPTION_U64, FIELD(keep), "COUNT", "incidents to keep (default: 20)"},
    {0, "max-total", OPTION_SIZE, FIELD(max_total), "SIZE",
     "the most that they take together (default: 64M)"},
    {'r', "realtime", OPTION_U64, FIELD(priority), "PRIO",
     "use this SCHED_FIFO priority instead of SCHED_DEADLINE; 0 for neither"},
    {0, "syslog", OPTION_FLAG, FIELD(to_syslog), NULL, "log to syslog"},
    {0, "board", OPTION_STRING, FIELD(board), "NAME|FILE",
     "take this to be the board, whatever the device tree says"},
    {0},
};

static int check_settings(const struct watch_options *watch, struct error *err)
{
    if (watch->all_cpus == (watch->processes.count > 0))
        return error_usage(err, "say what to watch: either -p PID|NAME or -a");
    if (watch->plan.takes_heap && (watch->all_cpus || watch->plan.before_ns))
        return error_usage(err, "--heap needs -p, and cannot look back with --before");
    if (watch->interval_ns < SHORTEST_INTERVAL_NS)
        return error_usage(err, "--interval is 10 ms or more");
    if (!watch->plan.duration_ns && !watch->plan.before_ns)
        return error_usage(err, "--duration 0 captures nothing without --before");
    if (!watch->plan.frequency || !watch->keep)
        return error_usage(err, "%s is at least 1", watch->keep ? "-F" : "--keep");
    if (watch->max_total < SMALLEST_STORE)
        return error_usage(err, "--max-total is at least %s; give it a unit, as in 20M",
                           format_size(SMALLEST_STORE).text);
    return 0;
}

static int run(const struct invocation *call, struct error *err)
{
    struct watch_options *watch = call->settings;
    AUTO_FREE char *cpu_condition = string_format("cpu>%s", watch->cpu ?: "80");
    int status = check_settings(watch, err);

    if (watch->cpu || !watch->conditions.count)
        vec_push(&watch->conditions, cpu_condition);
    watch->plan.command_line = call->command_line;
    watch->plan.program = call->program;
    stall_set_deadline(0); /* --duration is that of an incident */
    if (watch->to_syslog)
        watch_log_use_syslog();
    status = status ?: watch_run(watch, err);
    if (status && watch->to_syslog)
        watch_log_error(err);
    return status;
}

const struct command command_watch = {
    .name = "watch",
    .topic = TOPIC_MEASURE,
    .summary = "capture by itself when something goes wrong",
    .description =
        "Runs unattended, and when a condition holds or SIGUSR1 comes, leaves a capture\n"
        "with stacks, a text report and a snapshot of the system. SIGTERM stops it.\n"
        "\n"
        "A condition compares one of these with an amount, and && joins several:\n"
        "  cpu                with -p, percent of one core; with -a, of all cores\n"
        "  core               percent of the busiest core\n"
        "  rss                the process's memory, as a size or a percentage of RAM\n"
        "  memory, available  the system's memory in use and left, likewise\n"
        "  temperature        of the hottest zone, in degrees Celsius\n"
        "  a metric           see `perch list metric`",
    .examples = "perch watch -p app --cpu 80 --duration 10 --cooldown 60 --dir /data/perch\n"
                "perch watch -a --when 'core>95' --before 5 --dir /data/perch\n"
                "perch watch -p app --when 'l2_mpki>20 && cpu>30' --when 'rss>200M'",
    .options = (const struct option_group[]){{options, 0}, {0}},
    .defaults = &defaults,
    .settings_size = sizeof(struct watch_options),
    .run = run,
};
