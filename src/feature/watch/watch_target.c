#include "feature/watch/watch_target.h"

#include <limits.h>
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "feature/watch/watch_log.h"

#define LONGEST_BETWEEN_LOOKS_NS (60 * NS_PER_S)

/* False once it has ended. */
static bool read_process(pid_t pid, struct proc_task *task)
{
    return proc_process_read(pid, task) && !proc_task_has_ended(task);
}

/* Finer than the ticks in /proc, and open to any user. */
static struct cpu_usage read_cpu_time(pid_t pid)
{
    clockid_t clock;
    uint64_t used_ns = clock_getcpuclockid(pid, &clock) == 0 ? clock_ns(clock) : 0;

    return (struct cpu_usage){used_ns, clock_ns(CLOCK_MONOTONIC)};
}

static double cpu_share_between(struct cpu_usage before, struct cpu_usage after)
{
    return share_of(after.used_ns > before.used_ns ? after.used_ns - before.used_ns : 0,
                    after.at_ns - before.at_ns);
}

static const char *name_of(const struct selector *selector)
{
    return selector->name ?: selector->latest.comm;
}

static bool is_member(const struct watch_target *target, uint64_t pid)
{
    return vec_any(member, &target->members, (uint64_t)member->pid == pid);
}

static void adopt(struct watch_target *target, pid_t pid, const struct proc_task *task,
                  size_t selector)
{
    target->selectors.items[selector].vacancies--;
    target->has_newcomer |= !is_member(target, task->parent);
    vec_push(&target->members, (struct member){pid, *task, read_cpu_time(pid), selector});
    watch_log(LOG_INFO, "following process %d (%s)", pid, task->comm);
}

static int add_selector(struct watch_target *target, const char *word, struct error *err)
{
    struct proc_task task;
    uint64_t pid;

    if (!number_parse_u64(word, &pid)) {
        vec_push(&target->selectors, (struct selector){.name = word, .vacancies = SIZE_MAX});
        return 0;
    }
    if (pid > INT_MAX || !read_process((pid_t)pid, &task)) {
        error_set(err, ESRCH, "there is no process %s", word);
        return error_remedy(err, "Give -p a name, and watch waits for it.");
    }
    if (is_member(target, pid))
        return 0;
    vec_push(&target->selectors,
             (struct selector){NULL, task, 1, clock_ns(CLOCK_BOOTTIME) / PROCFS_TICK_NS});
    adopt(target, (pid_t)pid, &task, target->selectors.count - 1);
    return 0;
}

int watch_target_open(struct watch_target *target, const string_vec *lists, struct error *err)
{
    AUTO_FREE string_vec words = {0};
    int status = 0;

    target->files.root = "";
    proc_task_split_lists(lists, &target->arena, &words);
    if (lists->count && !words.count)
        status = error_usage(err, "-p names no process");
    for (size_t i = 0; !status && i < words.count; i++)
        status = add_selector(target, words.items[i], err);
    return status;
}

void watch_target_close(struct watch_target *target)
{
    vec_free(&target->selectors);
    vec_free(&target->members);
    map_free(&target->next_looks);
    buffer_free(&target->description);
    procfs_free(&target->files);
    arena_free(&target->arena);
}

static void measure_members(struct watch_target *target)
{
    for (size_t i = target->members.count; i-- > 0;) {
        struct member *member = &target->members.items[i];
        struct cpu_usage cpu = read_cpu_time(member->pid);
        struct proc_task task;

        if (read_process(member->pid, &task) && task.start_ticks == member->task.start_ticks) {
            target->cpu_share = fmax(target->cpu_share, 0) + cpu_share_between(member->cpu, cpu);
            target->rss_bytes += task.rss_pages * SYSTEM_PAGE_SIZE;
            member->cpu = cpu;
            member->task = target->selectors.items[member->selector].latest = task;
            continue;
        }
        watch_log(LOG_INFO, "process %d (%s) has ended", member->pid, member->task.comm);
        target->selectors.items[member->selector].vacancies++;
        vec_remove(&target->members, i);

        /* Its successor may be running already. */
        map_free(&target->next_looks);
        target->newest_pid = 0;
    }
}

/* Lists /proc only if some process has started since the last time. */
static void note_new_processes(struct watch_target *target)
{
    const char *load = procfs_read(&target->files, "/proc/loadavg");
    uint64_t newest = procfs_number(load ? strrchr(load, ' ') : NULL);
    bool is_same = newest == target->newest_pid && newest != PROCFS_MISSING && newest;
    AUTO_CLOSEDIR DIR *processes = is_same ? NULL : procfs_processes();

    target->newest_pid = newest;
    for (int pid; (pid = procfs_next_numbered(processes, "")) >= 0;)
        map_put(&target->next_looks, (uint64_t)pid);
}

/*
 * Reading every name each second would cost more than all the rest. A young process is the
 * likeliest to exec, so an older one is checked less often. False if the process has gone.
 */
static bool look_at(struct watch_target *target, struct map_entry *look, uint64_t now_ns)
{
    pid_t pid = (pid_t)look->key;
    struct proc_task task;

    if (!proc_task_read(&target->files, pid, &task))
        return false;

    uint64_t born_ns = task.start_ticks * PROCFS_TICK_NS;
    uint64_t pause_ns = now_ns > born_ns ? (now_ns - born_ns) / 4 : 0;

    look->number = now_ns + MIN(pause_ns, LONGEST_BETWEEN_LOOKS_NS);
    if (proc_task_has_ended(&task) || pid == getpid() || task.parent == (uint64_t)getpid())
        return true;
    for (size_t i = 0; i < target->selectors.count && !is_member(target, look->key); i++) {
        const struct selector *selector = &target->selectors.items[i];

        if (selector->vacancies && task.start_ticks >= selector->started_after_ticks &&
            proc_task_is_named(&target->files, pid, &task, name_of(selector)))
            adopt(target, pid, &task, i);
    }
    return true;
}

static void fill_vacancies(struct watch_target *target)
{
    uint64_t now_ns = clock_ns(CLOCK_BOOTTIME);
    AUTO_FREE VEC(uint64_t) gone = {0};

    note_new_processes(target);
    map_each (look, &target->next_looks) {
        if (look->number <= now_ns && !look_at(target, look, now_ns))
            vec_push(&gone, look->key);
    }
    vec_each (pid, &gone)
        map_remove(&target->next_looks, *pid);
}

void watch_target_update(struct watch_target *target)
{
    target->cpu_share = NAN;
    target->rss_bytes = 0;
    measure_members(target);
    if (vec_any(selector, &target->selectors, selector->vacancies > 0))
        fill_vacancies(target);
}

const char *watch_target_describe(struct watch_target *target)
{
    struct buffer *text = &target->description;

    text->size = 0;
    vec_each (selector, &target->selectors)
        buffer_print(text, "%s%s", selector == target->selectors.items ? "" : ", ",
                     name_of(selector));
    return target->selectors.count ? buffer_text(text) : "the whole system";
}

int watch_target_resolve(const struct watch_target *target, struct target *resolved,
                         struct error *err)
{
    struct target_request request = {.all_cpus = !target->selectors.count};
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    struct proc_task task;

    vec_each (member, &target->members) {
        if (read_process(member->pid, &task))
            vec_push(&request.processes, arena_format(&arena, "%d", member->pid));
    }
    *resolved = (struct target){0};

    int status = request.all_cpus || request.processes.count
                     ? target_open(resolved, &request, false, err)
                     : error_set(err, ESRCH, "the process has ended");

    vec_free(&request.processes);
    return status;
}
