#include "record/priority.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "kernel/sysfs.h"
#include "kernel/thread.h"

enum {
    HIGHEST_REALTIME = 99,
    LOWEST_NICE = -20,

    CROWD_FOR_EACH_CPU = 32, /* nice -20 weighs as much as 87 ordinary tasks */
    SLEEPING_CROWD_FOR_EACH_CPU = 128,
    CROWD_LINGER_MS = 1000,
    CROWD_LOOK_INTERVAL_MS = 20,
};

static void leave_cpus(cpu_set_t *allowed, const char *list_name)
{
    struct cpu_list listed;

    if (!sysfs_read_cpus("", &listed, "/sys/devices/system/cpu/%s", list_name))
        return;
    cpu_list_each (cpu, &listed)
        CPU_CLR((size_t)cpu, allowed);
}

static void leave_isolated_cpus(void)
{
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
        return;
    leave_cpus(&allowed, "isolated");
    leave_cpus(&allowed, "nohz_full");

    /* If no CPU is left, the user has confined perch to isolated ones on purpose. */
    if (CPU_COUNT(&allowed))
        sched_setaffinity(0, sizeof(allowed), &allowed);
}

static int move_to(const struct cpu_list *cpus, struct error *err)
{
    if (thread_set_cpus(cpus))
        return 0;
    error_os(err, errno, "move the recorder to CPU %d", cpu_list_next(cpus, -1));
    return error_remedy(err, "Choose a CPU that is online and within this process's cpuset.");
}

int priority_apply(uint64_t realtime, const struct cpu_list *cpus, struct error *err)
{
    if (realtime > HIGHEST_REALTIME)
        return error_usage(err, "a real-time priority is from 1 to %d, not %" PRIu64,
                           HIGHEST_REALTIME, realtime);
    if (realtime) {
        struct sched_param parameters = {.sched_priority = (int)realtime};
        int code = pthread_setschedparam(pthread_self(), SCHED_FIFO, &parameters);

        if (code) {
            error_os(err, code, "run at real-time priority %d", parameters.sched_priority);
            return error_remedy(err, "Run as root, or raise the limit that ulimit -r shows.");
        }
    }
    if (cpus && cpu_list_count(cpus))
        return move_to(cpus, err);
    leave_isolated_cpus();
    return 0;
}

void priority_raise_reader(void)
{
    struct sched_param parameters;
    int policy;

    if (pthread_getschedparam(pthread_self(), &policy, &parameters) == 0 &&
        (policy == SCHED_FIFO || policy == SCHED_RR)) {
        parameters.sched_priority += parameters.sched_priority < HIGHEST_REALTIME;
        pthread_setschedparam(pthread_self(), policy, &parameters);
    } else {
        setpriority(PRIO_PROCESS, (id_t)gettid(), LOWEST_NICE);
    }
}

struct crowd_watch priority_watch_crowd(void)
{
    return (struct crowd_watch){open("/proc/loadavg", O_RDONLY | O_CLOEXEC), .cpus = get_nprocs()};
}

/* The recorded threads and the newest tasks count too: they may all wake before the next look. */
static bool is_crowded(struct crowd_watch *watch, size_t recorded_threads)
{
    int runnable, tasks_before = watch->tasks;
    char loads[128] = "";

    if (recorded_threads >= (size_t)SLEEPING_CROWD_FOR_EACH_CPU * (size_t)watch->cpus)
        return true;
    return pread(watch->loads_fd, loads, sizeof(loads) - 1, 0) > 0 &&
           sscanf(loads, "%*s %*s %*s %d/%d", &runnable, &watch->tasks) == 2 &&
           MAX(runnable, tasks_before ? watch->tasks - tasks_before : 0) >=
               CROWD_FOR_EACH_CPU * watch->cpus;
}

static bool change_policy(int from, int to)
{
    struct sched_param parameters;
    int policy;

    return pthread_getschedparam(pthread_self(), &policy, &parameters) == 0 && policy == from &&
           pthread_setschedparam(pthread_self(), to,
                                 &(struct sched_param){.sched_priority = to == SCHED_FIFO}) == 0;
}

bool priority_follow_crowd(struct crowd_watch *watch, size_t recorded_threads, uint64_t now_ms)
{
    const bool was_realtime = watch->is_realtime;

    if (now_ms < watch->due_ms)
        return false;
    watch->due_ms = now_ms + CROWD_LOOK_INTERVAL_MS;
    if (is_crowded(watch, recorded_threads)) {
        watch->calm_ms = now_ms + CROWD_LINGER_MS;
        watch->is_realtime |= change_policy(SCHED_OTHER, SCHED_FIFO);
    } else if (watch->is_realtime && now_ms >= watch->calm_ms) {
        watch->is_realtime = !change_policy(SCHED_FIFO, SCHED_OTHER);
    }
    return watch->is_realtime && !was_realtime;
}

void priority_lock_urgently(pthread_mutex_t *lock)
{
    if (pthread_mutex_trylock(lock) == 0)
        return;

    bool is_raised = change_policy(SCHED_OTHER, SCHED_FIFO);

    pthread_mutex_lock(lock);
    if (is_raised)
        change_policy(SCHED_FIFO, SCHED_OTHER);
}

void priority_raise_consumer(int tid, const struct crowd_watch *watch)
{
    int nice = watch->is_realtime ? LOWEST_NICE : LOWEST_NICE / 2;

    /* musl has only stubs for these two. */
    if (syscall(SYS_sched_getscheduler, tid) == SCHED_OTHER &&
        setpriority(PRIO_PROCESS, (id_t)tid, nice) == 0)
        syscall(SYS_sched_setscheduler, tid, SCHED_OTHER | SCHED_RESET_ON_FORK,
                &(struct sched_param){0});
}

void priority_lock_init(pthread_mutex_t *lock)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}
