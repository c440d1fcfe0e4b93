/* Names the descriptors that traced calls use, by reading their /proc links a moment later. */
#pragma once

#include "base/map.h"
#include "capture/order.h"

/* Set `sightings`, where a struct sighting is queued for each link, and zero the rest. */
struct link_poll {
    struct order *sightings;

    struct map wanted; /* by pid and descriptor: a tid, or 0 once read. The caller frees it */
    bool is_stale; /* set it if any descriptor may have changed: the next run empties `wanted` */
};

/* Does nothing if the descriptor is in `wanted`. A `tid` of 0 marks it as already read. */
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

/* Wants all the descriptors of a process, and its current folder. */
void link_poll_want_process(struct link_poll *poll, int32_t pid, int32_t tid);

/* Reads the wanted links. With `is_held`, for a command yet to exec, skips close-on-exec ones. */
void link_poll_run(struct link_poll *poll, bool is_held);
