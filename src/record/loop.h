/*
 * The recording loop of every command that samples. It waits for records and signals, and feeds the
 * source's records to a sink until something ends the recording.
 */
#pragma once

#include "kernel/child.h"
#include "record/source.h"

enum loop_end {
    LOOP_RUNNING,
    LOOP_END_TIME,    /* `end_ns` was reached */
    LOOP_END_SIGNAL,  /* Ctrl-C or the like */
    LOOP_END_COMMAND, /* the child has ended by itself */
    LOOP_END_TARGET,  /* all the processes or threads of -p and -t have ended */
    LOOP_END_STEP,    /* `step` chose to end it */
};

struct recording_loop {
    struct source *source;
    struct sink *sink;
    struct signals *signals;

    /* The fields from here to `context` may be left zero. The times are on CLOCK_MONOTONIC. */
    const struct target *target;
    struct child *child;
    uint64_t end_ns;
    uint64_t step_due_ns; /* wakes the loop for `step`, which must then advance or zero it */
    struct pollfd input;  /* also wakes the loop, if `events` is set; `step` reads `revents` */

    /* Called before each wait. It may set `end`. If its result is not 0, the loop returns that. */
    int (*step)(struct recording_loop *loop, struct error *err);
    void *context;

    unsigned signal_events; /* the SIGNAL_ bits that the last wait brought */
    enum loop_end end;
};

/*
 * Returns SINK_FULL, SINK_NO_MEMORY, -errno, or 0 with `end` set. It stops neither the source nor
 * the child, so the loop can be run again. source_stop delivers the records that are still queued.
 */
int recording_loop_run(struct recording_loop *loop, struct error *err);
