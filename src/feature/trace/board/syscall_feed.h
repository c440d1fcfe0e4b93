/*
 * Takes system calls from two eBPF programs on the raw tracepoints, far more cheaply than from perf
 * events, but without stacks. It needs an ARM kernel from Linux 5.8 on, with the same word size as
 * perch, and perch must be in the initial PID namespace. The kernel removes the programs when perch
 * ends, even by a crash.
 */
#pragma once

#include "feature/trace/board/syscall_events.h"
#include "kernel/target.h"
#include "kernel/tracing/bpf.h"
#include "record/ring_set.h"

/* A call's entry or exit in the ring. Only the size tells which: an exit has no `arguments`. */
struct fed_call {
    uint64_t time;
    int32_t tid, pid;
    int64_t number_or_result;
    uint8_t arguments[]; /* five of the kernel's longs */
};

/* Comes before the first record after a loss. */
struct fed_loss {
    uint64_t total; /* all the records lost since the start */
    uint64_t time;
};

enum feed_descriptor {
    FEED_STATE, /* the maps come first */
    FEED_RING,
    FEED_OUTPUTS,
    FEED_ENTER,
    FEED_EXIT,
    FEED_DESCRIPTOR_COUNT
};

/* A zeroed one is closed. */
struct syscall_feed {
    struct bpf_ring ring;
    struct feed_state *state; /* NULL unless it is open */
    int descriptors[FEED_DESCRIPTOR_COUNT];
    VEC(int) owned; /* every descriptor to close, including those above */
};

/* `ring_size` is a power of two, in bytes. False, with the feed closed, if eBPF is unavailable. */
bool syscall_feed_open(struct syscall_feed *feed, size_t ring_size);

/* Adds the other events to a list that has only IDLE_EVENT. Fills `fields`, for the watcher. */
int syscall_feed_add_events(struct event_list *events, struct syscall_fields *fields,
                            struct error *err);

/*
 * Tells the programs which calls to report, and for which processes. They follow the target's
 * processes and the children that those fork. If the target lists no threads, they follow every
 * process but perch.
 */
void syscall_feed_aim(struct syscall_feed *feed, const struct target *target,
                      const struct syscall_choice *choice, const struct syscall_fields *fields);

/*
 * Attaches the programs; call syscall_feed_aim first. The `watchers` get samples of `attr`, a
 * bpf-output event: one for each watched call, and one for each batch of calls, as a wake-up.
 */
int syscall_feed_start(struct syscall_feed *feed, const struct ring_set *watchers,
                       struct perf_event_attr attr, struct error *err);

uint64_t syscall_feed_losses(const struct syscall_feed *feed);
void syscall_feed_close(struct syscall_feed *feed);
