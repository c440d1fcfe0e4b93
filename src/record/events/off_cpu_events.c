#include "record/events/off_cpu_events.h"

#include "kernel/proc/proc_task.h"

const char *wake_event_name(void)
{
    return tracefs_has("sched:sched_waking") ? "sched:sched_waking" : "sched:sched_wakeup";
}

/* Adds the event if this user may sample it, in all tasks or in its own. */
static bool add_if_allowed(struct event_list *events, const char *name, bool on_all_tasks)
{
    struct error ignored;

    if (event_list_parse(events, name, &ignored) != 0)
        return false;

    const struct event *event = vec_last(&events->events);
    struct perf_event_attr attr = event->encodings.items[0].attr;
    struct perf_place place = {.pid = on_all_tasks ? -1 : 0,
                               .cpu = cpu_list_next(&events->topology->online, -1)};

    attr.disabled = 1;
    attr.sample_period = 1;
    attr.sample_type = event->kind == EVENT_TRACE ? PERF_SAMPLE_RAW : 0;
    if (perf_event_try(&attr, place, PERF_USER_ONLY) == 0)
        return true;
    event_list_drop_last(events);
    return false;
}

/* Since Linux 4.3. */
static bool kernel_gives_switch_records(void)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .disabled = 1, .exclude_kernel = 1, .context_switch = 1};

    /* The fallback clears the bit. */
    perf_event_try(&attr, (struct perf_place){.cpu = -1}, 0);
    return attr.context_switch;
}

/* Why a tracepoint of the scheduler's could not be added. */
static const char *explain_no_tracepoint(struct event_list *events)
{
    struct error failure;

    if (tracefs_find(&failure) == 0)
        return "that needs root";
    return arena_format(&events->arena, "%s. %s", failure.cause, failure.remedy);
}

/* A thread's own events see it leave a CPU. Only those of the whole CPU see it come back. */
static int add_without_switch_records(struct off_cpu_events *off_cpu, struct event_list *events,
                                      struct error *err)
{
    if (off_cpu->target->kind == TARGET_CGROUP || !add_if_allowed(events, SWITCH_EVENT, true)) {
        error_set(err, ENOTSUP,
                  "this kernel gives no context-switch records, which came in Linux 4.3");
        if (off_cpu->target->kind == TARGET_CGROUP)
            return error_remedy(err, "Use -a or -p instead of -G.");
        return error_remedy(err, "The scheduler's tracepoints would do instead, but %s",
                            explain_no_tracepoint(events));
    }
    off_cpu->makes_switch_records = true;
    add_if_allowed(events, wake_event_name(), true);
    return 0;
}

int off_cpu_add_events(void *context, struct event_list *events, const struct target *target,
                       struct error *err)
{
    struct off_cpu_events *off_cpu = context;

    if (target->cpus_chosen)
        return error_usage(err, "--off-cpu cannot go with -C: a thread that ran on another CPU "
                                "would seem to be waiting");
    *off_cpu = (struct off_cpu_events){events, target, events->events.count, NULL, false};
    if (!kernel_gives_switch_records())
        return add_without_switch_records(off_cpu, events, err);
    if (add_if_allowed(events, SWITCH_EVENT, false)) {
        if (!add_if_allowed(events, wake_event_name(), true))
            off_cpu->remark = "who woke each thread is not recorded: that needs root";
    } else if (add_if_allowed(events, "context-switches", false)) {
        off_cpu->remark = arena_format(&events->arena, "who woke each thread is not recorded: %s",
                                       explain_no_tracepoint(events));
    } else {
        struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};

        event_list_add(events, "dummy", EVENT_SOFTWARE, &attr);
        off_cpu->remark = "waits are timed, but their stacks are unknown: those need root, or "
                          "kernel.perf_event_paranoid=1";
    }
    return 0;
}

void off_cpu_tune(void *context, struct planned_event *planned)
{
    const struct off_cpu_events *off_cpu = context;
    size_t index = (size_t)(planned->event - off_cpu->events->events.items);

    if (index < off_cpu->first)
        return;
    planned->attr.freq = 0;
    planned->attr.sample_period = 1;
    if (index == off_cpu->first) {
        planned->on_all_tasks = planned->makes_switch_records = off_cpu->makes_switch_records;
        planned->attr.context_switch = !off_cpu->makes_switch_records;
        return;
    }
    planned->call_graph = CALL_GRAPH_NONE;
    planned->on_all_tasks = true;
}

static void add_followed_thread(struct capture *capture, int pid, int tid)
{
    struct proc_task task;

    if (proc_thread_read(pid, tid, &task))
        capture_add_fact(capture, FACT_FOLLOWED_THREAD, "%d %c", tid, task.state);
}

static void add_all_threads(struct capture *capture)
{
    AUTO_CLOSEDIR DIR *processes = procfs_processes();

    for (int pid; (pid = procfs_next_numbered(processes, "")) >= 0;) {
        AUTO_CLOSEDIR DIR *threads = procfs_threads(pid);

        for (int tid; (tid = procfs_next_numbered(threads, "")) >= 0;)
            add_followed_thread(capture, pid, tid);
    }
}

void off_cpu_add_facts(void *context, struct capture *capture)
{
    const struct off_cpu_events *off_cpu = context;
    size_t end =
        (size_t)capture_fact_number(capture, FACT_FIRST_AUXILIARY_EVENT) ?: capture->events.count;

    /* Each added event has one encoding, so they end the capture's list, before a stack dump's. */
    capture_set_fact_number(capture, FACT_FIRST_AUXILIARY_EVENT,
                            end - (off_cpu->events->events.count - off_cpu->first));
    if (off_cpu->remark)
        capture_add_fact(capture, FACT_REMARK, "%s", off_cpu->remark);
    if (off_cpu->target->kind == TARGET_CPUS)
        add_all_threads(capture);
    vec_each (thread, &off_cpu->target->threads) {
        if (off_cpu->target->kind == TARGET_THREADS)
            add_followed_thread(capture, thread->pid, thread->tid);
    }
}
