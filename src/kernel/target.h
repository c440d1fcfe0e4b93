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
    bool whole_process;  /* named by -p, not -t */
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
 * -p and -t override -a, with a warning. With an empty request the target is the command if there
 * is one, and otherwise all CPUs. With any other request, a command only sets how long to measure.
 * Returns -ESRCH if a process is not running. Call target_close even if this fails. A command has
 * no thread until target_set_command.
 */
int target_open(struct target *target, const struct target_request *request, bool has_command,
                struct error *err);
void target_close(struct target *target);

/* Sets the child of a TARGET_COMMAND, replacing any earlier one. Does nothing for other kinds. */
void target_set_command(struct target *target, pid_t pid, const char *name);

/* Appends the threads that whole processes have started since the last look. Returns how many. */
size_t target_add_new_threads(struct target *target);

/* False once all its own processes or threads have ended. CPUs and cgroups never end. */
bool target_is_alive(const struct target *target);

/*
 * Appends the places at which to open an event, using the target's CPUs that are in `cpus`. A
 * thread gets one for each such CPU with `per_cpu` or -C, and otherwise one for any CPU. A thread
 * may have ended by the time its event is opened: skip -ESRCH.
 */
void target_places(const struct target *target, const struct cpu_list *cpus, bool per_cpu,
                   place_vec *places);

/* The target's CPUs that its threads' affinities allow, or else all. A command inherits perch's. */
struct cpu_list target_likely_cpus(const struct target *target);

/* Appends "process 12 (app)", "CPUs 0-3" or the like. */
void target_describe(const struct target *target, struct buffer *text);
