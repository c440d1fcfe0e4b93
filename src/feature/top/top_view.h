/* The headline of `top`, and its non-interactive output as text or JSON. */
#pragma once

#include "count/figure.h"
#include "record/source.h"
#include "view/listing.h"
#include "view/report.h"

/*
 * Returns a line that shows the HEADLINE_METRICS and the clock rate, leaving out those that the
 * board does not support. Its text lives in `arena`.
 */
struct listing_line top_headline(const struct figures *figures, struct arena *arena);

/* These and the sampled event fit a Cortex-A7's five counters without multiplexing. */
#define HEADLINE_METRICS "ipc,l2_mpki,l2_hit_rate"

struct top_snapshot {
    const struct report *report;
    const struct source *source;
    const struct stack_quality *quality;
    const struct figures *figures; /* the headline metrics, or NULL */
    const char *target;            /* what is measured, as clean text */
    uint64_t elapsed_ns;
};

void top_print_snapshot(const struct top_snapshot *snapshot, FILE *out);
void top_write_json(const struct top_snapshot *snapshot, FILE *out);
