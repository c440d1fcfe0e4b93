/* The kernel stops a CPU's events when it goes offline, and a task's when it gains privileges. */

#include "base/clock.h"
#include "kernel/proc/proc_task.h"
#include "record/source.h"
#include "record/source_parts.h"

struct announcement {
    struct source *source;
    struct sink *sink;
    struct error *err;
    int status;
};

static void announce(void *context, struct record *record)
{
    struct announcement *to = context;

    record->event = to->source->capture.events.items[0];
    record->time = to->source->parts->last_time;
    record->cpu = -1;
    to->status = to->status ?: source_pass_on(to->source, record, to->sink, to->err);
}

/* Synthesizes the missed records of one process, or of all if `pid` is 0. */
static int repair(struct source *source, int pid, struct sink *sink, struct error *err)
{
    struct source_parts *parts = source->parts;
    struct announcement announcement = {source, sink, err, 0};

    parts->tracker.announce = announce;
    parts->tracker.context = &announcement;
    if (pid)
        process_scan_repair(&parts->tracker, pid);
    else
        process_scan_repair_all(&parts->tracker);
    parts->tracker.announce = NULL;
    return announcement.status;
}

static void count_gap(struct gap_totals *gaps, uint64_t start_ns)
{
    gaps->count++;
    gaps->unseen_ns += clock_ns(CLOCK_MONOTONIC) - start_ns;
}

int source_follow_hotplug(struct source *source, struct sink *sink, struct error *err)
{
    struct samplers *samplers = &source->parts->samplers;
    struct source_totals *totals = &source->totals;
    struct error failure;
    uint64_t since_ns;
    struct cpu_list returned = hotplug_look(&samplers->hotplug, &since_ns);

    if (!cpu_list_count(&returned))
        return 0;
    cpu_list_each (cpu, &returned) {
        int status = samplers_reopen_cpu(samplers, cpu, &failure);

        /* ENODEV and EINVAL mean that the CPU has gone offline again. */
        if (status && status != -ENODEV && status != -EINVAL)
            error_set(&totals->unsampled_cpu, -status,
                      "CPU %d came online, but could not be sampled: %.400s", cpu, failure.cause);
        else if (ring_set_find(samplers->rings, cpu, false))
            count_gap(&totals->cpu_returns, since_ns);
    }
    return source_catch_up(source, sink, err) ?: repair(source, 0, sink, err);
}

/* Since Linux 4.8 such a process seems to exit after its exec, before it has mapped anything. */
void source_note_exit(struct source *source, const struct record *exit)
{
    struct source_parts *parts = source->parts;
    struct source_totals *totals = &source->totals;
    const struct thread *thread = machine_thread(&source->machine, exit->pid, exit->tid);
    bool had_own_events =
        parts->target->threads.count && !parts->samplers.is_filtered &&
        (!parts->samplers.tracks_all_tasks || map_find(&parts->followed, (uint32_t)exit->tid));

    if (!had_own_events || !exit->bytes || !thread->space->is_from_exec ||
        thread->space->mappings.count || drain_losses(parts->drain).tracking)
        return;
    parts->dropped_count++;
    if (!totals->escaped)
        snprintf(totals->escaped_name, sizeof(totals->escaped_name), "%.15s", thread->comm);
}

/* When a thread other than the first calls exec, the first exits and the caller takes its id. */
static bool has_live_sibling(const struct machine *machine, int pid)
{
    map_each (entry, &machine->threads) {
        const struct thread *thread = entry->pointer;

        if (thread->pid == pid && thread->tid != pid && !thread->has_exited)
            return true;
    }
    return false;
}

/* A task whose fork was seen has inherited events. */
static bool has_own_events(const struct source *source, int tid)
{
    const struct thread *thread = map_get(&source->machine.threads, (uint32_t)tid);

    if (source->parts->samplers.tracks_all_tasks)
        return map_find(&source->parts->followed, (uint32_t)tid);
    return thread && !thread->has_exited;
}

static int attach_to_process(struct source *source, int pid, struct error *err)
{
    struct source_parts *parts = source->parts;
    DIR *threads = procfs_threads(pid);
    AUTO_FREE VEC(int) tids = {0};
    int status = 0;

    /* Listed first: a thread that starts once its parent has events inherits them. */
    for (int tid; (tid = procfs_next_numbered(threads, "")) > 0;) {
        if (tid == pid || parts->target->inherit)
            vec_push(&tids, tid);
    }
    procfs_close_list(&threads);
    vec_each (tid, &tids) {
        status = status ?: samplers_add_thread(&parts->samplers, *tid, err);
        if (!status && parts->samplers.tracks_all_tasks)
            map_put(&parts->followed, (uint32_t)*tid);
    }
    return status;
}

/* Children have higher ids than their parent, but for the moment when ids wrap. */
static int attach_to_children(struct source *source, int parent, struct sink *sink,
                              struct error *err)
{
    AUTO_CLOSEDIR DIR *processes = procfs_processes();
    AUTO_FREE_WITH(map_free) struct map family = {0};
    struct proc_task task;
    struct error ignored;
    int status = 0;

    map_put(&family, (uint64_t)parent);
    for (int pid; !status && (pid = procfs_next_numbered(processes, "")) > 0;) {
        if (pid <= parent || !proc_process_read(pid, &task) || !map_find(&family, task.parent))
            continue;
        map_put(&family, (uint64_t)pid);
        status = source_catch_up(source, sink, err);
        if (!status && !has_own_events(source, pid) && !attach_to_process(source, pid, &ignored))
            status = repair(source, pid, sink, err);
    }
    return status;
}

static int regain(struct source *source, struct false_exit exit, struct sink *sink,
                  struct error *err)
{
    struct source_parts *parts = source->parts;
    struct source_totals *totals = &source->totals;
    struct error refusal;

    if (parts->samplers.tracks_all_tasks ? !source_follows(parts, exit.pid)
                                         : has_own_events(source, exit.pid))
        return 0;
    if (has_live_sibling(&source->machine, exit.pid))
        return 0;
    samplers_close_ended(&parts->samplers);
    if (attach_to_process(source, exit.pid, &refusal) != 0) {
        if (!totals->escaped++)
            sysfs_read("", totals->escaped_name, sizeof(totals->escaped_name), "/proc/%d/comm",
                       exit.pid);
        return 0;
    }
    count_gap(&totals->regained, exit.time_ns);
    return repair(source, exit.pid, sink, err)
               ?: parts->target->inherit ? attach_to_children(source, exit.pid, sink, err)
                                         : 0;
}

int source_follow_privileged(struct source *source, struct sink *sink, struct error *err)
{
    struct false_exit exit;
    int status = 0;

    while (!status && drain_take_false_exit(source->parts->drain, &exit))
        status = source_catch_up(source, sink, err) ?: regain(source, exit, sink, err);
    return status;
}
