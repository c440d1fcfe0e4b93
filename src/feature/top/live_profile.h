/* The profile that `top` shows. It keeps only the last few seconds, and older samples fade. */
#pragma once

#include "profile/profile.h"
#include "record/source.h"
#include "unwind/quality.h"

/* The samples between two refreshes. */
struct live_interval {
    struct profile profile;
    uint64_t end_ns;
};

/* It must not move once it is initialised. */
struct live_profile {
    struct sink sink;      /* give it to the recording loop */
    struct source *source; /* must be open */
    struct filter *filter; /* required */
    uint64_t half_life_ns; /* 0 keeps only the last interval */
    bool keeps_cpus;
    bool wants_full_names, is_for_machines; /* passed on to `stacks` */
    bool is_paused;                         /* while the caller sets it, samples are dropped */

    struct stack_quality quality; /* of all samples since the start, even dropped ones */
    struct stack_table stacks;
    struct profile current;              /* the samples since the last refresh */
    VEC(struct live_interval) intervals; /* oldest first */

    /* All intervals merged. Sample counts do not decay. Weights do, so use them only for shares. */
    struct profile shown;
};

/* Set the fields from `source` to `is_for_machines` first, and zero the rest. */
void live_profile_init(struct live_profile *live);

void live_profile_free(struct live_profile *live);

/* Ends the current interval and rebuilds `shown`. Reports of the old `shown` become invalid. */
void live_profile_refresh(struct live_profile *live, uint64_t now_ns);

/* Drops all samples so far. `shown` changes only at the next refresh. */
void live_profile_reset(struct live_profile *live);
