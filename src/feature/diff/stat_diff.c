#include "feature/diff/stat_diff.h"

#include <math.h>

#define CLOCK_TOLERANCE 0.05

/* perf gives only the standard error of its runs. */
static struct runs runs_of(const struct figure *figure, const struct stat_result *result)
{
    double error = figure->stated_spread * figure->value;

    if (figure->repeats.count < 2 && figure->has_stated_spread)
        return (struct runs){result->runs, error * error * (double)result->runs};
    return runs_describe(figure->repeats.items, figure->repeats.count);
}

static const char *find_obstacle(struct arena *arena, const struct figure *const *figures)
{
    side_each (side) {
        if (!figures[side])
            return arena_format(arena, "not in the %s result", side_names[side]);
    }
    if (!figure_has_value(figures[SIDE_OLD]) && !figure_has_value(figures[SIDE_NEW]))
        return arena_format(arena, "measured in neither: %s", figures[SIDE_NEW]->reason);
    side_each (side) {
        if (!figure_has_value(figures[side]))
            return arena_format(arena, "not measured in the %s result: %s", side_names[side],
                                figures[side]->reason);
    }
    return strcmp(figures[SIDE_OLD]->unit, figures[SIDE_NEW]->unit) != 0 ? "the units differ"
                                                                         : NULL;
}

static bool is_time(const struct figure *figure)
{
    return strcmp(figure->unit, "s") == 0 || strcmp(figure->unit, "msec") == 0;
}

static const char *find_doubt(struct stat_diff *diff, const struct figure *const *figures,
                              enum side side)
{
    const struct stat_result *result = &diff->results[side];
    const struct figure *figure = figures[side], *other = figures[!side];
    struct arena *arena = &diff->caveats.arena;

    if (result->exit_status)
        return arena_format(arena, "the %s command ended with status %d", side_names[side],
                            result->exit_status);
    if (!figure)
        return NULL;
    if (result->throttling && is_time(figure))
        return arena_format(arena, "the %s run was throttled", side_names[side]);
    if (figure->is_user_only && figure_has_value(other) && !other->is_user_only)
        return arena_format(arena, "only the %s result leaves the kernel out", side_names[side]);
    return NULL;
}

static void add_pair(struct stat_diff *diff, enum figure_group group, const struct figure *old,
                     const struct figure *new)
{
    const struct figure *either = figure_has_value(old) || !new ? old : new;
    struct figure_change pair = {
        {.name = either->name, .unit = either->unit, .margin = NAN}, group, {old, new}};

    side_each (side) {
        pair.change.values[side] = pair.figures[side] ? pair.figures[side]->value : NAN;
        pair.change.doubts[side] = find_doubt(diff, pair.figures, side);
    }
    pair.change.reason = find_obstacle(&diff->caveats.arena, pair.figures);
    if (old && new && !pair.change.reason)
        pair.change.margin = runs_margin(runs_of(old, &diff->results[SIDE_OLD]),
                                         runs_of(new, &diff->results[SIDE_NEW]));
    vec_push(&diff->pairs, pair);
}

static void add_group(struct stat_diff *diff, enum figure_group group, const figure_vec *old,
                      const figure_vec *new)
{
    vec_each (figure, old)
        add_pair(diff, group, figure, figure_find(new, figure->name));
    vec_each (figure, new) {
        if (!figure_find(old, figure->name))
            add_pair(diff, group, NULL, figure);
    }
}

static const char *describe_board(struct arena *arena, const struct stat_result *result)
{
    AUTO_FREE struct buffer cores = {0};

    stat_result_describe_cores(result, &cores);
    return arena_format(arena, *result->model && cores.size ? "%s (%s)" : "%s%s", result->model,
                        buffer_text(&cores));
}

static void compare_clusters(struct caveats *caveats, const struct result_cluster *old,
                             const struct result_cluster *new)
{
    double old_mhz = old->frequency.highest_mhz, new_mhz = new->frequency.highest_mhz;
    bool caches_differ = false;

    for (size_t i = 0; i < BOARD_CACHE_COUNT; i++)
        caches_differ |= old->caches[i] && new->caches[i] && old->caches[i] != new->caches[i];
    if (caches_differ)
        caveats_add(caveats, "the boards differ in the cache sizes of CPUs %s", new->cpus);
    if (old_mhz > 0 && new_mhz > 0 && fabs(new_mhz / old_mhz - 1) > CLOCK_TOLERANCE)
        caveats_add(caveats, "the clocks of CPUs %s differ: old is %.0f MHz, new is %.0f MHz",
                    new->cpus, old_mhz, new_mhz);
}

static bool is_user_only(const struct stat_result *result)
{
    return vec_any(event, &result->total.events, event->is_user_only);
}

static void find_caveats(struct stat_diff *diff)
{
    const struct stat_result *old = &diff->results[SIDE_OLD], *new = &diff->results[SIDE_NEW];
    struct caveats *caveats = &diff->caveats;

    if (!caveats_compare(caveats, "boards", describe_board(&caveats->arena, old),
                         describe_board(&caveats->arena, new))) {
        for (size_t i = 0; i < old->clusters.count && i < new->clusters.count; i++)
            compare_clusters(caveats, &old->clusters.items[i], &new->clusters.items[i]);
    }
    caveats_compare(caveats, "kernels", old->kernel, new->kernel);
    side_each (side) {
        const struct stat_result *result = &diff->results[side];

        vec_each (warning, &result->warnings)
            caveats_add(caveats, "in the %s result: %s", side_names[side], *warning);
        if (result->throttling)
            caveats_add(caveats, "the %s run was throttled: %s", side_names[side],
                        result->throttling);
        if (result->exit_status)
            caveats_add(caveats, "the %s command ended with status %d", side_names[side],
                        result->exit_status);
        if (is_user_only(result) && !is_user_only(&diff->results[!side]))
            caveats_add(caveats, "only the %s result leaves the kernel out", side_names[side]);
    }
}

void stat_diff_build(struct stat_diff *diff)
{
    const struct stat_result *old = &diff->results[SIDE_OLD], *new = &diff->results[SIDE_NEW];

    add_pair(diff, GROUP_TIMES, &old->elapsed, &new->elapsed);
    add_pair(diff, GROUP_TIMES, &old->user, &new->user);
    add_pair(diff, GROUP_TIMES, &old->system, &new->system);
    add_group(diff, GROUP_EVENTS, &old->total.events, &new->total.events);
    add_group(diff, GROUP_METRICS, &old->total.metrics, &new->total.metrics);
    find_caveats(diff);
}

void stat_diff_free(struct stat_diff *diff)
{
    side_each (side)
        stat_result_free(&diff->results[side]);
    vec_free(&diff->pairs);
    caveats_free(&diff->caveats);
}
