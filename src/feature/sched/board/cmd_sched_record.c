#include <unistd.h>

#include "base/text.h"
#include "cli/board/recording.h"
#include "feature/sched/periods/activity.h"
#include "feature/sched/periods/thread_choice.h"
#include "record/events/off_cpu_events.h"
#include "view/next_command.h"

#define BOOST_EVENT "sched:sched_pi_setprio"

enum {
    /* Without a PMU, this is in ns. A frequency would give a burst of samples after each sleep. */
    CYCLES_PER_SAMPLE = 250000
};

struct settings {
    struct recording_request request;
    const char *thread;
    const struct target *target; /* add_events leaves it here for add_facts */
};

#define FIELD(name) offsetof(struct settings, request.name)

static const struct option_spec own_options[] = {
    {'p', "pid", OPTION_PIDS, FIELD(target.processes), "PID|NAME",
     "show only these processes later, and stop when they end"},
    {'t', "tid", OPTION_PIDS, FIELD(target.threads), "TID", "the same for threads"},
    {'a', "all-cpus", OPTION_IGNORED, 0, NULL, "record every task on every CPU: always so"},
    {'e', "event", OPTION_STRINGS, FIELD(sampling.events), "EVENTS",
     "record these too, such as irq:irq_handler_entry"},
    {0, "thread", OPTION_STRING, offsetof(struct settings, thread), "NAME|TID",
     "also record all that `sched periods` can tell of this thread"},
    {0},
};

static const struct option_group options[] = {
    {own_options, 0},
    {sampling_stack_options, FIELD(sampling)},
    {sampling_ring_options, FIELD(sampling)},
    {recording_options, 0},
    {0},
};

static bool has_event(const struct event_list *events, const char *name)
{
    return vec_any(event, &events->events, strcmp(event->name, name) == 0);
}

static int add_event(struct event_list *events, const char *name, struct error *err)
{
    return has_event(events, name) ? 0 : event_list_parse(events, name, err);
}

/* NULL if the kernel cannot do it. Filters by name came in Linux 4.3, as did sched_waking. */
static const char *filter_for(struct event_list *events, const char *thread)
{
    int32_t tid = thread_choice_tid(thread);

    if (tid)
        return arena_format(&events->arena, "common_pid == %d", tid);
    if (strpbrk(thread, "\"\\") || !tracefs_has("sched:sched_waking"))
        return NULL;
    return arena_format(&events->arena, "comm == \"%.*s\"", THREAD_NAME_LENGTH, thread);
}

/* Only system calls are filtered by thread, since any other thread may hold this one's lock. */
static int add_period_events(struct event_list *events, const char *thread, struct error *err)
{
    static const char *const others[] = {"page-faults", "minor-faults", "major-faults", "cycles"};
    int status = 0;

    for (size_t i = 0; !status && i < COUNT_OF(activity_tracepoints); i++) {
        const char *name = activity_tracepoints[i];

        if (has_event(events, name) || !tracefs_has(name))
            continue;
        status = event_list_parse(events, name, err);
        if (!status && text_starts_with(name, "raw_syscalls:"))
            vec_last(&events->events)->filter = filter_for(events, thread);
    }
    for (size_t i = 0; !status && i < COUNT_OF(others); i++)
        status = add_event(events, others[i], err);
    return status;
}

static int add_events(void *context, struct event_list *events, const struct target *target,
                      struct error *err)
{
    struct settings *settings = context;
    const char *names[] = {SWITCH_EVENT, wake_event_name(), "sched:sched_wakeup_new",
                           "sched:sched_migrate_task"};
    int status = 0;

    settings->target = target;
    for (size_t i = 0; !status && i < COUNT_OF(names); i++)
        status = add_event(events, names[i], err);
    if (!status && tracefs_has(BOOST_EVENT))
        status = add_event(events, BOOST_EVENT, err);
    return status || !settings->thread ? status : add_period_events(events, settings->thread, err);
}

static void tune(void *context, struct planned_event *planned)
{
    const struct settings *settings = context;
    bool is_fault = settings->thread && text_ends_with(planned->name, "-faults");

    planned->on_all_tasks = true;
    if (is_fault ||
        (planned->event->kind == EVENT_TRACE && strcmp(planned->name, SWITCH_EVENT) != 0))
        planned->call_graph = CALL_GRAPH_NONE;
    if (is_fault ||
        (settings->thread && planned->attr.freq && strcmp(planned->event->name, "cycles") == 0)) {
        planned->attr.freq = 0;
        planned->attr.sample_period = is_fault ? 1 : CYCLES_PER_SAMPLE;
    }
}

static void add_facts(void *context, struct capture *capture)
{
    const struct target *target = ((const struct settings *)context)->target;
    bool has_lone_thread = vec_any(thread, &target->threads, !thread->whole_process);

    capture_add_fact(capture, FACT_RECORDER_PID, "%d", (int)getpid());
    if (target->kind != TARGET_THREADS)
        return;
    vec_each (thread, &target->threads) {
        if (has_lone_thread)
            capture_add_fact(capture, FACT_SHOWN_TID, "%d", thread->tid);
        else if (target_starts_process(target, thread))
            capture_add_fact(capture, FACT_SHOWN_PID, "%d", thread->pid);
    }
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    AUTO_FREE struct buffer reader = {0};
    struct recording_style style = {.default_events = SWITCH_EVENT,
                                    .reader = "sched latency",
                                    .context = call->settings,
                                    .add_events = add_events,
                                    .tune = tune,
                                    .add_facts = add_facts};

    if (settings->thread) {
        if (!*settings->thread)
            return error_usage(err, "--thread takes a thread's name or id");
        buffer_put_text(&reader, "sched periods");
        next_command_add(&reader, "--thread", settings->thread);
        style.reader = buffer_text(&reader);
    }
    return recording_run(&settings->request, &style, call, err);
}

const struct command command_sched_record = {
    .name = "sched record",
    .topic = TOPIC_MEASURE,
    .summary = "record every context switch, wake-up and migration",
    .operands = "[--] [COMMAND...]",
    .description = "Records the scheduler on all CPUs, for `sched latency`, `periods`, `map` and\n"
                   "`timehist`, and for `export --format trace`. It needs root and tracefs.\n"
                   "\n"
                   "All tasks are recorded even with -p, since any of them may be the one that\n"
                   "holds the CPU. With no command, Ctrl-C ends the recording.",
    .examples = "perch sched record -- sleep 10\n"
                "perch sched record --thread control -- sleep 10\n"
                "perch sched record -p $(pidof app) -r 90 --duration 1min",
    .runs_command = true,
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
