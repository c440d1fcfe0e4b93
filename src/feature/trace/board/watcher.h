/*
 * Reads a call's path, socket address or new descriptors from the process at once, before it can
 * close a descriptor or reuse a buffer. Each CPU has a thread, which the call's event wakes. The
 * thread has the lowest real-time priority, so it preempts ordinary callers but no real-time work.
 */
#pragma once

#include "capture/order.h"
#include "feature/trace/board/syscall_events.h"
#include "record/ring_set.h"

enum {
    WATCHED_NUMBER_LIMIT = 512
};

/* A zeroed one is closed. It must not move while it is open. */
struct watcher {
    struct ring_set rings; /* for the watched events */
    int hurry_fd;          /* an eventfd to write at each wake-up, or 0; watcher_close closes it */

    const struct syscall_fields *fields;
    const struct sample_layout *layout;
    struct watched_call {
        char argument; /* an enum syscall_argument, or 0 */
        uint8_t position;
        bool makes_descriptor;
    } calls[WATCHED_NUMBER_LIMIT][2]; /* by number and ABI */
    struct watching_thread *threads;
    size_t thread_count;
    int stop[2], sightings[2]; /* pipes, so that a preempted thread holds no lock */
    bool has_sightings;        /* atomic: watcher_collect has something to read */
    struct buffer unread;
};

/* watcher_open opens `rings`. watcher_start then starts the threads; `layout` is the samples'. */
int watcher_open(struct watcher *watcher, const struct syscall_fields *fields, struct error *err);
int watcher_start(struct watcher *watcher, const struct sample_layout *layout, struct error *err);
void watcher_close(struct watcher *watcher);

/* Moves each new struct sighting into `sightings`, ordered by its `end`. Does not block. */
void watcher_collect(struct watcher *watcher, struct order *sightings);
