/* Where a source's records go: a file, a live profile, a history in memory. */
#pragma once

#include "unwind/unwinder.h"

/* One record on its way to a sink. The pointers are valid only during the call. */
struct delivery {
    /* The record is already applied to `machine`. A sample has been through unwinder_reduce. */
    const struct record *record;
    struct machine *machine;

    /* For samples only. */
    struct thread *thread;
    struct call_stack stack;
};

enum {
    SINK_FULL = 1,
    SINK_NO_MEMORY = 2, /* going on would endanger the measured program */
};

/* Embed it as the first member of your struct. Both functions run in the main thread. */
struct sink {
    /* Gets each record, in time order. Returns 0, -errno, or a SINK_ value to end the recording. */
    int (*take)(struct sink *sink, const struct delivery *delivery, struct error *err);

    /*
     * Called by source_pump after each batch, even an empty one: at least every 400 ms while the
     * caller keeps pumping. Returns as `take` does. May be NULL.
     */
    int (*tick)(struct sink *sink, struct error *err);
};
