/* docs/reference/metrics.md gives these rules, and the real readings that their limits rest on. */
#include "count/cycle_account.h"

#include <math.h>

#include "base/macros.h"

#define SHORTEST_TURN_NS (2.0 * NS_PER_MS)

/* Few programs fill a core that is wider than this. Ordinary code reaches half of the width. */
#define USEFUL_WIDTH 4.0
#define ORDINARY_SLOWDOWN 2

/* Of two L1 misses, that of data is this much more likely to miss L2 too. */
#define DATA_MISS_WEIGHT 3

/* What one event costs, in cycles. */
enum {
    L2_HIT_CYCLES = 15,
    L3_HIT_CYCLES = 30,
    MEMORY_CYCLES = 250,
    L1_MISS_CYCLES = 60, /* where it is not known which level served it */
    L2_MISS_CYCLES = 100,
    PAGE_WALK_CYCLES = 40,
    BUS_BEAT_CYCLES = 8,
    FETCH_MISS_CYCLES = 25,
    MISPREDICTION_CYCLES = 12 /* for a core whose file does not say */
};

/* Shares of the cycles that make a bottleneck. */
#define SMALLEST_SHARE 0.2 /* if it was measured, and is more than computing takes */
#define BRANCH_SHARE 0.25
#define FREQUENT_SHARE 0.25
#define MEASURED_SHARE 0.3
#define ESTIMATED_SHARE 0.35
#define MAJORITY 0.55    /* arithmetic stalls a back end too, for up to half of the time */
#define SEVERE_SHARE 0.7 /* only memory stalls it for this long, if anything misses at all */
#define NEXT_TO_NO_PKI 0.2
#define MANY_ACCESSES 0.5 /* for each instruction */

struct evidence {
    const struct core *core;
    const struct figures *figures;
    double cycles;           /* for 1000 instructions, or NAN */
    bool lacks_instructions; /* cycles were counted, but not instructions */
    double remaining;        /* the share that is neither busy nor given to a cause yet */
};

/* Cycles lost in 1000 instructions. All are NAN if no miss was counted. */
struct miss_cost {
    double least, likely, most;
    double fetching; /* further cycles, of instructions that missed L2 as well */
};

const struct figure *cycle_account_metric(const struct figures *figures, const char *name)
{
    const struct figure *figure = figure_find(&figures->metrics, name);

    return figure_has_value(figure) &&
                   (figure->status == FIGURE_COUNTED || figure->running_ns >= SHORTEST_TURN_NS)
               ? figure
               : NULL;
}

/* Finds an event with a value, under any of its spellings. `name` may be an alias. */
static const struct figure *find_event(const struct evidence *evidence, const char *name)
{
    const struct core_event *wanted = core_find_event(evidence->core, name);

    return vec_find(event, &evidence->figures->events,
                    wanted && figure_has_value(event) &&
                        core_find_spelling(evidence->core, event->name) == wanted);
}

/* NAN if it is missing. Every comparison with NAN is false, and fmin and fmax pass over it. */
static double metric(const struct evidence *evidence, const char *name)
{
    const struct figure *figure = cycle_account_metric(evidence->figures, name);

    return figure ? figure->value : NAN;
}

static double either(double value, double otherwise)
{
    return isnan(value) ? otherwise : value;
}

/*
 * Events for 1000 instructions, from the metric or else from the counts. Where instructions were
 * not counted, a cycle stands for each.
 */
static double rate(const struct evidence *evidence, const char *metric_name, const char *event_name)
{
    const struct figure *event = find_event(evidence, event_name);
    const struct figure *work =
        find_event(evidence, evidence->lacks_instructions ? "cycles" : "instructions");

    if (metric_name && !evidence->lacks_instructions)
        return metric(evidence, metric_name);
    return event && work && work->value > 0 ? 1000 * event->value / work->value : NAN;
}

static double l1_mpki(const struct evidence *evidence)
{
    return rate(evidence, "l1d_mpki", "L1-dcache-load-misses");
}

static double l2_mpki(const struct evidence *evidence)
{
    return rate(evidence, "l2_mpki", "l2d_cache_refill");
}

static double fetch_mpki(const struct evidence *evidence)
{
    return rate(evidence, "l1i_mpki", "L1-icache-load-misses");
}

static bool has_l3(const struct evidence *evidence)
{
    const struct core_event *access = core_find_event(evidence->core, "l3d_cache");
    const struct figure *misses = figure_find(&evidence->figures->metrics, "l3_mpki");

    return misses ? misses->status != FIGURE_UNSUPPORTED : access && !access->absent;
}

/* perf's users count LLC-load-misses, which no metric is made of. */
static double last_cache_mpki(const struct evidence *evidence)
{
    return either(has_l3(evidence) ? rate(evidence, "l3_mpki", "l3d_cache_refill")
                                   : l2_mpki(evidence),
                  rate(evidence, NULL, "LLC-load-misses"));
}

static struct miss_cost cost_of_misses(const struct evidence *evidence)
{
    double l1 = l1_mpki(evidence), last = last_cache_mpki(evidence);
    double l2 = either(l2_mpki(evidence), last);
    double fetches = either(fetch_mpki(evidence), 0);
    /* The outer caches hold code too, and have their share of its misses. */
    double code = l2 > 0 && fetches > 0
                      ? fmin(fetches / l2, fetches / (fetches + DATA_MISS_WEIGHT * either(l1, l2)))
                      : 0;
    double inner = fmax(l1 - either(l2, 0) * (1 - code), 0) * L2_HIT_CYCLES +
                   either(metric(evidence, "dtlb_walk_pki"), 0) * PAGE_WALK_CYCLES;
    double least, likely, most;

    if (!isnan(last)) {
        least = likely = most = fmax(l2 - last, 0) * L3_HIT_CYCLES + last * MEMORY_CYCLES;
    } else if (!isnan(l2)) {
        least = l2 * L3_HIT_CYCLES, likely = l2 * L2_MISS_CYCLES, most = l2 * MEMORY_CYCLES;
    } else {
        least = l1 * 0, likely = l1 * (L1_MISS_CYCLES - L2_HIT_CYCLES);
        most = l1 * (MEMORY_CYCLES - L2_HIT_CYCLES);
    }

    /* Whole lines are stored without a refill, and show only on the bus. */
    double traffic = has_l3(evidence) ? NAN : metric(evidence, "bus_access_pki") * BUS_BEAT_CYCLES;

    return (struct miss_cost){fmax(inner + least * (1 - code), traffic),
                              fmax(inner + likely * (1 - code), traffic),
                              fmax(inner + most * (1 - code), traffic), either(likely * code, 0)};
}

/* L1 alone is no proof: its refills leave out the stores that stream past it. */
static bool has_next_to_no_misses(const struct evidence *evidence)
{
    /* A line takes four beats of the bus, and L2 sees prefetches and write-backs too. */
    double lines = fmax(metric(evidence, "bus_access_pki"), metric(evidence, "l2_access_pki")) / 4;
    double misses = fmax(l2_mpki(evidence), last_cache_mpki(evidence));
    double accesses = either(metric(evidence, "access_per_instruction"),
                             rate(evidence, NULL, "L1-dcache-loads") / 1000);

    return !evidence->lacks_instructions &&
           either(l1_mpki(evidence), metric(evidence, "l2_access_pki")) < NEXT_TO_NO_PKI &&
           !(fmax(lines, misses) >= NEXT_TO_NO_PKI) && !(isnan(lines) && accesses >= MANY_ACCESSES);
}

/* Cycles stalled on loads and stores, as far as the core counts just those. */
static double data_stalls(const struct evidence *evidence)
{
    double loads = metric(evidence, "load_stall_rate"),
           stores = metric(evidence, "store_stall_rate");

    return fmax(fmax(loads + stores, fmax(loads, stores)), metric(evidence, "memory_stall_rate"));
}

static bool is_large_stall(const struct evidence *evidence, double share, double busy)
{
    return share >= MEASURED_SHARE ||
           (share >= SMALLEST_SHARE &&
            share > busy + either(metric(evidence, "interlock_stall_rate"), 0));
}

static struct cycle_loss charge(struct evidence *evidence, double share, bool is_measured)
{
    bool is_known = !isnan(share);
    double most = is_known ? fmax(fmin(share, evidence->remaining), 0) : evidence->remaining;

    evidence->remaining -= is_known ? most : 0;
    return (struct cycle_loss){.is_known = is_known,
                               .is_measured = is_known && is_measured,
                               .share = is_known ? most : 0,
                               .most = most};
}

static double misprediction_cost(const struct evidence *evidence)
{
    double each = evidence->core->mispredict_cycles;

    return rate(evidence, "branch_mpki", "branch-misses") *
           (each > 0 ? each : MISPREDICTION_CYCLES);
}

static double fetch_cost(const struct evidence *evidence, const struct miss_cost *misses)
{
    return fetch_mpki(evidence) * FETCH_MISS_CYCLES + misses->fetching;
}

static struct cycle_loss lost_to_branches(struct evidence *evidence, double busy)
{
    double wasted = metric(evidence, "bad_speculation");
    struct cycle_loss loss = charge(
        evidence, fmax(misprediction_cost(evidence) / evidence->cycles, wasted), !isnan(wasted));

    loss.is_bottleneck = loss.share >= BRANCH_SHARE && loss.share > busy / 2;
    return loss;
}

static struct cycle_loss lost_to_fetching(struct evidence *evidence, const struct miss_cost *misses,
                                          double busy, const struct cycle_loss *branches)
{
    double estimate = fetch_cost(evidence, misses) / evidence->cycles;
    double on_misses = metric(evidence, "icache_stall_rate");
    /* The front end is also empty for half of what a misprediction costs. */
    double empty =
        either(metric(evidence, "frontend_stall_rate"), metric(evidence, "frontend_bound")) -
        branches->share / 2;
    double measured = fmax(on_misses, empty);
    /* An estimate gives way to what was measured of the other causes. */
    double spare = evidence->remaining -
                   either(fmax(data_stalls(evidence), metric(evidence, "backend_stall_rate")), 0);
    struct cycle_loss loss =
        charge(evidence, either(measured, estimate > spare ? spare : estimate), !isnan(measured));

    if (on_misses >= loss.share / 2 || (loss.is_measured && estimate >= loss.share / 2))
        loss.is_bottleneck = is_large_stall(evidence, loss.share, busy);
    else
        loss.is_bottleneck = loss.share >= MEASURED_SHARE && loss.share > busy &&
                             (branches->is_known || !loss.is_measured || loss.share > 0.5);
    return loss;
}

static bool outweighs(double share, double busy)
{
    return share > MAJORITY || (share >= ESTIMATED_SHARE && share > ORDINARY_SLOWDOWN * busy);
}

/* A stalled back end may wait for data or for arithmetic. The misses tell which. */
static struct cycle_loss lost_in_back_end(struct evidence *evidence, const struct miss_cost *misses,
                                          double busy, double stalled)
{
    double estimate = misses->likely / evidence->cycles;
    bool is_cleared = has_next_to_no_misses(evidence);
    bool is_data = estimate >= stalled / 2 || (stalled >= SEVERE_SHARE && !is_cleared);
    struct cycle_loss loss = charge(evidence, is_data ? stalled : either(estimate, 0),
                                    is_data || (isnan(l1_mpki(evidence)) && !is_cleared));

    loss.most = is_cleared ? loss.share : stalled;
    loss.is_bottleneck = is_data && outweighs(loss.share, busy);
    return loss;
}

/* Misses overlap and are prefetched, so an estimate is cut to the cycles that were lost at all. */
static struct cycle_loss lost_by_estimate(struct evidence *evidence, const struct miss_cost *misses,
                                          double busy)
{
    double most = fmin(misses->most / evidence->cycles, evidence->remaining);
    double beyond_ordinary = evidence->remaining - (ORDINARY_SLOWDOWN - 1) * busy;
    double least = misses->least / evidence->cycles, likely = misses->likely / evidence->cycles;
    /* Frequent misses in a slow program are taken to be as costly as they can be. */
    double guess = fmin(likely > FREQUENT_SHARE ? most : likely, beyond_ordinary);
    struct cycle_loss loss = charge(evidence, isnan(likely) ? NAN : fmax(least, guess), false);

    loss.most = most;
    loss.is_bottleneck = outweighs(loss.share, busy);
    return loss;
}

static struct cycle_loss lost_to_memory(struct evidence *evidence, const struct miss_cost *misses,
                                        double busy, double back_end)
{
    double loads = metric(evidence, "load_stall_rate"),
           stores = metric(evidence, "store_stall_rate");
    double measured = data_stalls(evidence);
    double stalled =
        fmin(back_end - either(metric(evidence, "interlock_stall_rate"), 0), evidence->remaining);
    /* One kind of access alone cannot account for a severe stall. */
    bool is_partial = isnan(loads + stores) && back_end >= SEVERE_SHARE;

    if (is_large_stall(evidence, measured, busy) ||
        (!is_partial && !isnan(loads) && !isnan(measured))) {
        struct cycle_loss loss = charge(evidence, measured, true);

        loss.is_bottleneck = is_large_stall(evidence, measured, busy);
        return loss;
    }
    return isnan(back_end) ? lost_by_estimate(evidence, misses, busy)
                           : lost_in_back_end(evidence, misses, busy, stalled);
}

/* Whether what was not counted could be the real bottleneck. */
static bool is_inconclusive(const struct cycle_account *account, const struct core *core)
{
    /* An in-order core cannot work while it waits, so a smaller share of waiting limits it. */
    double tolerated = core->is_in_order ? 1 - MAJORITY : MAJORITY;
    const struct cycle_loss *memory = &account->losses[CAUSE_MEMORY];

    if (account->worst != CAUSE_COUNT)
        return !memory->is_known && account->unexplained > account->losses[account->worst].share;
    if (isnan(account->busy) || (!memory->is_known && memory->most > tolerated) ||
        (memory->is_measured && memory->most > MAJORITY))
        return true;
    if (!account->losses[CAUSE_BRANCHES].is_known &&
        account->losses[CAUSE_FRONTEND].share > fmax(account->busy, BRANCH_SHARE))
        return true;
    return (account->unexplained > 0.5 && !account->losses[CAUSE_BRANCHES].is_known) ||
           (account->unexplained > MEASURED_SHARE && outweighs(memory->most, account->busy));
}

void cycle_account_compute(struct cycle_account *account, const struct core *core,
                           const struct figures *figures)
{
    struct evidence evidence = {.core = core, .figures = figures};

    evidence.lacks_instructions =
        find_event(&evidence, "cycles") && !find_event(&evidence, "instructions");

    struct miss_cost misses = cost_of_misses(&evidence);
    struct cycle_loss *losses = account->losses;
    double ipc = metric(&evidence, "ipc");
    double needed = 1000 / (core->width > 0 ? fmin(core->width, USEFUL_WIDTH) : USEFUL_WIDTH);
    double back_end =
        either(metric(&evidence, "backend_stall_rate"), metric(&evidence, "backend_bound"));

    /* Without a count of cycles, take ordinary code that pays for each miss. */
    evidence.cycles = ipc > 0 ? 1000 / ipc
                      : evidence.lacks_instructions
                          ? 1000
                          : ORDINARY_SLOWDOWN * needed + either(misses.likely, 0) +
                                either(misprediction_cost(&evidence), 0) +
                                either(fetch_cost(&evidence, &misses), 0);

    double busy = evidence.lacks_instructions ? 0 : fmin(needed / evidence.cycles, 1);

    evidence.remaining = 1 - busy;
    *account = (struct cycle_account){.busy = ipc > 0 ? busy : NAN,
                                      .last_cache_mpki = last_cache_mpki(&evidence),
                                      .has_cycles = ipc > 0 || evidence.lacks_instructions,
                                      .worst = CAUSE_COUNT};
    losses[CAUSE_BRANCHES] = lost_to_branches(&evidence, busy);
    losses[CAUSE_FRONTEND] = lost_to_fetching(&evidence, &misses, busy, &losses[CAUSE_BRANCHES]);

    /* A stalled back end is neither mispredicting nor starved, whatever it waits for. */
    double not_back_end = evidence.remaining - back_end;

    losses[CAUSE_MEMORY] = lost_to_memory(&evidence, &misses, busy, back_end);
    account->unassigned = fmin(evidence.remaining, not_back_end);
    account->unexplained =
        fmin(evidence.remaining -
                 fmax((ORDINARY_SLOWDOWN - 1) * busy, metric(&evidence, "interlock_stall_rate")),
             not_back_end);
    for (enum stall_cause cause = 0; cause < CAUSE_COUNT; cause++) {
        losses[cause].is_bottleneck &=
            ipc > 0 || losses[cause].is_measured || losses[cause].share > 0.5;
        if (losses[cause].is_bottleneck &&
            (account->worst == CAUSE_COUNT || losses[cause].share > losses[account->worst].share))
            account->worst = cause;
    }
    account->is_inconclusive = is_inconclusive(account, core);
}
