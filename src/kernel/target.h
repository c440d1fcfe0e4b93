/* What is to be measured: a command, running threads, whole CPUs or a cgroup. */
#pragma once

#include "base/cpu_list.h"
#include "base/error.h"
#include "base/vec.h"
#include "kernel/perf_event.h"

/* The target options as typed. cli/board/target_options.h fills it. */
struct target_request {
    string_vec processes; /* each a pid or a name, or several with commas or spaces between */
    string_vec threads;
    bool all_cpus;
    struct cpu_list cpus;
    const char *cgroup;
    bool no_inherit;
};

enum target_kind {
    TARGET_COMMAND, /* from its exec on: open events with enable_on_exec */
    TARGET_THREADS,
    TARGET_CPUS,
    TARGET_CGROUP,
};

struct target_thread {
    pid_t pid;
    pid_t tid;
    char comm[16];
    uint64_t start_time; /* ticks since boot, to detect a reused id; 0 for a command */
    bool whole_process;  /* true for -p and for a command; false for -t */
};

struct target {
    enum target_kind kind;
    VEC(struct target_thread) threads; /* empty for CPUs and cgroups */
    struct cpu_list cpus;              /* the CPUs of -C, or all online ones */
    bool cpus_chosen;                  /* by -C */
    bool inherit;                      /* follow the threads and children that it starts */
    int cgroup_fd;                     /* for TARGET_CGROUP */
};

typedef VEC(struct perf_place) place_vec;

/*
 * The target is the threads of -p and -t (-a is then ignored, with a warning), the cgroup of -G, or
 * the CPUs of -a or -C; a command then only sets how long to measure. Without these options it is
 * the command, or all CPUs if there is no command. -G with -p or -t is a usage error, and a process
 * that is not running gives -ESRCH. Call target_close even if this fails.
 */
int target_open(struct target *target, const struct target_request *request, bool has_command,
                struct error *err);
void target_close(struct target *target);

/*
 * Makes `pid` the only thread of a TARGET_COMMAND. Call it again each time that the command is run.
 * Does nothing for other kinds of target.
 */
void target_set_command(struct target *target, pid_t pid, const char *name);

/* Whether `thread`, one of `target->threads`, is the first there with its pid. */
bool target_starts_process(const struct target *target, const struct target_thread *thread);

/*
 * Appends the threads that `whole_process` processes have started, and returns how many. Such a
 * thread may have inherited the open events already: opening them again would count it twice.
 */
size_t target_add_new_threads(struct target *target);

/* False once the -p processes, -t threads or command have ended. CPUs and cgroups never end. */
bool target_is_alive(const struct target *target);

/*
 * Appends the places at which to open an event: each of the target's CPUs that is in `cpus`, for
 * each thread if it has threads. But without `per_cpu` or -C, a thread gets one place for any CPU,
 * and `cpus` is ignored. Skip -ESRCH when opening: the thread has ended.
 */
void target_places(const struct target *target, const struct cpu_list *cpus, bool per_cpu,
                   place_vec *places);

/*
 * The target's CPUs that its threads' affinity masks allow; for a command, perch's mask counts too.
 * If that leaves none, or the target is CPUs or a cgroup, returns all of the target's CPUs.
 */
struct cpu_list target_likely_cpus(const struct target *target);

/* Appends "process 12 (app)", "CPUs 0-3" or the like. */
void target_describe(const struct target *target, struct buffer *text);
