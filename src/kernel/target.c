#include "kernel/target.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/number.h"
#include "base/text.h"
#include "kernel/proc/proc_task.h"
#include "kernel/thread.h"

/* False if the thread has ended, even if nobody has reaped it yet. */
static bool read_thread(pid_t pid, pid_t tid, struct target_thread *thread)
{
    struct proc_task task;

    if (!proc_thread_read(pid, tid, &task) || task.state == 'Z' || task.state == 'X')
        return false;
    *thread = (struct target_thread){.pid = pid, .tid = tid, .start_time = task.start_ticks};
    snprintf(thread->comm, sizeof(thread->comm), "%.*s", (int)sizeof(thread->comm) - 1, task.comm);
    return true;
}

/* 0 if there is no such thread. */
static pid_t process_of(pid_t tid)
{
    char text[512];

    sysfs_read("", text, sizeof(text), "/proc/%d/status", tid);
    return (pid_t)procfs_field_or_zero(text, "Tgid");
}

static bool add_thread(struct target *target, pid_t pid, pid_t tid, bool whole_process)
{
    struct target_thread thread;

    if (vec_any(known, &target->threads, known->tid == tid))
        return true;
    if (!read_thread(pid, tid, &thread))
        return false;
    thread.whole_process = whole_process;
    vec_push(&target->threads, thread);
    return true;
}

/* The kernel lists the first thread first, and that gives the process its name. */
static bool add_process(struct target *target, pid_t pid)
{
    AUTO_CLOSEDIR DIR *threads = procfs_threads(pid);
    bool found = false;

    for (int tid; (tid = procfs_next_numbered(threads, "")) > 0;)
        found |= add_thread(target, pid, tid, true);
    return found;
}

static bool add_named(struct target *target, const char *name)
{
    AUTO_FREE struct procfs files = {.root = ""};
    AUTO_CLOSEDIR DIR *processes = procfs_processes();
    struct proc_task task;
    bool found = false;

    for (int pid; (pid = procfs_next_numbered(processes, "")) > 0;) {
        if (pid != getpid() && proc_task_read(&files, pid, &task) &&
            proc_task_is_named(&files, pid, &task, name))
            found |= add_process(target, pid);
    }
    return found;
}

static int add_word(struct target *target, const char *word, bool is_process, struct error *err)
{
    uint64_t id;

    if (number_parse_u64(word, &id)) {
        pid_t pid = id <= INT_MAX ? process_of((pid_t)id) : 0;

        if (pid && (is_process ? add_process(target, pid) : add_thread(target, pid, (pid_t)id, 0)))
            return 0;
        error_set(err, ESRCH, "there is no %s %s", is_process ? "process" : "thread", word);
    } else if (!is_process) {
        return error_usage(err, "--tid takes the numbers of threads, not '%s'", word);
    } else if (add_named(target, word)) {
        return 0;
    } else {
        error_set(err, ESRCH, "no running process is named '%s'", word);
    }
    if (!sysfs_exists("", "/proc/self"))
        error_remedy(err, "Mount /proc: mount -t proc proc /proc");
    else if (strchr(word, '/'))
        error_remedy(err, "If you typed -p $(pidof NAME), it found none: check that it runs.");
    return -ESRCH;
}

static int add_words(struct target *target, const string_vec *lists, bool is_process,
                     struct error *err)
{
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE string_vec words = {0};
    int status = 0;

    proc_task_split_lists(lists, &arena, &words);
    for (size_t i = 0; !status && i < words.count; i++)
        status = add_word(target, words.items[i], is_process, err);
    return status;
}

/* Without this, a cgroup that the kernel will not count would look like an unsupported event. */
static int try_cgroup(const struct target *target, const char *name, const char *top,
                      struct error *err)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .disabled = true};
    struct perf_place place = {target->cgroup_fd, cpu_list_next(&target->cpus, -1), true};
    int status = perf_event_try(&attr, place, 0);

    if (status != -ENOENT && status != -EINVAL && status != -EBADF)
        return 0;
    error_set(err, ENOENT, "the kernel has no perf_event controller for the cgroup %s", name);
    if (status != -ENOENT)
        return error_remedy(err, "Build the kernel with CONFIG_CGROUP_PERF=y.");
    return error_remedy(err, "It comes with any other: echo +pids >%s/cgroup.subtree_control", top);
}

/* A version 1 hierarchy that has the perf_event controller takes it away from version 2. */
static int open_cgroup(struct target *target, const char *name, struct error *err)
{
    AUTO_FCLOSE FILE *mounts = fopen("/proc/mounts", "re");
    AUTO_FREE char *top = NULL;

    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        if ((strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, "perf_event")) ||
            (strcmp(mount->mnt_type, "cgroup2") == 0 && !top)) {
            free(top);
            top = string_copy(mount->mnt_dir);
        }
    }
    if (!top) {
        error_set(err, ENOENT, "no cgroup file system with the perf_event controller is mounted");
        return error_remedy(
            err, "Run: mount -t cgroup2 none /sys/fs/cgroup (needs CONFIG_CGROUP_PERF).");
    }

    AUTO_FREE char *path = string_format("%s/%s", text_starts_with(name, top) ? "" : top, name);

    target->cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (target->cgroup_fd < 0)
        return error_os(err, errno, "open the cgroup %s under %s", name, top);
    target->kind = TARGET_CGROUP;
    return try_cgroup(target, name, top, err);
}

static int choose_cpus(struct target *target, const struct cpu_list *chosen, struct error *err)
{
    target->cpus = sysfs_online_cpus("");
    cpu_list_each (cpu, chosen) {
        if (!cpu_list_has(&target->cpus, cpu)) {
            AUTO_FREE struct buffer online = {0};

            cpu_list_append_text(&target->cpus, &online);
            error_usage(err, "CPU %d is not online", cpu);
            return error_remedy(err, "The online CPUs are %s.", buffer_text(&online));
        }
    }
    target->cpus_chosen = cpu_list_count(chosen) > 0;
    if (target->cpus_chosen)
        target->cpus = *chosen;
    return 0;
}

int target_open(struct target *target, const struct target_request *request, bool has_command,
                struct error *err)
{
    bool has_threads = request->processes.count || request->threads.count;

    *target = (struct target){.kind = TARGET_CPUS, .cgroup_fd = -1};

    int status = choose_cpus(target, &request->cpus, err);

    if (status < 0)
        return status;
    if (request->cgroup && has_threads)
        return error_usage(err, "-G cannot be combined with -p or -t");
    if (request->cgroup)
        return open_cgroup(target, request->cgroup, err);
    if (!has_threads && (!has_command || request->all_cpus || target->cpus_chosen))
        return 0;

    target->kind = has_threads ? TARGET_THREADS : TARGET_COMMAND;
    target->inherit = !request->no_inherit;
    if (has_threads && request->all_cpus)
        warning_print("-a is ignored: -p and -t say what to measure");
    status = add_words(target, &request->processes, true, err);
    status = status ?: add_words(target, &request->threads, false, err);
    if (!status && has_threads && !target->threads.count)
        return error_usage(err, "-p or -t names no process or thread");
    return status;
}

void target_close(struct target *target)
{
    if (target->kind == TARGET_CGROUP)
        close(target->cgroup_fd);
    vec_free(&target->threads);
    *target = (struct target){.cgroup_fd = -1};
}

void target_set_command(struct target *target, pid_t pid, const char *name)
{
    struct target_thread thread = {.pid = pid, .tid = pid, .whole_process = true};

    if (target->kind != TARGET_COMMAND)
        return;
    snprintf(thread.comm, sizeof(thread.comm), "%s", path_name(name));
    target->threads.count = 0;
    vec_push(&target->threads, thread);
}

/* A process's threads need not be adjacent, since target_add_new_threads appends. */
bool target_starts_process(const struct target *target, const struct target_thread *thread)
{
    for (const struct target_thread *earlier = thread; earlier > target->threads.items;) {
        if ((--earlier)->pid == thread->pid)
            return false;
    }
    return true;
}

size_t target_add_new_threads(struct target *target)
{
    size_t known = target->threads.count;

    for (size_t i = 0; i < known; i++) {
        const struct target_thread *thread = &target->threads.items[i];

        if (thread->whole_process && target_starts_process(target, thread))
            add_process(target, thread->pid);
    }
    return target->threads.count - known;
}

/* A process lives on in threads that it started later, even when those that we know have gone. */
static bool has_later_threads(pid_t pid)
{
    struct target_thread leader;
    struct target later = {0};
    bool found = !read_thread(pid, pid, &leader) && add_process(&later, pid);

    vec_free(&later.threads);
    return found;
}

bool target_is_alive(const struct target *target)
{
    struct target_thread now;

    vec_each (thread, &target->threads) {
        if (read_thread(thread->pid, thread->tid, &now) &&
            (!thread->start_time || now.start_time == thread->start_time))
            return true;
    }
    vec_each (thread, &target->threads) {
        if (thread->whole_process && target_starts_process(target, thread) &&
            has_later_threads(thread->pid))
            return true;
    }
    return target->kind == TARGET_CPUS || target->kind == TARGET_CGROUP;
}

void target_places(const struct target *target, const struct cpu_list *cpus, bool per_cpu,
                   place_vec *places)
{
    struct cpu_list usable = cpu_list_intersection(cpus, &target->cpus);

    if (target->kind == TARGET_CPUS || target->kind == TARGET_CGROUP) {
        bool is_cgroup = target->kind == TARGET_CGROUP;

        cpu_list_each (cpu, &usable)
            vec_push(places,
                     (struct perf_place){is_cgroup ? target->cgroup_fd : -1, cpu, is_cgroup});
    }
    vec_each (thread, &target->threads) {
        if (!per_cpu && !target->cpus_chosen) {
            vec_push(places, (struct perf_place){.pid = thread->tid, .cpu = -1});
            continue;
        }
        cpu_list_each (cpu, &usable)
            vec_push(places, (struct perf_place){.pid = thread->tid, .cpu = cpu});
    }
}

static void add_allowed_cpus(const struct target *target, pid_t tid, struct cpu_list *cpus)
{
    struct cpu_list allowed = target->cpus;

    thread_get_cpus(tid, &allowed);
    allowed = cpu_list_intersection(&allowed, &target->cpus);
    cpu_list_add_all(cpus, &allowed);
}

struct cpu_list target_likely_cpus(const struct target *target)
{
    struct cpu_list cpus = {0};

    if (target->kind == TARGET_COMMAND)
        add_allowed_cpus(target, 0, &cpus);
    vec_each (thread, &target->threads)
        add_allowed_cpus(target, thread->tid, &cpus);
    return cpu_list_count(&cpus) ? cpus : target->cpus;
}

void target_describe(const struct target *target, struct buffer *text)
{
    vec_each (thread, &target->threads) {
        if (!thread->whole_process || target_starts_process(target, thread))
            buffer_print(text, "%s%s %d (%s)", thread > target->threads.items ? ", " : "",
                         thread->whole_process ? "process" : "thread",
                         thread->whole_process ? thread->pid : thread->tid, thread->comm);
    }
    if (target->kind == TARGET_CGROUP) {
        char path[PATH_MAX];
        ssize_t length =
            readlink(format_short("/proc/self/fd/%d", target->cgroup_fd).text, path, sizeof(path));

        buffer_print(text, "cgroup %.*s", length < 0 ? 0 : (int)length, path);
    }
    if (target->kind == TARGET_CPUS || target->cpus_chosen) {
        buffer_print(text, "%sCPU%s ", target->kind == TARGET_CPUS ? "" : " on ",
                     cpu_list_count(&target->cpus) > 1 ? "s" : "");
        cpu_list_append_text(&target->cpus, text);
    }
}
