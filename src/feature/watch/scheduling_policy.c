#include "feature/watch/scheduling_policy.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "feature/watch/watch_log.h"
#include "kernel/proc/procfs.h"
#include "record/priority.h"

/* The SCHED_DEADLINE period, and the run time that each kind of thread gets in it. */
#define PERIOD_NS (10 * NS_PER_MS)
#define WATCHER_NS (500 * NS_PER_US)
#define RECORDER_NS (3 * NS_PER_MS)
#define READER_NS (1 * NS_PER_MS)

enum {
    HIGHEST_FIFO = 99,
    KERNEL_SCHED_DEADLINE = 6,
    RESET_ON_FORK = 1 /* without it, such a thread may not fork */
};

/* The kernel's struct sched_attr, whose header clashes with the C library's. */
struct policy {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns;
    uint64_t deadline_ns;
    uint64_t period_ns;
};

static bool has_deadline;

static bool set_deadline(pid_t tid, uint64_t runtime_ns)
{
    struct policy policy = {
        sizeof(policy), KERNEL_SCHED_DEADLINE, RESET_ON_FORK, 0, 0, runtime_ns, PERIOD_NS,
        PERIOD_NS};

    return syscall(SYS_sched_setattr, tid, &policy, 0) == 0;
}

int scheduling_policy_take(uint64_t priority, struct error *err)
{
    if (priority != PRIORITY_AUTOMATIC)
        return priority_apply(priority, NULL, err);
    has_deadline = set_deadline(0, WATCHER_NS);
    if (!has_deadline)
        watch_log(LOG_WARNING, "%s can hold the watch up",
                  priority_apply(HIGHEST_FIFO, NULL, err) == 0
                      ? "SCHED_DEADLINE was refused: a runaway thread of priority 99"
                      : "no real-time priority, which needs root: a runaway thread");
    return 0;
}

void scheduling_policy_pass_on(pid_t child)
{
    struct sched_param highest = {.sched_priority = HIGHEST_FIFO};
    AUTO_CLOSEDIR DIR *threads = has_deadline ? procfs_threads(child) : NULL;

    for (int tid; (tid = procfs_next_numbered(threads, "")) >= 0;) {
        /* Other deadline threads may have left no room. musl does not wrap this call. */
        if (!set_deadline(tid, tid == child ? RECORDER_NS : READER_NS))
            syscall(SYS_sched_setscheduler, tid, SCHED_FIFO, &highest);
    }
}
