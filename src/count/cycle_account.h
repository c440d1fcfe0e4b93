/*
 * Where the cycles went: the share that memory, mispredicted branches and the front end each cost.
 * Stall counts measure a share. Without them it is estimated, as misses times their usual cost.
 */
#pragma once

#include "count/figure.h"
#include "hardware/core.h"

enum stall_cause {
    CAUSE_MEMORY,
    CAUSE_BRANCHES,
    CAUSE_FRONTEND,
    CAUSE_COUNT
};

struct cycle_loss {
    bool is_known;      /* some counted event gives evidence for this cause */
    bool is_measured;   /* by a stall count, and not only from misses */
    bool is_bottleneck; /* large enough to blame */
    double share;       /* of the cycles, from 0 to 1; 0 if it is not known */
    double most;        /* the largest share that the counts allow */
};

struct cycle_account {
    /*
     * The share of the cycles that the instructions would take if nothing stalled the core. It is
     * NAN if the IPC is unknown.
     */
    double busy;

    struct cycle_loss losses[CAUSE_COUNT];
    double unassigned;      /* share left after `busy`, the known losses and back-end stalls */
    double unexplained;     /* the same, less the stalls of ordinary code; may be negative */
    double last_cache_mpki; /* misses of the last cache level, or NAN */
    enum stall_cause worst; /* the costliest bottleneck, or CAUSE_COUNT */
    bool has_cycles;        /* cycles were counted, and not estimated from the misses */
    bool is_inconclusive;   /* something that was not counted may cost more than all that was */
};

/*
 * Finds a metric that is reliable enough to judge by. Returns NULL if it has no value, or if it is
 * an estimate from less than 2 ms of counting.
 */
const struct figure *cycle_account_metric(const struct figures *figures, const char *name);

/* Sets `*account`. `figures` must have its metrics computed. `core` is the core that ran them. */
void cycle_account_compute(struct cycle_account *account, const struct core *core,
                           const struct figures *figures);
