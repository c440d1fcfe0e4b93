/*
 * Records one incident of `watch`. It runs in a child process, so its memory is returned when it
 * ends, and a crash does not end the watch.
 */
#pragma once

#include "cli/command.h"
#include "feature/watch/incident_store.h"
#include "feature/watch/watch_target.h"
#include "kernel/signals.h"
#include "record/source.h"

struct incident_plan {
    const struct event_list *events;
    uint64_t frequency; /* samples a second */
    uint64_t before_ns;
    uint64_t duration_ns;
    const char *folder;
    char *const *command_line;     /* perch's own, to store in the capture */
    bool takes_heap;               /* run `heap record` instead of sampling */
    const struct program *program; /* to run perch's own commands in this process */
};

/* The message that tells the recorder process to save an incident. */
struct incident_order {
    struct incident_slot slot;
    char reason[256];
};

/* The exit statuses of the recorder process. */
enum recorder_end {
    RECORDER_SAVED,
    RECORDER_FAILED,
    RECORDER_TOO_LATE, /* the watched process had already ended */
    RECORDER_IDLE      /* the recorder ended before an order came */
};

/*
 * Samples into memory until an order arrives on `order_fd`, a non-blocking pipe. Then records for
 * `duration_ns`, and writes the slot's files. It logs its own errors, and redirects stdout.
 *
 * While it waits for an order, it ends on a stop signal or when the pipe closes. It also ends once
 * it has seen 500 new modules, because nothing else frees their memory. With `takes_heap` it
 * samples nothing while it waits, and blocks until the order comes or the pipe closes.
 */
enum recorder_end incident_run(const struct incident_plan *plan, const struct watch_target *target,
                               struct signals *signals, int order_fd);
