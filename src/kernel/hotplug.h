/*
 * Finds the CPUs whose per-CPU and cgroup events must be reopened. The kernel stops such events for
 * good when their CPU goes offline, however briefly, or the system suspends. They can still be
 * read. Per-thread events resume by themselves.
 */
#pragma once

#include "base/cpu_list.h"
#include "base/vec.h"

/*
 * Call hotplug_look whenever `fd` is readable, and also at this interval, because some changes,
 * such as a suspend, send no uevent.
 */
#define HOTPLUG_INTERVAL_NS (100 * NS_PER_MS)

/* A zeroed one is closed, and finds nothing. Watching sends no interrupts to other CPUs. */
struct hotplug {
    VEC(struct watched_cpu) cpus;
    int fd; /* once open: readable after a uevent; -1 if the kernel gives none */
    uint64_t last_look_ns;
};

/* Call it before opening the events. `cpus` may include offline CPUs. */
void hotplug_open(struct hotplug *hotplug, const struct cpu_list *cpus);
void hotplug_close(struct hotplug *hotplug);

/*
 * Returns the CPUs that are online now and were offline at some time since the last call. Sets
 * `*since_ns` to that call's time, on CLOCK_MONOTONIC. A CPU that goes offline again at once is
 * left for a later call.
 */
struct cpu_list hotplug_look(struct hotplug *hotplug, uint64_t *since_ns);
