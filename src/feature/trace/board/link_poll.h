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

/* Has the next run read the link, unless it is in `wanted`. A `tid` of 0 prevents its reading. */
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

/* Wants the descriptors and current folder of the target's processes; without threads, of all. */
void link_poll_want_all(struct link_poll *poll, const struct target *target);

/* Reads the wanted links. `awaits_exec` skips close-on-exec ones, and gives the rest time 0. */
void link_poll_run(struct link_poll *poll, bool awaits_exec);
