/* The time that a CPU has spent in each mode, from /proc/stat. */
#pragma once

#include "kernel/proc/procfs.h"

/* In the file's order. */
enum cpu_mode {
    CPU_MODE_USER,
    CPU_MODE_NICE,
    CPU_MODE_SYSTEM,
    CPU_MODE_IDLE,
    CPU_MODE_IOWAIT,
    CPU_MODE_IRQ,
    CPU_MODE_SOFTIRQ,
    CPU_MODE_STEAL,
    CPU_MODE_GUEST,
    CPU_MODE_COUNT
};

struct proc_cpu {
    uint64_t ticks[CPU_MODE_COUNT]; /* of PROCFS_TICK_NS; user and nice exclude guest time */
};

/*
 * Sets `*cpu` from `stat`, the text of /proc/stat. `name` is such as "cpu3", or "cpu" for the sum
 * of all CPUs. Returns false if there is no such line, as for an offline CPU.
 */
bool proc_cpu_parse(const char *stat, const char *name, struct proc_cpu *cpu);
