/* The processes that a watch follows, as they come and go. */
#pragma once

#include "base/map.h"
#include "kernel/proc/proc_task.h"
#include "kernel/target.h"

struct cpu_usage {
    uint64_t used_ns;
    uint64_t at_ns;
};

/* A running process that is being watched. */
struct member {
    pid_t pid;
    struct proc_task task;
    struct cpu_usage cpu;
    size_t selector; /* the index of the selector that matched it */
};

/*
 * One item of -p. A name selects every process with that name. For a pid, the next new process with
 * the same name takes over when the process ends.
 */
struct selector {
    const char *name;             /* NULL for a pid */
    struct proc_task latest;      /* for a pid: as last read, since an exec may rename it */
    size_t vacancies;             /* how many more processes it may select */
    uint64_t started_after_ticks; /* since boot; older processes do not take over */
};

/* A zeroed one is ready for watch_target_open. */
struct watch_target {
    VEC(struct selector) selectors;
    VEC(struct member) members;

    /* watch_target_update sums CPU and RSS over the members that it knew before the call. */
    double cpu_share; /* since the previous update; 1 is one core; NAN without such members */
    uint64_t rss_bytes;

    /* A process has joined whose parent is not a member. The caller clears this. */
    bool has_newcomer;

    /* Maps a pid to the CLOCK_BOOTTIME at which to check whether an exec has renamed it. */
    struct map next_looks;

    uint64_t newest_pid;
    struct buffer description;
    struct procfs files;
    struct arena arena;
};

/*
 * `lists` are the values of -p. Fails if one gives a pid that is not running. Processes that are
 * given by name are not looked for until watch_target_update.
 */
int watch_target_open(struct watch_target *target, const string_vec *lists, struct error *err);
void watch_target_close(struct watch_target *target);

/* Measures the members, drops those that have ended, and adds new ones. Logs each change. */
void watch_target_update(struct watch_target *target);

/* Opens *resolved on the members, or on all CPUs without -p. -ESRCH if no member is running. */
int watch_target_resolve(const struct watch_target *target, struct target *resolved,
                         struct error *err);

/* "app, logger", or "the whole system". Good until the next call. */
const char *watch_target_describe(struct watch_target *target);

static inline bool watch_target_is_absent(const struct watch_target *target)
{
    return target->selectors.count && !target->members.count;
}
