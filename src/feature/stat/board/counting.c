#include "feature/stat/board/counting.h"

#include <poll.h>

#include "base/clock.h"
#include "base/io/stall.h"
#include "base/text.h"
#include "count/counters/upkeep.h"
#include "count/planner.h"
#include "kernel/sysfs.h"

#define LOOK_PERIOD_NS (100 * NS_PER_MS)
#define CONDITIONS_PERIOD_NS (400 * NS_PER_MS)

/* A tick or two say little of where the time went. */
#define FEWEST_CPU_NS (50 * NS_PER_MS)

/* One execution of the command; or the whole measurement, if there is no command. */
struct pass {
    double elapsed_s;
    bool is_cut_short;   /* by Ctrl-C */
    bool has_own_status; /* the command ended by itself or by Ctrl-C, and not at perch's wish */
    bool has_missed_work;
    bool lacks_times;
};

static uint64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static uint64_t after(uint64_t start_ns, uint64_t period_ns)
{
    return period_ns && period_ns < UINT64_MAX - start_ns ? start_ns + period_ns : UINT64_MAX;
}

static void set_deadline(const struct counting_request *request)
{
    stall_set_deadline(request->duration_ns ? request->delay_ns + request->duration_ns : 0);
}

static void describe_target(struct counting *counting)
{
    struct stat_result *result = &counting->result;
    struct target target = counting->target;
    AUTO_FREE struct buffer text = {0};

    for (char *const *word = counting->request->command; word && *word; word++)
        text_add_shell_word(&text, *word);
    result->target = result->command = arena_string(&result->arena, buffer_text(&text));
    cpu_list_add_all(&target.cpus, &counting->counters.returned_cpus);
    if (target.kind != TARGET_COMMAND) {
        text.size = 0;
        target_describe(&target, &text);
        result->target = arena_string(&result->arena, buffer_text(&text));
    }
}

int counting_open(struct counting *counting, const struct counting_request *request,
                  struct error *err)
{
    struct plan_request wanted = request->plan;

    *counting = (struct counting){.request = request, .split = request->split};
    set_deadline(request);

    int status = target_open(&counting->target, &request->target, request->command, err)
                     ?: topology_read(&counting->online, sysfs_root(), request->board, err);

    if (status < 0)
        return status;
    topology_add_offline(&counting->topology, &counting->online);
    wanted.target = &counting->target;
    status = plan_build(&counting->plan, &counting->topology, &wanted, err);
    if (status < 0)
        return status;
    counting->counters =
        (struct counters){.plan = &counting->plan,
                          .target = &counting->target,
                          .per_cpu = request->split.by_cpu || request->split.by_core};
    if (request->split.by_core)
        physical_cores_add(&counting->split.cores, counting->online.root, &counting->target.cpus);
    conditions_open(&counting->conditions, &counting->online);
    result_start(&counting->result, &counting->online);
    describe_target(counting);
    return signals_open(&counting->signals, err);
}

void counting_close(struct counting *counting)
{
    child_close(&counting->child);
    counters_close(&counting->counters);
    stat_result_free(&counting->result);
    vec_free(&counting->values);
    plan_free(&counting->plan);
    conditions_close(&counting->conditions);
    exec_watch_close(&counting->missed.watch);
    cpu_time_free(&counting->cpu_time);
    vec_free(&counting->split.cores);
    topology_free_offline(&counting->topology);
    topology_free(&counting->online);
    target_close(&counting->target);
    signals_close(&counting->signals);
}

static void add_run(struct counting *counting, struct stat_result *result, double elapsed_s,
                    bool has_missed_work)
{
    counting->plan.missed_work = has_missed_work ? missed_work_reason : NULL;
    result_add_run(result, &counting->counters, &counting->values, &counting->split, elapsed_s);
}

/* Writes the interval that ends with the last reading, taken at `end_ns`. */
static int show_interval(struct counting *counting, uint64_t end_ns, struct error *err)
{
    double time_s = (double)(end_ns - counting->counters.start_ns) / NS_PER_S;
    AUTO_FREE_WITH(stat_result_free) struct stat_result interval;

    stat_result_init(&interval);
    interval.target = counting->result.target;
    counters_interval(&counting->counters, &counting->values);
    add_run(counting, &interval, (double)(end_ns - counting->interval_start_ns) / NS_PER_S,
            missed_work_spoils_interval(&counting->missed));
    counting->interval_start_ns = end_ns;
    counting->intervals_shown++;

    return stat_output_write(counting->request->output, &interval, time_s, err);
}

static bool has_shown_all(const struct counting *counting)
{
    uint64_t count = counting->request->interval_count;

    return count && counting->intervals_shown >= count;
}

/* May return before the deadline. False on Ctrl-C, or once the command or target has ended. */
static bool wait_until(struct counting *counting, uint64_t deadline_ns, struct pass *pass)
{
    const struct hotplug *hotplug = &counting->counters.hotplug;
    struct exec_watch *watch = &counting->missed.watch;
    struct pollfd waiting[] = {{counting->signals.fd, POLLIN, 0},
                               {exec_watch_is_open(watch) ? watch->fd : -1, POLLIN, 0},
                               {hotplug->cpus.count ? hotplug->fd : -1, POLLIN, 0}};
    uint64_t left = deadline_ns - MIN(deadline_ns, now_ns());

    /* Nothing signals that attached threads have ended or a CPU is back online, so poll. */
    if (counting->target.kind == TARGET_THREADS)
        left = MIN(left, LOOK_PERIOD_NS);
    if (hotplug->cpus.count)
        left = MIN(left, HOTPLUG_INTERVAL_NS);
    ppoll(waiting, COUNT_OF(waiting),
          &(struct timespec){(time_t)MIN(left / NS_PER_S, INT32_MAX), (long)(left % NS_PER_S)},
          NULL);
    if (waiting[1].revents)
        exec_watch_look(watch);
    pass->is_cut_short = waiting[0].revents && (signals_take(&counting->signals) & SIGNAL_STOP);
    pass->has_own_status =
        pass->is_cut_short || (counting->child.is_running && child_has_ended(&counting->child));
    return !pass->has_own_status &&
           (counting->target.kind != TARGET_THREADS || target_is_alive(&counting->target));
}

/* For a command, wait4 gives its times, but only from its start. */
static void sample_cpu_time(struct counting *counting)
{
    if (counting->target.kind != TARGET_COMMAND || counting->request->delay_ns)
        cpu_time_sample(&counting->cpu_time, &counting->target);
}

static int count_until_done(struct counting *counting, struct pass *pass, struct error *err)
{
    const struct counting_request *request = counting->request;
    struct counters *counters = &counting->counters;
    uint64_t end = after(counters->start_ns, request->duration_ns);
    uint64_t interval_due = after(counters->start_ns, request->interval_ns);
    uint64_t look_due = after(counters->start_ns, CONDITIONS_PERIOD_NS);
    int status = 0;

    counting->interval_start_ns = counters->start_ns;
    while (!status && !has_shown_all(counting)) {
        uint64_t read_due = after(now_ns(), counters_keep_up(counters));

        if (!wait_until(counting, MIN(MIN(end, interval_due), MIN(look_due, read_due)), pass))
            break;

        uint64_t now = now_ns();

        if (now >= end)
            break;
        if (now >= interval_due) {
            counters_update(counters);
            status = show_interval(counting, now, err);
            /* After a stall, a burst of short intervals would measure nothing. */
            interval_due +=
                ((now - interval_due) / request->interval_ns + 1) * request->interval_ns;
        }
        if (now >= look_due) {
            conditions_sample(&counting->conditions, &counting->result);
            sample_cpu_time(counting);
            exec_watch_look(&counting->missed.watch);
            look_due = now + CONDITIONS_PERIOD_NS;
        }
    }
    return status;
}

static int start_command(struct counting *counting, struct error *err)
{
    const struct counting_request *request = counting->request;
    struct child *child = &counting->child;
    int status = child_start(child, request->command, &counting->signals, &request->child, err);

    target_set_command(&counting->target, child->pid, request->command[0]);
    if (!status && counting->target.kind == TARGET_COMMAND &&
        (status = child_pass_privileged_exec(child, err)) < 0)
        counting->result.exit_status = child->exit_status;
    return status;
}

static void start_counting(struct counting *counting)
{
    cpu_time_free(&counting->cpu_time);
    sample_cpu_time(counting);
    counters_start(&counting->counters);
}

static int start_pass(struct counting *counting, size_t group, struct error *err)
{
    const struct counting_request *request = counting->request;
    struct child *child = &counting->child;
    int status = request->command ? start_command(counting, err) : 0;

    /* Threads that started since the last look have no event to inherit. */
    if (counting->target.kind == TARGET_THREADS)
        target_add_new_threads(&counting->target);
    counting->counters.starts_late = request->delay_ns || child->is_past_exec;
    status = status ?: counters_open(&counting->counters, group, err);
    if (!status && counting->plan.list.events.count)
        missed_work_watch(&counting->missed, &counting->target, &counting->topology);
    if (!status && !request->delay_ns)
        start_counting(counting);
    if (!status && child->is_held && (status = child_release(child, err)) < 0)
        counting->result.exit_status = child->exit_status;
    return status;
}

/* A command that perch ends for its own reasons has not failed. */
static void end_command(struct counting *counting, const struct pass *pass)
{
    struct child *child = &counting->child;
    struct stat_result *result = &counting->result;

    child_stop(child, &counting->signals);
    if (!pass->has_own_status || !child->exit_status)
        return;
    counting->failed_runs += !pass->is_cut_short;
    if (result->exit_status)
        return;
    result->exit_status = child->exit_status;
    if (child->fatal_signal && !pass->is_cut_short)
        result_add_note(result, "%s was ended by signal %d (%s).", child->name, child->fatal_signal,
                        strsignal(child->fatal_signal));
}

static uint64_t nanoseconds_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static struct cpu_time command_time(const struct child *child)
{
    return (struct cpu_time){nanoseconds_of(child->usage.ru_utime),
                             nanoseconds_of(child->usage.ru_stime)};
}

static void judge_missed_work(struct counting *counting, struct pass *pass)
{
    const struct target *target = &counting->target;
    struct cpu_time time =
        target->kind == TARGET_COMMAND ? command_time(&counting->child) : counting->cpu_time.spent;

    if (!counting->plan.list.events.count)
        return;
    pass->has_missed_work |= missed_work_spoils_run(&counting->missed, target, &counting->child,
                                                    time.user_ns + time.system_ns);
    pass->lacks_times |= missed_work_spoils_times(&counting->missed, &counting->child);
}

static void add_cpu_time(struct counting *counting)
{
    struct cpu_time time = counting->cpu_time.spent;

    /* An ended command has left /proc, so the samples miss its end. wait4 suits a short one. */
    if (counting->target.kind == TARGET_COMMAND && time.user_ns + time.system_ns < FEWEST_CPU_NS)
        time = command_time(&counting->child);
    counting->all_cpu_time.user_ns += time.user_ns;
    counting->all_cpu_time.system_ns += time.system_ns;
}

static int measure_pass(struct counting *counting, size_t group, struct pass *pass,
                        struct error *err)
{
    const struct counting_request *request = counting->request;
    struct counters *counters = &counting->counters;
    int status = start_pass(counting, group, err);
    bool goes_on = true;

    if (status < 0)
        return status;
    set_deadline(request);
    if (request->delay_ns) {
        for (uint64_t due = after(now_ns(), request->delay_ns); goes_on && now_ns() < due;) {
            goes_on = wait_until(counting, due, pass);
            counters_follow_cpus(counters);
        }
        start_counting(counting);
        if (!goes_on && !counting->result.runs)
            result_add_note(&counting->result, "It ended before the delay was over.");
    }
    if (goes_on)
        status = count_until_done(counting, pass, err);
    counters_follow_cpus(counters);
    counters_stop(counters);
    counters_read(counters);
    sample_cpu_time(counting);
    conditions_sample(&counting->conditions, &counting->result);
    pass->elapsed_s = (double)(counters->stop_ns - counters->start_ns) / NS_PER_S;
    if (!status && request->interval_ns && goes_on && !has_shown_all(counting))
        status = show_interval(counting, counters->stop_ns, err);
    counters_end_pass(counters);
    missed_work_stop(&counting->missed);
    end_command(counting, pass);
    judge_missed_work(counting, pass);
    add_cpu_time(counting);
    return status;
}

static int run_hook(struct counting *counting, const char *option, const char *line,
                    struct error *err)
{
    int status =
        line ? child_run_shell(line, &counting->signals, &counting->request->child, err) : 0;

    if (status < 0) {
        error_context(err, "%s", option);
        counting->has_hook_failed = true;
    }
    return status;
}

/* What has been counted is kept when a hook fails, but nothing more is run. */
static void note_hook(struct counting *counting, const struct error *err)
{
    struct stat_result *result = &counting->result;

    result_add_warning(result, "%s.", err->cause);
    result->exit_status = result->exit_status ?: EXIT_FAILURE;
}

static size_t pass_count(const struct counting *counting)
{
    return counting->request->no_multiplex ? MAX(counting->plan.groups.count, 1) : 1;
}

/* `pass` still holds the results of the previous pass. */
static int run_pass(struct counting *counting, size_t group, struct pass *pass, struct error *err)
{
    const struct counting_request *request = counting->request;
    bool is_last = group == ALL_GROUPS || group + 1 >= pass_count(counting);
    int status = run_hook(counting, "--pre", request->before, err)
                     ?: measure_pass(counting, group, pass, err);

    if (status < 0 || !run_hook(counting, "--post", request->after, err))
        return status;
    if (!is_last)
        return -ECHILD;
    note_hook(counting, err);
    return 0;
}

/* The times and the software events are those of the first pass. */
static int run_once(struct counting *counting, struct error *err)
{
    const struct counting_request *request = counting->request;
    struct stat_result *result = &counting->result;
    struct pass first = {0};
    int status = run_pass(counting, request->no_multiplex ? 0 : ALL_GROUPS, &first, err);
    struct cpu_time time = command_time(&counting->child);
    struct pass last = first;

    for (size_t group = 1; !status && !last.is_cut_short && group < pass_count(counting); group++)
        status = run_pass(counting, group, &last, err);
    if (status < 0 && counting->has_hook_failed && result->runs) {
        note_hook(counting, err);
        status = 0;
    } else if (!status && last.is_cut_short && result->runs) {
        result_add_note(result, "The run that was interrupted is left out.");
    } else if (!status && last.is_cut_short && pass_count(counting) > 1) {
        status = error_set(err, EINTR, "interrupted before each group had had a whole run");
    } else if (!status) {
        counters_total(&counting->counters, &counting->values);
        add_run(counting, result, first.elapsed_s, last.has_missed_work);
        if (counting->target.kind == TARGET_COMMAND && !request->delay_ns && !first.lacks_times) {
            result_add_time(&result->user, (double)time.user_ns / NS_PER_S);
            result_add_time(&result->system, (double)time.system_ns / NS_PER_S);
        }
    }
    counters_close(&counting->counters);
    return status;
}

static bool wants_more_runs(struct counting *counting)
{
    uint64_t runs = counting->request->runs ?: UINT64_MAX;

    if (counting->signals.stop_signal || counting->has_hook_failed || counting->result.runs >= runs)
        return false;
    if (counting->target.kind != TARGET_THREADS || target_is_alive(&counting->target))
        return true;
    result_add_note(&counting->result, "What was being counted ended during run %zu.",
                    counting->result.runs);
    return false;
}

int counting_run(struct counting *counting, struct error *err)
{
    struct stat_result *result = &counting->result;
    size_t passes = pass_count(counting);
    size_t turns = plan_count_unpinned(&counting->plan);
    int status;

    do
        status = run_once(counting, err);
    while (!status && wants_more_runs(counting));
    if (status < 0)
        return status;

    uint64_t cpu_ns = counting->all_cpu_time.user_ns + counting->all_cpu_time.system_ns;

    if (counting->failed_runs && result->runs * passes > 1)
        result_add_note(result, "The command failed %zu of %zu times; those runs are included.",
                        counting->failed_runs, result->runs * passes);
    if (passes > 1)
        result_add_note(result, "Each run was %zu executions, one for each group of events.",
                        passes);
    else if (turns > 1)
        result_add_note(result, "%zu groups of events took turns on the counters%s.", turns,
                        counting->request->command ? "; --no-multiplex gives each a run of its own"
                                                   : "");
    if (cpu_list_count(&counting->counters.returned_cpus))
        describe_target(counting);
    if (counting->missed.first.pid)
        result_add_warning(result, "%s was not counted: %s. %s", counting->missed.first.comm,
                           exec_watch_cause, exec_watch_remedy);
    result_add_counting_notes(result, &counting->counters);
    if (!figure_has_value(&result->user) && cpu_ns >= FEWEST_CPU_NS)
        result->kernel_share = (double)counting->all_cpu_time.system_ns / (double)cpu_ns;
    return 0;
}
