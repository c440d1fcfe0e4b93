/* A process or thread, from /proc/PID/stat. A number that the kernel lacks is PROCFS_MISSING. */
#pragma once

#include "kernel/proc/procfs.h"

struct proc_task {
    char comm[64]; /* a kernel worker's is longer than 15 bytes */
    char state;
    uint64_t parent;
    uint64_t flags; /* the kernel's PF_ bits */
    uint64_t threads;
    uint64_t rss_pages;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t user_ticks; /* ticks are of PROCFS_TICK_NS */
    uint64_t system_ticks;
    uint64_t children_user_ticks; /* this and the next: of the children that it waited for */
    uint64_t children_system_ticks;
    uint64_t nice;        /* cast it to int64_t */
    uint64_t start_ticks; /* since boot: tells apart tasks that reuse a pid */
    uint64_t last_cpu;
    uint64_t realtime_priority;
    uint64_t policy;
};

/* Parses a stat file in place. False if `text` is malformed or NULL. */
bool proc_task_parse(char *text, struct proc_task *task);

/* Reads a process, whose counters sum all its threads, ended ones too. False if it is gone. */
bool proc_task_read(struct procfs *files, int pid, struct proc_task *task);

/*
 * As proc_task_read, but these always use this machine's /proc. proc_thread_read gives the counters
 * of that one thread.
 */
bool proc_process_read(int pid, struct proc_task *task);
bool proc_thread_read(int pid, int tid, struct proc_task *task);

/* Whether the process exists, and its main thread has not begun to exit. */
bool proc_process_is_running(int pid);

/*
 * Whether all the process's threads have ended. State Z alone does not show that, because a main
 * thread that exits first stays a zombie while the others run.
 */
static inline bool proc_task_has_ended(const struct proc_task *process)
{
    return process->state == 'Z' && process->threads <= 1;
}

/*
 * Whether `name` is the task's comm, or its argv[0] with or without the path. It may read a file
 * through `files`, which invalidates the text from an earlier procfs_read.
 */
bool proc_task_is_named(struct procfs *files, int pid, const struct proc_task *task,
                        const char *name);

/* Splits `lists`, the texts of -p or -t, and appends each pid or name to `words`. */
void proc_task_split_lists(const string_vec *lists, struct arena *arena, string_vec *words);

/* The proportional set size in KiB, or PROCFS_MISSING. */
uint64_t proc_task_pss(struct procfs *files, int pid);
