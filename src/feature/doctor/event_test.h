/*
 * Tests whether a perf event works, by counting or sampling it while this thread does a little
 * work. Set `name`, `attr`, and `work` or `passes`. A failure fills the test's own `err`.
 */
#pragma once

#include "kernel/perf_event.h"

struct event_test {
    const char *name; /* for messages */
    struct perf_event_attr attr;
    void (*work)(void);
    uint32_t passes; /* of known_loop, which is the work if `work` is NULL */

    uint64_t count;   /* out: the number of events, samples or copies */
    unsigned changes; /* out: the fallbacks used, as enum perf_change bits */
    struct error err;
};

/* Only opens the event at `place`, with no fallback, and closes it. */
int event_test_open(struct event_test *test, struct perf_place place);

/* Counts the event during `work`. Returns -EBUSY if it had to share its counter. */
int event_test_count(struct event_test *test);

/*
 * Samples the event during `work`, and sets `count` to the number of samples. The ring buffer has
 * one page, which limits that number. Set attr.sample_period first. Returns -ENOMEM if the ring
 * buffer cannot be mapped.
 */
int event_test_sample(struct event_test *test);

/* Sets `count` to how many copies of the event can count in one group, at most 32. */
int event_test_count_copies(struct event_test *test);

/* Functions for `work`: 10 ms on the CPU, and a short sleep. */
void event_test_spin(void);
void event_test_sleep(void);
