#include "kernel/proc/cpu_time.h"

#include "kernel/proc/proc_cpu.h"
#include "kernel/proc/proc_task.h"

struct tracked_time {
    struct cpu_time time;
    bool is_known;
};

static void advance(uint64_t *spent, uint64_t *last, uint64_t now)
{
    *spent += now - MIN(*last, now);
    *last = MAX(*last, now);
}

static void track(struct cpu_time_tracker *tracker, size_t index, uint64_t user, uint64_t system,
                  uint64_t unit_ns)
{
    struct cpu_time now = {user * unit_ns, system * unit_ns};

    vec_extend(&tracker->last, index + 1);

    struct tracked_time *last = &tracker->last.items[index];

    if (!last->is_known)
        *last = (struct tracked_time){now, true};
    advance(&tracker->spent.user_ns, &last->time.user_ns, now.user_ns);
    advance(&tracker->spent.system_ns, &last->time.system_ns, now.system_ns);
}

static void sample_threads(struct cpu_time_tracker *tracker, const struct target *target)
{
    struct proc_task task;

    vec_each (thread, &target->threads) {
        bool is_whole = thread->whole_process;

        if (is_whole && !target_starts_process(target, thread))
            continue;
        if (is_whole ? !proc_process_read(thread->pid, &task)
                     : !proc_thread_read(thread->pid, thread->tid, &task))
            continue;
        if (is_whole && target->inherit) {
            task.user_ticks += task.children_user_ticks;
            task.system_ticks += task.children_system_ticks;
        }
        track(tracker, (size_t)(thread - target->threads.items), task.user_ticks, task.system_ticks,
              PROCFS_TICK_NS);
    }
}

static void track_cpu(struct cpu_time_tracker *tracker, size_t index, const char *stat,
                      const char *name)
{
    struct proc_cpu times;
    const uint64_t *ticks = times.ticks;

    if (proc_cpu_parse(stat, name, &times))
        track(tracker, index, ticks[CPU_MODE_USER] + ticks[CPU_MODE_NICE] + ticks[CPU_MODE_GUEST],
              ticks[CPU_MODE_SYSTEM] + ticks[CPU_MODE_IRQ] + ticks[CPU_MODE_SOFTIRQ],
              PROCFS_TICK_NS);
}

static void sample_cpus(struct cpu_time_tracker *tracker, const struct target *target,
                        struct procfs *files)
{
    const char *stat = procfs_read(files, "/proc/stat");

    if (target->cpus_chosen) {
        cpu_list_each (cpu, &target->cpus)
            track_cpu(tracker, (size_t)cpu, stat, format_short("cpu%d", cpu).text);
    } else {
        track_cpu(tracker, 0, stat, "cpu"); /* the sum also covers CPUs that come online later */
    }
}

static void sample_cgroup(struct cpu_time_tracker *tracker, const struct target *target,
                          struct procfs *files)
{
    const char *stat = procfs_read(files, "/proc/self/fd/%d/cpu.stat", target->cgroup_fd);
    uint64_t user = procfs_field(stat, "user_usec"), system = procfs_field(stat, "system_usec");

    if (user != PROCFS_MISSING && system != PROCFS_MISSING)
        track(tracker, 0, user, system, NS_PER_US);
}

void cpu_time_sample(struct cpu_time_tracker *tracker, const struct target *target)
{
    AUTO_FREE struct procfs files = {.root = ""};

    if (target->kind == TARGET_CPUS)
        sample_cpus(tracker, target, &files);
    else if (target->kind == TARGET_CGROUP)
        sample_cgroup(tracker, target, &files);
    else
        sample_threads(tracker, target);
}

void cpu_time_free(struct cpu_time_tracker *tracker)
{
    vec_free(&tracker->last);
    tracker->spent = (struct cpu_time){0};
}
