#include "pmu/counting.h"

#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "kernel/sysfs.h"

#define LOOK_PERIOD_NS (100 * NS_PER_MS)
#define CONDITIONS_PERIOD_NS (400 * NS_PER_MS)

/* One execution of the command, or the one stretch of time without any. */
struct pass {
    double elapsed_s;
    bool is_cut_short; /* by Ctrl-C */
    bool has_own_status;
};

static uint64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static uint64_t after(uint64_t start_ns, uint64_t period_ns)
{
    return period_ns && period_ns < UINT64_MAX - start_ns ? start_ns + period_ns : UINT64_MAX;
}

static void describe_target(struct counting *counting)
{
    struct stat_result *result = &counting->result;
    struct buffer text = {0};

    for (char *const *word = counting->request->command; word && *word; word++) {
        buffer_print(&text, "%s", text.size ? " " : "");
        text_append_shell_word(&text, *word);
    }
    result->target = result->command = arena_string(&result->arena, buffer_text(&text));
    if (counting->target.kind != TARGET_COMMAND) {
        text.size = 0;
        target_describe(&counting->target, &text);
        result->target = arena_string(&result->arena, buffer_text(&text));
    }
    buffer_free(&text);
}

int counting_open(struct counting *counting, const struct counting_request *request,
                  struct error *err)
{
    struct plan_request wanted = request->plan;

    *counting = (struct counting){.request = request};

    int status = target_open(&counting->target, &request->target, request->command, err)
                     ?: topology_read(&counting->topology, sysfs_root(), request->board, err);

    wanted.is_wide = counting->target.kind == TARGET_CPUS;
    status = status ?: plan_build(&counting->plan, &counting->topology, &wanted, err);
    if (status < 0)
        return status;
    counting->counters = (struct counters){.plan = &counting->plan,
                                           .target = &counting->target,
                                           .per_cpu = request->split.by_cpu,
                                           .starts_late = request->delay_ns > 0};
    conditions_open(&counting->conditions, &counting->topology);
    result_start(&counting->result, &counting->topology);
    describe_target(counting);
    return signals_open(&counting->signals, err);
}

void counting_close(struct counting *counting)
{
    child_close(&counting->child);
    counters_close(&counting->counters);
    stat_result_free(&counting->result);
    vec_free(&counting->tallies);
    plan_free(&counting->plan);
    conditions_close(&counting->conditions);
    topology_free(&counting->topology);
    target_close(&counting->target);
    signals_close(&counting->signals);
}

/* Of the last reading, taken at `end_ns`. */
static int show_interval(struct counting *counting, uint64_t end_ns, struct error *err)
{
    const struct counting_request *request = counting->request;
    struct stat_result interval = {.target = counting->result.target,
                                   .elapsed = {.name = counting->result.elapsed.name}};

    counters_interval(&counting->counters, &counting->tallies);
    result_add_run(&interval, &counting->counters, &counting->tallies, request->split,
                   (double)(end_ns - counting->interval_start_ns) / NS_PER_S);
    counting->interval_start_ns = end_ns;
    counting->intervals_shown++;

    int status =
        request->show_interval(request->context, &interval,
                               (double)(end_ns - counting->counters.start_ns) / NS_PER_S, err);

    stat_result_free(&interval);
    return status;
}

static bool has_shown_all(const struct counting *counting)
{
    uint64_t count = counting->request->interval_count;

    return count && counting->intervals_shown >= count;
}

/* False once there is nothing more to wait for. */
static bool wait_until(struct counting *counting, uint64_t deadline_ns, struct pass *pass)
{
    bool watches_threads = counting->target.kind == TARGET_THREADS;

    for (uint64_t now = now_ns();;) {
        uint64_t left = deadline_ns > now ? deadline_ns - now : 0;
        unsigned events =
            signals_wait(&counting->signals, watches_threads ? MIN(left, LOOK_PERIOD_NS) : left);

        pass->is_cut_short = events & SIGNAL_STOP;
        pass->has_own_status =
            pass->is_cut_short || (counting->child.is_running && child_has_ended(&counting->child));
        if (pass->has_own_status || (watches_threads && !target_is_alive(&counting->target)))
            return false;
        now = now_ns();
        if (now >= deadline_ns)
            return true;
    }
}

static int count_until_done(struct counting *counting, struct pass *pass, struct error *err)
{
    const struct counting_request *request = counting->request;
    struct counters *counters = &counting->counters;
    uint64_t end = after(counters->start_ns, request->duration_ns);
    uint64_t interval_due = after(counters->start_ns, request->interval_ns);
    uint64_t period = MIN(counters_read_period(counters), CONDITIONS_PERIOD_NS);
    uint64_t look_due = after(counters->start_ns, period);
    int status = 0;

    counting->interval_start_ns = counters->start_ns;
    while (!status && !has_shown_all(counting) &&
           wait_until(counting, MIN(end, MIN(interval_due, look_due)), pass)) {
        uint64_t now = now_ns();

        if (now >= end)
            break;
        if (now >= interval_due || counters_read_period(counters) != UINT64_MAX)
            counters_read(counters);
        if (now >= interval_due) {
            status = show_interval(counting, now, err);
            /* After a stall, a burst of short intervals would measure nothing. */
            interval_due +=
                ((now - interval_due) / request->interval_ns + 1) * request->interval_ns;
        }
        if (now >= look_due) {
            conditions_sample(&counting->conditions, &counting->result);
            look_due = now + period;
        }
    }
    return status;
}

static int start_pass(struct counting *counting, size_t group, struct error *err)
{
    const struct counting_request *request = counting->request;
    struct child *child = &counting->child;
    int status = 0;

    if (request->command) {
        status = child_start(child, request->command, &counting->signals, &request->child, err);
        target_set_command(&counting->target, child->pid, request->command[0]);
    }
    /* Threads that started since the last look have no event to inherit. */
    if (counting->target.kind == TARGET_THREADS)
        target_add_new_threads(&counting->target);
    status = status ?: counters_open(&counting->counters, group, err);
    if (!status && !request->delay_ns)
        counters_start(&counting->counters);
    if (!status && child->is_held && (status = child_release(child, err)) < 0)
        counting->result.exit_status = child->exit_status;
    return status;
}

/* A command that perch ends for its own reasons has not failed. */
static void end_command(struct counting *counting, const struct pass *pass)
{
    struct child *child = &counting->child;
    struct stat_result *result = &counting->result;

    if (child->is_running)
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

static int run_pass(struct counting *counting, size_t group, struct pass *pass, struct error *err)
{
    const struct counting_request *request = counting->request;
    struct counters *counters = &counting->counters;
    int status = start_pass(counting, group, err);
    bool goes_on = true;

    if (status < 0)
        return status;
    if (request->delay_ns) {
        goes_on = wait_until(counting, after(now_ns(), request->delay_ns), pass);
        counters_start(counters);
        if (!goes_on && !counting->result.runs)
            result_add_note(&counting->result, "It ended before the delay was over.");
    }
    if (goes_on)
        status = count_until_done(counting, pass, err);
    counters_find_halted(counters, &counting->missed_cpus);
    counters_stop(counters);
    counters_read(counters);
    conditions_sample(&counting->conditions, &counting->result);
    pass->elapsed_s = (double)(counters->stop_ns - counters->start_ns) / NS_PER_S;
    if (!status && request->interval_ns && goes_on && !has_shown_all(counting))
        status = show_interval(counting, counters->stop_ns, err);
    counters_end_pass(counters);
    end_command(counting, pass);
    return status;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static size_t pass_count(const struct counting *counting)
{
    return counting->request->no_multiplex ? MAX(counting->plan.groups.count, 1) : 1;
}

/* The times and the software events are those of the first pass. */
static int run_once(struct counting *counting, struct error *err)
{
    const struct counting_request *request = counting->request;
    struct stat_result *result = &counting->result;
    struct pass first = {0};
    int status = run_pass(counting, request->no_multiplex ? 0 : ALL_GROUPS, &first, err);
    struct rusage usage = counting->child.usage;
    struct pass last = first;

    for (size_t group = 1; !status && !last.is_cut_short && group < pass_count(counting); group++)
        status = run_pass(counting, group, &last, err);
    if (!status && last.is_cut_short && result->runs) {
        result_add_note(result, "The run that was interrupted is left out.");
    } else if (!status && last.is_cut_short && pass_count(counting) > 1) {
        status = error_set(err, EINTR, "interrupted before each group had had a whole run");
    } else if (!status) {
        counters_total(&counting->counters, &counting->tallies);
        result_add_run(result, &counting->counters, &counting->tallies, request->split,
                       first.elapsed_s);
        if (counting->target.kind == TARGET_COMMAND && !request->delay_ns) {
            result_add_time(&result->user, seconds_of(usage.ru_utime));
            result_add_time(&result->system, seconds_of(usage.ru_stime));
        }
    }
    counters_close(&counting->counters);
    return status;
}

static bool wants_more_runs(struct counting *counting)
{
    uint64_t runs = counting->request->runs ?: UINT64_MAX;

    if (counting->signals.stop_signal || counting->result.runs >= runs)
        return false;
    if (counting->target.kind != TARGET_THREADS || target_is_alive(&counting->target))
        return true;
    result_add_note(&counting->result, "What was being counted ended during run %zu.",
                    counting->result.runs);
    return false;
}

/* The kernel does not restart a CPU's events when it comes back, and a new CPU has none. */
static void note_missed_cpus(struct counting *counting)
{
    const struct target *target = &counting->target;
    struct buffer text = {0};

    if (!target->threads.count && !target->cpus_chosen) {
        struct cpu_list online = sysfs_online_cpus("");

        cpu_list_each (cpu, &online) {
            if (!cpu_list_has(&target->cpus, cpu))
                cpu_list_add(&counting->missed_cpus, cpu);
        }
    }
    cpu_list_append_text(&counting->missed_cpus, &text);
    if (text.size) {
        result_add_note(
            &counting->result,
            "CPU %s went offline or came online: what ran there afterwards is left out.",
            buffer_text(&text));
        result_stress_last_note(&counting->result);
    }
    buffer_free(&text);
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
    note_missed_cpus(counting);
    result_add_counting_notes(result, &counting->plan);
    return 0;
}
