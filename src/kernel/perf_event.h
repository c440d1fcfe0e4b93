/* Opens one perf event, with fallbacks for old kernels and simple PMUs, and explains failures. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* The pid and cpu arguments of perf_event_open(2). */
struct perf_place {
    pid_t pid; /* a thread; 0 for this one; -1 for all; with `is_cgroup`, a cgroup's descriptor */
    int cpu;   /* -1 for any */
    bool is_cgroup;
};

/* Fallbacks: how the attribute that was opened can differ from the one requested. */
enum perf_change {
    /* Attributes that old kernels lack, the newest first. */
    PERF_NO_LOST_COUNT = 1 << 0, /* PERF_FORMAT_LOST */
    PERF_NO_CONTEXT_SWITCH = 1 << 1,
    PERF_NO_CLOCKID = 1 << 2,
    PERF_NO_MMAP2 = 1 << 3, /* mmap2 and comm_exec; plain mmap records come instead */
    PERF_NO_PRECISION = 1 << 4,

    /* The PMU cannot tell modes apart (Cortex-A8, A9), so every exclude_* bit was cleared. */
    PERF_ALL_MODES = 1 << 5,
    /* perf_event_paranoid forbids the kernel, so it was excluded. */
    PERF_USER_ONLY = 1 << 6,
};

struct perf_request {
    const char *name; /* for messages */
    struct perf_place place;
    int group_fd;     /* the leader's descriptor; set it to -1 for none */
    unsigned refused; /* perf_change bits that must not be used: fail instead */
};

/*
 * Returns a close-on-exec descriptor. Updates `attr` to what was opened, and adds the fallbacks
 * taken to `*changes`. Open further CPUs with the same `attr`. A zero attr->size is filled in.
 * Raises the limit on descriptors when it has to.
 *
 * On failure `attr` is unchanged, `err` has the cause and a remedy, and the result is:
 *   -ENOSYS      this kernel has no perf events
 *   -EACCES      no permission
 *   -ENOENT      no PMU, or none that has this event
 *   -EOPNOTSUPP  the PMU cannot do this, as when it has no interrupt to sample with
 *   -ESRCH       the thread has gone
 * or another -errno.
 */
int perf_event_open(struct perf_event_attr *attr, const struct perf_request *request,
                    unsigned *changes, struct error *err);

/* As perf_event_open, with every fallback allowed. Gives no message and no list of fallbacks. */
int perf_event_open_quietly(struct perf_event_attr *attr, struct perf_place place, int group_fd);

/*
 * Tests whether the event can be opened, and closes it again. Updates `attr` as perf_event_open
 * does. `refused` is as in struct perf_request. Returns 0 or -errno.
 */
int perf_event_try(struct perf_event_attr *attr, struct perf_place place, unsigned refused);

/* A static message that explains a change to the user. Pass exactly one bit. */
const char *perf_change_text(enum perf_change change);

/* What to do about a board on which the kernel has found no PMU. */
extern const char perf_no_pmu_remedy[];

/* What read() gives for an event opened with PERF_COUNT_FORMAT. Times are in nanoseconds. */
struct perf_count {
    uint64_t value;
    uint64_t enabled;
    uint64_t running;
};

#define PERF_COUNT_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/*
 * Reads an event that was opened with PERF_COUNT_FORMAT. Returns false and leaves `*count` alone on
 * failure, as for a pinned event that could not get a counter.
 */
bool perf_event_read(int fd, struct perf_count *count);
