#include "feature/diff/profile_diff.h"

#include <math.h>

#include "base/number.h"

#define LOST_TOLERANCE 0.01
#define BROKEN_STACKS_TOLERANCE 0.05

/* Adds a caveat for each flaw of the side's capture. Returns the first, or NULL. */
static const char *add_capture_flaws(struct profile_diff *diff, enum side side)
{
    const struct capture *capture = &diff->sides[side].input.replay.capture;
    const struct capture_totals *totals = replay_totals(&diff->sides[side].input.replay);
    int exit_status = (int)capture_fact_number(capture, FACT_EXIT_STATUS);
    double lost = share_of(totals->lost, totals->lost + totals->samples);
    struct caveats *caveats = &diff->caveats;
    size_t first = caveats->texts.count;
    const char *name = side_names[side];

    if (exit_status)
        caveats_add(caveats, "the %s command ended with status %d", name, exit_status);
    if (totals->is_truncated || capture_fact(capture, FACT_ENDED_EARLY))
        caveats_add(caveats, "the %s capture lacks the end of its run", name);
    if (capture_fact(capture, FACT_REACHED_SIZE_LIMIT))
        caveats_add(caveats, "the %s recording ran out of room and stopped early", name);
    vec_each (gap, &diff->sides[side].input.call_profile.gaps)
        caveats_add(caveats, "in the %s capture: %s", name, *gap);
    if (lost > LOST_TOLERANCE)
        caveats_add(caveats, "the %s capture lost %.1f%% of its samples", name, 100 * lost);
    if (profile_series_is_throttled(&diff->sides[side].input.profile, diff->sides[side].series))
        caveats_add(caveats,
                    "the kernel throttled the %s recording, so its totals are too low: record with "
                    "a lower -F or a higher -c",
                    name);
    return caveats->texts.count > first ? caveats->texts.items[first] : NULL;
}

/* An amount of one side that may belong to any entry. */
struct unseen {
    double amount;
    const char *cause;
};

/* A function that was stripped, renamed or inlined shows as the growth of other entries. */
static struct unseen find_growth(struct profile_diff *diff, enum side side)
{
    double named = 0, unnamed = 0;

    vec_each (entry, &diff->entries) {
        double growth = entry->change.values[side] - entry->change.values[!side];

        if (entry->change.reason || entry->change.parameters)
            continue;
        if (entry->is_unnamed)
            unnamed += growth;
        else if (growth > 0 && change_significance(&entry->change) != SIGNIFICANCE_NOISE)
            named += growth;
    }
    return (struct unseen){
        named + fmax(unnamed, 0),
        arena_format(&diff->caveats.arena, "it has no samples in the %s capture, where %s",
                     side_names[side],
                     unnamed > named ? "code without names grew: add --symbols DIR"
                                     : "other code grew: it may be renamed or inlined")};
}

static double share_of_broken_stacks(const struct diff_side *side)
{
    const struct stack_quality *quality = &side->input.replay.quality;

    return share_of(quality->stacks - quality->by_end[STACK_COMPLETE], quality->stacks);
}

/* A stack that breaks off is not counted for the callers that it did not reach. */
static struct unseen find_broken_stacks(struct profile_diff *diff, enum side side)
{
    double excess =
        share_of_broken_stacks(&diff->sides[side]) - share_of_broken_stacks(&diff->sides[!side]);
    double whole = diff->options.measure == DIFF_BY_SHARE ? 1 : diff->total.change.values[side];

    if (!diff->options.with_children || excess <= BROKEN_STACKS_TOLERANCE)
        return (struct unseen){0};
    return (struct unseen){
        excess * whole,
        arena_format(&diff->caveats.arena, "%.0f%% of the %s capture's stacks are incomplete",
                     100 * share_of_broken_stacks(&diff->sides[side]), side_names[side])};
}

/* A total of calls is too low on a side that did not count what the other did. */
static const char *find_uncounted(struct profile_diff *diff, enum side side)
{
    const struct entry_change *missing =
        vec_find(entry, &diff->entries, entry->unknown[side] && entry->tallies[!side].weight);
    const char *own = capture_fact(&diff->sides[side].input.replay.capture, FACT_CALLS_CHOICE);
    const char *other = capture_fact(&diff->sides[!side].input.replay.capture, FACT_CALLS_CHOICE);

    if (missing)
        caveats_add(&diff->caveats, "%s", missing->unknown[side]);
    else if (own && strcmp(own, other ?: "") != 0)
        caveats_add(&diff->caveats, "the %s capture has only the functions of -f %s",
                    side_names[side], own);
    else
        return NULL;
    return *vec_last(&diff->caveats.texts);
}

void profile_doubts_find(struct profile_diff *diff)
{
    side_each (side) {
        const char **doubt = &diff->total.change.doubts[side];
        struct unseen growth = find_growth(diff, side), broken = find_broken_stacks(diff, side);
        const char *uncounted = find_uncounted(diff, side);

        *doubt = add_capture_flaws(diff, side) ?: *doubt;
        vec_each (total, &diff->heap_totals)
            total->doubts[side] = *doubt;
        vec_each (entry, &diff->entries) {
            bool has_vanished = !entry->tallies[side].samples && !entry->is_chosen[side] &&
                                growth.amount > broken.amount;

            entry->change.doubts[side] = *doubt;
            if (entry->is_chosen[!side] && !entry->is_chosen[side])
                entry->change.doubts[side] = arena_format(
                    &diff->caveats.arena,
                    "the %s capture did not count it: it may be inlined, renamed or not chosen",
                    side_names[side]);
            else if (!entry->labels[SORT_SYMBOL] || entry->labels[SORT_COMM])
                entry->change.doubts[side] = *doubt ?: uncounted;
            entry->change.unseen[side] = (has_vanished ? growth : broken).amount;
            entry->change.unseen_causes[side] = (has_vanished ? growth : broken).cause;
        }
        *doubt = *doubt ?: uncounted;
    }
}
