#include "feature/stat/board/missed_work.h"

#include "kernel/privileged_exec.h"

/* A short helper with other privileges need not spoil the counts of a long script. */
#define HARMLESS_SHARE 0.05

/* A command spends less than this before its exec and after its events have gone. */
#define UNWATCHED_NS (10 * NS_PER_MS)

const char missed_work_reason[] = "the kernel stopped counting at a program with other privileges";

void missed_work_watch(struct missed_work *missed, const struct target *target,
                       const struct topology *topology)
{
    struct cpu_list cpus = topology->online;

    cpu_list_add_all(&cpus, &topology->offline);
    cpu_list_add_all(&cpus, &target->cpus);
    exec_watch_close(&missed->watch);
    exec_watch_open(&missed->watch, target, &cpus);
    missed->accounted = 0;
}

bool missed_work_spoils_interval(struct missed_work *missed)
{
    size_t accounted = missed->accounted;

    exec_watch_look(&missed->watch);
    if (!exec_watch_has_living(&missed->watch))
        missed->accounted = missed->watch.dropped.count;
    return missed->watch.dropped.count > accounted;
}

void missed_work_stop(struct missed_work *missed)
{
    exec_watch_look(&missed->watch);
    missed->has_living = exec_watch_has_living(&missed->watch);
}

/* Without a watch, or with an old kernel's unclear records, only missing time shows a drop. */
static void infer_dropped_task(struct exec_watch *watch, const struct target *target,
                               const struct child *child, uint64_t missing_ns)
{
    struct dropped_task task = {child->pid, "A process"};

    if (!child->is_past_exec && privileged_exec_is_likely(child->name))
        memcpy(task.comm, target->threads.items[0].comm, sizeof(task.comm));
    else if (!target->inherit || !exec_watch_is_open(watch) || missing_ns < UNWATCHED_NS)
        return;
    vec_push(&watch->dropped, task);
}

bool missed_work_spoils_run(struct missed_work *missed, const struct target *target,
                            const struct child *child, uint64_t spent_ns)
{
    struct exec_watch *watch = &missed->watch;
    uint64_t measured_ns = exec_watch_measured_ns(watch);

    if (!watch->dropped.count && target->kind == TARGET_COMMAND && measured_ns < spent_ns / 2)
        infer_dropped_task(watch, target, child, spent_ns - measured_ns);
    if (!watch->dropped.count)
        return false;
    if (!missed->first.pid)
        missed->first = watch->dropped.items[0];
    /* An attached process's CPU time vanishes when it ends, so the missed share is unknown. */
    vec_each (task, &watch->dropped) {
        if (vec_any(thread, &target->threads,
                    target->kind == TARGET_THREADS && task->pid == thread->pid))
            return true;
    }
    return missed->has_living || (double)measured_ns < (1 - HARMLESS_SHARE) * (double)spent_ns;
}

bool missed_work_spoils_times(const struct missed_work *missed, const struct child *child)
{
    return missed->has_living && vec_any(task, &missed->watch.dropped, task->pid != child->pid);
}
