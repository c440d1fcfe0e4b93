#include "base/text.h"
#include "cli/board/target_options.h"
#include "cli/command.h"
#include "count/verdict.h"
#include "feature/stat/board/counting.h"
#include "view/text/prometheus.h"

struct settings {
    struct counting_request request;
    struct stat_output output;
    bool wants_json_lines;
    bool all_user;
    bool all_kernel;
    const char *interval;
    const char *delay;
    const char *timeout;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec event_options[] = {
    {'e', "event", OPTION_STRINGS, FIELD(request.plan.events), "EVENTS",
     "count these: names, rNN, PMU/TERMS/, {groups}, :u and :k"},
    {0, "filter", OPTION_QUALIFIER, FIELD(request.plan.filters), "FILTER",
     "count only the hits of the -e before that match, such as 'prev_pid == 12'"},
    {'M', "metrics", OPTION_STRINGS, FIELD(request.plan.metrics), "METRICS",
     "count these metrics or groups: cache, tlb, branch, stall, topdown, bandwidth, all"},
    {'d', "detailed", OPTION_REPEAT, FIELD(request.plan.detail), NULL,
     "add the cache metrics; twice, the TLB's; three times, all"},
    {0, "all-user", OPTION_FLAG, FIELD(all_user), NULL, "count every event in user mode only"},
    {0, "all-kernel", OPTION_FLAG, FIELD(all_kernel), NULL, "count every event in the kernel only"},
    {'n', "null", OPTION_FLAG, FIELD(request.plan.no_default), NULL,
     "count nothing: only take the time"},
    {0, "no-multiplex", OPTION_FLAG, FIELD(request.no_multiplex), NULL,
     "run the command once for each group of events, instead of estimating"},
    {0, "board", OPTION_STRING, FIELD(request.board), "NAME|FILE",
     "take this to be the board, whatever the device tree says"},
    {0},
};

static const struct option_spec run_options[] = {
    {'A', "no-aggr", OPTION_FLAG, FIELD(request.split.by_cpu), NULL, "show each CPU"},
    {0, "per-core", OPTION_FLAG, FIELD(request.split.by_core), NULL,
     "show each core, with its hardware threads added up"},
    {0, "per-thread", OPTION_FLAG, FIELD(request.split.by_thread), NULL,
     "show each thread of -p or -t"},
    {'r', "repeat", OPTION_U64, FIELD(request.runs), "N",
     "run N times, and show the mean and its spread; 0 is until Ctrl-C"},
    {0, "pre", OPTION_STRING, FIELD(request.before), "COMMAND",
     "run this line of shell before each run, uncounted"},
    {0, "post", OPTION_STRING, FIELD(request.after), "COMMAND", "and this one after each"},
    {'I', "interval-print", OPTION_STRING, FIELD(interval), "MS", "show the counts every MS"},
    {0, "interval-count", OPTION_U64, FIELD(request.interval_count), "N", "stop after N intervals"},
    {'D', "delay", OPTION_STRING, FIELD(delay), "MS", "wait this long before counting"},
    {0, "duration", OPTION_DURATION, FIELD(request.duration_ns), "TIME", "stop after this long"},
    {0, "timeout", OPTION_STRING, FIELD(timeout), "MS", "the same, in milliseconds"},
    {'v', "verbose", OPTION_FLAG, FIELD(output.is_verbose), NULL,
     "show every count, metric and caveat"},
    {'o', "output", OPTION_STRING, FIELD(output.path), "FILE",
     "write here, or to standard output with -, instead of standard error"},
    {0, "append", OPTION_FLAG, FIELD(output.appends), NULL, "add to the end of the file"},
    FORMAT_OPTION(FIELD(output.format), ALL_FORMATS),
    {'x', "field-separator", OPTION_STRING, FIELD(output.perf.separator), "SEP",
     "print perf's columns, with SEP between them"},
    {'j', "json-output", OPTION_FLAG, FIELD(wants_json_lines), NULL,
     "print perf's JSON, an object a line"},
    {'B', "big-num", OPTION_IGNORED, 0, NULL, "separate thousands: the default"},
    {0},
};

static const struct option_group options[] = {
    {event_options, 0},
    {target_options, FIELD(request.target)},
    {run_options, 0},
    {0},
};

/* A bare number is in milliseconds, as for perf. */
static int parse_time(const char *option, const char *text, uint64_t *nanoseconds,
                      struct error *err)
{
    double number;

    if (!text)
        return 0;

    AUTO_FREE char *with_unit =
        string_format("%s%s", text, number_parse_double(text, &number) ? "ms" : "");

    if (number_parse_duration(with_unit, nanoseconds) &&
        (*nanoseconds >= NS_PER_MS || !*nanoseconds))
        return 0;
    return error_usage(err, "%s takes a time of 1 ms or more, such as 500 or 2s, not '%s'", option,
                       text);
}

static int check_runs(const struct counting_request *request, struct error *err)
{
    const struct target_request *target = &request->target;
    const char *rerun = request->runs != 1 ? "-r" : request->no_multiplex ? "--no-multiplex" : NULL;

    if (rerun && !request->command)
        return error_usage(err, "%s needs a command to run again, if only `-- sleep 1`", rerun);
    if (rerun && request->interval_ns)
        return error_usage(err, "-I cannot be combined with %s", rerun);
    if (request->interval_count && !request->interval_ns)
        return error_usage(err, "--interval-count needs -I");
    if (request->split.by_thread && request->split.by_cpu)
        return error_usage(err, "--per-thread cannot be combined with -A");
    if (request->split.by_core && (request->split.by_thread || request->split.by_cpu))
        return error_usage(err, "--per-core cannot be combined with -A or --per-thread");
    if (request->split.by_thread && !target->processes.count && !target->threads.count) {
        error_usage(err, "--per-thread needs running threads: -p or -t");
        return error_remedy(err,
                            "For a command's threads, use `perch record` and `report --sort tid`.");
    }
    return 0;
}

static int choose_output(struct settings *settings, struct error *err)
{
    struct stat_output *output = &settings->output;
    const struct plan_request *plan = &settings->request.plan;
    const char *separator = output->perf.separator;

    if ((output->format != FORMAT_TEXT) + !!separator + settings->wants_json_lines > 1)
        return error_usage(err, "choose one of --format, -x and -j");
    if (separator && !*separator)
        return error_usage(err, "-x takes a separator, such as a comma");
    if (separator && strcmp(separator, "\\t") == 0)
        output->perf.separator = "\t";
    output->uses_perf_lines = separator || settings->wants_json_lines;
    output->has_choice = plan->events.count || plan->metrics.count || plan->detail;
    output->perf.cgroup = settings->request.target.cgroup;
    output->perf.has_spread = settings->request.runs != 1;
    output->has_intervals = settings->request.interval_ns > 0;
    settings->request.child.output_to_stderr = output->path && strcmp(output->path, "-") == 0;
    if (output->appends && (output->format == FORMAT_JSON || output->format == FORMAT_PROMETHEUS))
        return error_usage(err, "--append would put two documents in one file; try csv or -j");
    if (output->format == FORMAT_PROMETHEUS && output->has_intervals &&
        settings->request.interval_count != 1)
        return prometheus_check_repeats(output->path, err);
    return 0;
}

/* The words that give another command the same target. */
static void append_target(const struct counting *counting, struct buffer *text)
{
    const struct target *target = &counting->target;

    vec_each (thread, &target->threads) {
        if (!thread->whole_process)
            buffer_print(text, " -t %d", thread->tid);
        else if (target->kind == TARGET_THREADS && target_starts_process(target, thread))
            buffer_print(text, " -p %d", thread->pid);
    }
    if (target->kind == TARGET_CGROUP) {
        buffer_print(text, " -G ");
        text_append_shell_word(text, counting->request->target.cgroup);
    }
    if (target->cpus_chosen) {
        buffer_print(text, " -C ");
        cpu_list_append_text(&target->cpus, text);
    } else if (target->kind == TARGET_CPUS) {
        buffer_print(text, " -a");
    }
    buffer_print(text, " -- %s",
                 counting->request->command ? counting->result.command : "sleep 10");
}

static void add_verdict(struct counting *counting)
{
    AUTO_FREE struct buffer arguments = {0};

    append_target(counting, &arguments);
    verdict_decide(&counting->result,
                   &(struct verdict_context){.arguments = buffer_text(&arguments) + strlen(" "),
                                             .is_system_wide = counting->target.kind == TARGET_CPUS,
                                             .has_pmu = counting->topology.pmu_count > 0,
                                             .is_default = counting->plan.is_default});
}

static int count(struct counting *counting, struct stat_output *output, struct error *err)
{
    int status = stat_output_open(output, err) ?: counting_run(counting, err);

    if (status < 0 && status != -EPIPE && counting->result.exit_status) {
        error_print(err);
        return counting->result.exit_status;
    }
    if (!status) {
        if (counting->plan.groups.count || output->format == FORMAT_JSON)
            result_add_caches(&counting->result, &counting->topology);
        add_verdict(counting);
        status = stat_output_finish(output, &counting->result, err);
    }
    /* A reader such as `head` has seen enough. */
    return status < 0 && status != -EPIPE ? status : counting->result.exit_status;
}

static int run(const struct invocation *call, struct error *err)
{
    struct settings *settings = call->settings;
    struct counting_request *request = &settings->request;
    struct counting counting;
    int status;

    if (settings->all_user && settings->all_kernel)
        return error_usage(err, "choose one of --all-user and --all-kernel");
    request->plan.modes = settings->all_user     ? PLAN_ALL_USER
                          : settings->all_kernel ? PLAN_ALL_KERNEL
                                                 : PLAN_MODES_AS_TYPED;
    request->command = call->operand_count ? call->operands : NULL;
    request->output = &settings->output;
    if ((status = parse_time("-I", settings->interval, &request->interval_ns, err)) ||
        (status = parse_time("-D", settings->delay, &request->delay_ns, err)) ||
        (status = parse_time("--timeout", settings->timeout, &request->duration_ns, err)) ||
        (status = check_runs(request, err)) || (status = choose_output(settings, err)))
        return status;
    status = counting_open(&counting, request, err) ?: count(&counting, &settings->output, err);
    stat_output_close(&settings->output);
    counting_close(&counting);
    return status;
}

const struct command command_stat = {
    .name = "stat",
    .topic = TOPIC_MEASURE,
    .summary = "count events, derive metrics, and say what holds the work back",
    .operands = "[--] [COMMAND...]",
    .description = "Counts a command from its exec, children included. With no -e or -M it counts\n"
                   "what gives IPC, L2 misses per 1000 instructions, memory and bus accesses and\n"
                   "branch misses on this core, rates each, and ends with a verdict.\n"
                   "\n"
                   "With -p, -t, -a, -C or -G, the command only sets how long to count. With no\n"
                   "command, Ctrl-C prints the result. `perch list` shows the events and metrics.",
    .examples = "perch stat ./app\n"
                "perch stat -M cache,stall --no-multiplex ./app\n"
                "perch stat -e l2d_cache_refill,instructions -p app -- sleep 10\n"
                "perch stat -a -A -I 1000 -e cycles,instructions\n"
                "perch stat -r 5 --format json -o before.json ./app",
    .runs_command = true,
    .options = options,
    .defaults = &(const struct settings){.request.runs = 1},
    .settings_size = sizeof(struct settings),
    .run = run,
};
