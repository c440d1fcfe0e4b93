/*
 * A sighting is text that perch read from a running process: a descriptor's /proc link, or a call's
 * path or socket address. The process is not stopped meanwhile. So a sighting has the times of its
 * start and end, and counts only if the trace shows that nothing can have changed between them.
 */
#pragma once

#include "capture/order.h"

enum {
    SIGHTING_TEXT_LIMIT = 4000 /* keeps a sighting under PIPE_BUF, so its write is atomic */
};

struct sighting {
    uint64_t start, end;  /* CLOCK_MONOTONIC, in ns */
    uint64_t address;     /* of an argument, in the process; not set for a link */
    int32_t pid, tid, fd; /* `fd` is set only for a link, as is `survives_exec` */
    char argument;        /* an enum syscall_argument; 0 for a link */
    bool survives_exec;
    char text[SIGHTING_TEXT_LIMIT];
};

/* The bytes to copy: up to the end of `text`, rounded up to 8. */
size_t sighting_size(const struct sighting *sighting);

/* Queues a copy by its `end`. Returns sighting_size. */
size_t sighting_queue(const struct sighting *sighting, struct order *queue);

/*
 * Set `pid` and `tid` first. These fill the rest, or return false, and do not allocate. Without
 * `wants_flags`, `survives_exec` is false. `length` is used only for a socket address.
 */
bool sighting_of_link(struct sighting *sighting, int32_t fd, bool wants_flags);
bool sighting_of_argument(struct sighting *sighting, char argument, uint64_t address,
                          uint32_t length);
