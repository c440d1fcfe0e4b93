/* A process or thread, as /proc describes it. What the kernel lacks is PROCFS_MISSING. */
#pragma once

#include "kernel/procfs.h"

struct proc_task {
    char comm[64]; /* a kernel worker's is longer than 15 bytes */
    char state;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t user_ticks;
    uint64_t system_ticks;
    uint64_t nice;        /* signed */
    uint64_t start_ticks; /* since boot: with the id, it tells one task from all others */
    uint64_t last_cpu;
    uint64_t realtime_priority;
    uint64_t policy;
};

/* Parses a stat file, in place. False if it is not one, or NULL. */
bool proc_task_parse(char *text, struct proc_task *task);

/* The sums over all threads, living or not. False if the process is gone. */
bool proc_task_read(struct procfs *files, int pid, struct proc_task *task);

/* Whether `name` is the process's: its comm, or its first argument, with or without a path. */
bool proc_task_is_named(struct procfs *files, int pid, const struct proc_task *task,
                        const char *name);

/* The proportional set size, in KiB. */
uint64_t proc_task_pss(struct procfs *files, int pid);
