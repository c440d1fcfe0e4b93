/*
 * `sched periods` reads its capture twice. The first pass finds the worst cycles, and the second
 * keeps what every thread did during those. So memory does not grow with the capture's length.
 */
#include <sys/stat.h>

#include "cli/input.h"
#include "feature/sched/periods/periods_view.h"
#include "profile/timing/schedule.h"
#include "view/next_command.h"

enum {
    THREADS_LISTED = 16,
    WORST_LIMIT = 1000,
};

struct settings {
    struct input_options input;
    enum output_format format;
    const char *thread;
    const char *call;
    uint64_t deadline;
    uint64_t worst_count;
};

struct pass {
    struct input input;
    struct schedule schedule;
    struct activity activity;
    struct cycle_finder finder;
    struct cycle_history *history;
    struct periods_report report;
};

static void describe(void *context, const struct sched_event *event, struct span *mark)
{
    struct pass *pass = context;

    activity_describe(&pass->activity, event, cycle_history_wants(pass->history, mark->time), mark);
}

static void take(void *context, const struct span *span)
{
    struct pass *pass = context;
    struct span annotated = *span;

    cycle_finder_take(&pass->finder, &annotated);
    cycle_history_take(pass->history, &annotated);
}

static int explain_no_loop(const struct pass *pass, struct error *err)
{
    const struct cycle_finder *finder = &pass->finder;
    const char *path = pass->input.replay.path;

    if (!pass->schedule.totals.has_wakeups) {
        error_set(err, ENODATA, "%s has no wake-ups", path);
        return error_remedy(err,
                            "Record them with `perch sched record --thread NAME -- sleep 10`.");
    }
    if (!finder->has_seen_thread) {
        error_set(err, ESRCH, "no thread '%s' got a CPU in %s", finder->thread_choice, path);
        return next_command_remedy(err, "To list those that did: ", "sched latency --all",
                                   &pass->input.replay);
    }
    error_set(err, ENODATA, "thread '%s' has no cycles in %s: it came back to no %s twice",
              finder->thread_choice, path, finder->call_choice ?: "wait");
    return error_remedy(err, "Record for longer, with `sched record --thread NAME`. If the thread "
                             "never slept, name its system call with --wait.");
}

/* Call end_pass in any case. */
static int run_pass(struct pass *pass, const struct invocation *call, struct cycle_history *history,
                    const struct map *deadlines, struct error *err)
{
    const struct settings *settings = call->settings;
    struct replay *replay = &pass->input.replay;
    loop_vec *loops = &pass->report.loops;

    *pass = (struct pass){.schedule = {.replay = replay,
                                       .take = take,
                                       .describe = describe,
                                       .context = pass,
                                       .wants_stacks = history->windows.count},
                          .activity.replay = replay,
                          .finder = {.schedule = &pass->schedule,
                                     .activity = &pass->activity,
                                     .filter = &pass->input.filter,
                                     .thread_choice = settings->thread,
                                     .call_choice = settings->call,
                                     .worst_count = (size_t)settings->worst_count,
                                     .deadlines = deadlines},
                          .history = history,
                          .report = {history, settings->thread,
                                     .has_given_deadline = settings->deadline != UINT64_MAX}};

    unsigned needs = settings->format == FORMAT_JSON ? INPUT_FOR_MACHINES : 0;
    int status = input_open(&pass->input, call->program, &settings->input, needs, err);

    schedule_attach(&pass->schedule);
    status = status ?: replay_run(replay, err);
    if (status)
        return status;
    activity_learn_events(&pass->activity);
    cycle_finder_choose(&pass->finder, loops);
    pass->report.unlisted = loops->count - MIN(loops->count, THREADS_LISTED);
    loops->count -= pass->report.unlisted;
    return loops->count ? 0 : explain_no_loop(pass, err);
}

static int end_pass(struct pass *pass, int status, struct error *err)
{
    vec_free(&pass->report.loops);
    cycle_finder_free(&pass->finder);
    activity_free(&pass->activity);
    schedule_free(&pass->schedule);
    return input_finish(&pass->input, status, err);
}

static int check_settings(const struct settings *settings, struct error *err)
{
    const char *path = settings->input.replay.path;
    struct stat file;

    if (!settings->thread || !*settings->thread) {
        error_usage(err, "sched periods needs --thread, with a thread's name or id");
        return error_remedy(err, "`sched latency` lists the threads of a capture.");
    }
    if (!settings->worst_count || settings->worst_count > WORST_LIMIT)
        return error_usage(err, "--worst takes a number from 1 to %d", WORST_LIMIT);
    if (!settings->deadline)
        return error_usage(err, "--deadline takes a time above 0, such as 2ms");
    if (path && (strcmp(path, "-") == 0 || (stat(path, &file) == 0 && S_ISFIFO(file.st_mode)))) {
        error_usage(err, "sched periods reads its capture twice, so it cannot take a stream");
        return error_remedy(err, "Save the stream in a file, and name that with -i.");
    }
    return 0;
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct pass pass;
    AUTO_FREE_WITH(cycle_history_free) struct cycle_history history = {.activity = &pass.activity};
    AUTO_FREE_WITH(map_free) struct map deadlines = {0};
    int status = check_settings(settings, err);

    if (status)
        return status;
    status = run_pass(&pass, call, &history, &deadlines, err);
    vec_each (loop, &pass.report.loops)
        map_put(&deadlines, (*loop)->thread->index)->number =
            settings->deadline != UINT64_MAX ? settings->deadline : (*loop)->usual_period;
    cycle_history_watch(&history, &pass.report.loops);
    if ((status = end_pass(&pass, status, err)))
        return status;
    status =
        run_pass(&pass, call, &history, &deadlines, err) ?: input_open_output(&pass.input, err);
    if (!status) {
        replay_warn_if_cut(&pass.input.replay);
        schedule_warn_of_gaps(&pass.schedule);
        (settings->format == FORMAT_JSON ? periods_write_json : periods_print)(&pass.report,
                                                                               pass.input.out);
    }
    return end_pass(&pass, status, err);
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec own_options[] = {
    {'t', "thread", OPTION_STRING, FIELD(thread), "NAME|TID", "the thread that runs the loop"},
    {0, "deadline", OPTION_DURATION, FIELD(deadline), "TIME",
     "a longer cycle is late (default: the usual period)"},
    {'n', "worst", OPTION_U64, FIELD(worst_count), "N", "explain up to N cycles (default 10)"},
    {0, "wait", OPTION_STRING, FIELD(call), "CALL",
     "the system call between cycles, such as read, if another is chosen"},
    {'p', "pid", OPTION_PIDS, FIELD(input.filter.pids), "PID,...", "only in these processes"},
    {0, "time", OPTION_STRING, FIELD(input.filter.time), "START,END",
     "only cycles that start in this span, as for `sched latency`"},
    FORMAT_OPTION(FIELD(format), TEXT_OR_JSON),
    {0},
};

const struct command command_sched_periods = {
    .name = "sched periods",
    .topic = TOPIC_READ,
    .summary = "show why a real-time loop's cycles were late",
    .description =
        "Finds the cycles of a thread that loops, and shows how long they took. The worst\n"
        "are divided into time running, in page faults, in interrupts, waiting for a CPU\n"
        "and blocked, with the functions, threads and locks behind each.\n"
        "\n"
        "It reads any `sched record`, and tells most from `sched record --thread NAME`.",
    .examples = "perch sched periods --thread control\n"
                "perch sched periods --thread control --deadline 500us --format json",
    .options = (const struct option_group[]){{own_options, 0},
                                             {input_file_options, FIELD(input)},
                                             {input_output_options, FIELD(input)},
                                             {input_symbol_options, FIELD(input)},
                                             {0}},
    .defaults = &(const struct settings){.deadline = UINT64_MAX, .worst_count = 10},
    .settings_size = sizeof(struct settings),
    .run = run,
};
