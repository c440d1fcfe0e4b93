/*
 * Finds the processes that the kernel has stopped measuring. The kernel removes all events from a
 * task that executes a set-user-ID, set-group-ID, file-capability or unreadable program. In the
 * records, such a task seems to exit right after its exec, before it has mapped anything.
 */
#pragma once

#include "base/map.h"
#include "kernel/ring.h"
#include "kernel/target.h"

struct dropped_task {
    pid_t pid;
    char comm[16];
};

/* Why such a task has no counts or samples, and what to do about it. */
extern const char exec_watch_cause[];
extern const char exec_watch_remedy[];

/* A zeroed one is closed, and finds nothing. */
struct exec_watch {
    VEC(struct ring) rings; /* one for each CPU */
    VEC(int) fds;
    int fd;          /* once open: readable when a ring is filling */
    bool marks_exec; /* the kernel flags the COMM records of an exec */

    VEC(struct exec_record) records; /* not yet in order */
    struct map execs;                /* each process's latest exec, by pid */
    uint64_t complete_from;          /* records before this time may have been lost */

    VEC(struct dropped_task) dropped;
};

/*
 * Watches a held command or running threads on `cpus`. The watch stays closed if the target is CPUs
 * or a cgroup, if perch lacks the permission or the lockable memory, or if the number of threads
 * times the number of CPUs exceeds 1024.
 */
void exec_watch_open(struct exec_watch *watch, const struct target *target,
                     const struct cpu_list *cpus);
void exec_watch_close(struct exec_watch *watch);

static inline bool exec_watch_is_open(const struct exec_watch *watch)
{
    return watch->rings.count > 0;
}

/* Reads the rings and adds to `dropped`. Call it when `fd` is readable, and at the end. */
void exec_watch_look(struct exec_watch *watch);

/* Whether any task in `dropped` is still running. */
bool exec_watch_has_living(const struct exec_watch *watch);

/* The CPU time for which the kernel did measure the target, in nanoseconds. 0 if closed. */
uint64_t exec_watch_measured_ns(const struct exec_watch *watch);
