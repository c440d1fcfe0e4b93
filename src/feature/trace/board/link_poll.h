/* Names the descriptors that traced calls use, by reading their /proc links a moment later. */
#pragma once

#include "base/map.h"
#include "capture/order.h"
#include "kernel/target.h"

/* Set `sightings`, where a struct sighting is queued for each link, and zero the rest. */
struct link_poll {
    struct order *sightings;

    struct map wanted; /* by pid and descriptor: a tid, or 0 once read. The caller frees it */
    bool is_stale; /* set it if any descriptor may have changed: the next run empties `wanted` */
};

/*
 * Asks the next link_poll_run to read the descriptor's link through the thread `tid`. Does nothing
 * if the descriptor is already in `wanted`. A `tid` of 0 adds it as already read.
 */
static inline void link_poll_want(struct link_poll *poll, int32_t pid, int32_t tid, int32_t fd)
{
    size_t known = poll->wanted.count;
    struct map_entry *entry = map_put(&poll->wanted, map_pair((uint32_t)pid, (uint32_t)fd));

    if (poll->wanted.count > known)
        entry->number = (uint32_t)tid;
}

static inline void link_poll_forget(struct link_poll *poll, int32_t pid, int32_t fd)
{
    map_remove(&poll->wanted, map_pair((uint32_t)pid, (uint32_t)fd));
}

/*
 * Calls link_poll_want for the open descriptors and the current folder of each of the target's
 * processes. If the target lists no threads, it does so for every process but perch.
 */
void link_poll_want_all(struct link_poll *poll, const struct target *target);

/*
 * Reads the wanted links, and queues a sighting for each. Pass `awaits_exec` if the command has yet
 * to exec: close-on-exec descriptors are then skipped, and the other sightings get time 0.
 */
void link_poll_run(struct link_poll *poll, bool awaits_exec);
