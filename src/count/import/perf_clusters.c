#include "count/import/perf_clusters.h"

#include <math.h>

#include "base/text.h"
#include "count/import/perf_event_name.h"
#include "event/generic.h"

#define ARM_STAND_IN "arm"
#define NOT_ON_CLUSTER "it was not counted on this cluster"

/* perf rounds shares, and reads its counters one by one. */
#define SHARE_SLACK 0.02

enum {
    PMU_LIMIT = 8
};

static size_t index_of(const perf_cluster_vec *clusters, const char *pmu)
{
    size_t index = 0;

    while (index < clusters->count && strcmp(clusters->items[index].pmu, pmu) != 0)
        index++;
    return index;
}

const struct core *perf_clusters_core(const perf_cluster_vec *clusters, const char *pmu)
{
    size_t index = index_of(clusters, pmu);

    return &clusters->items[index < clusters->count ? index : 0].core;
}

/* Returns whether a PMU or an event has one of Arm's names. */
static bool find_pmus(perf_cluster_vec *clusters, const struct perf_paste *paste,
                      struct arena *arena)
{
    AUTO_FREE_WITH(arena_free) struct arena scratch = {0};
    struct generic_event generic;
    AUTO_FREE_WITH(core_free) struct core arm = {0};
    bool is_arm = false;

    core_load(&arm, ARM_STAND_IN);
    vec_each (run, &paste->runs) {
        vec_each (row, &run->rows) {
            arena_reset(&scratch);

            struct perf_event_name name = perf_event_name_split(row->name, &scratch);

            is_arm = is_arm || text_starts_with(name.pmu, "armv") ||
                     (core_find_event(&arm, name.event) &&
                      !generic_event_find(name.event, &scratch, &generic));
            if (name.is_on_core && *name.pmu && index_of(clusters, name.pmu) == clusters->count &&
                clusters->count <= PMU_LIMIT)
                vec_push(clusters, (struct perf_cluster){.pmu = arena_string(arena, name.pmu)});
        }
    }
    return is_arm;
}

static bool try_core(struct core *core, const char *name)
{
    core_free(core);
    return name && core_load(core, name);
}

int perf_clusters_open(perf_cluster_vec *clusters, const struct perf_paste *paste, const char *core,
                       struct stat_result *result, struct error *err)
{
    bool is_arm = find_pmus(clusters, paste, &result->arena), is_unknown = false;

    if (clusters->count > PMU_LIMIT)
        return error_set(err, EFBIG, "it has more than the limit of %d core PMUs", PMU_LIMIT);
    if (!clusters->count)
        vec_push(clusters, (struct perf_cluster){.pmu = ""});
    vec_each (cluster, clusters) {
        /* With several PMUs, --core serves only those whose names do not give a core. */
        bool is_named = (clusters->count == 1 && try_core(&cluster->core, core)) ||
                        try_core(&cluster->core, cluster->pmu) || try_core(&cluster->core, core);

        if (!is_named)
            try_core(&cluster->core, is_arm ? ARM_STAND_IN : "");
        is_unknown |= !is_named;
        vec_push(&result->clusters,
                 (struct result_cluster){.name = cluster->pmu,
                                         .core = arena_string(&result->arena, cluster->core.name),
                                         .cpus = ""});
    }
    if (is_unknown)
        result_add_warning(result,
                           "The counts do not say which core they are from, so events and ratings "
                           "are generic. Name it with --core, such as --core cortex-a53.");
    else if (!core && strcmp(clusters->items[0].pmu, "armv7_cortex_a7") == 0)
        result_add_warning(result, "The core is taken from the PMU's name. A Raspberry Pi 3 or 4 "
                                   "with a 32-bit kernel uses that name too: there, give --core.");
    return 0;
}

void perf_clusters_close(perf_cluster_vec *clusters)
{
    vec_each (cluster, clusters)
        core_free(&cluster->core);
    vec_free(clusters);
}

/*
 * perf takes a task's time on another cluster for multiplexing, and scales each cluster's counts up
 * to the whole run. Gives the part of the run that each really had; 1 if all ran throughout.
 */
static void find_time_shares(const perf_cluster_vec *clusters, struct stat_result *result,
                             double *shares)
{
    double sum = 0;

    vec_each (event, &result->total.events) {
        size_t index = index_of(clusters, perf_event_name_split(event->name, &result->arena).pmu);

        if (index < clusters->count && figure_has_value(event))
            shares[index] = fmax(shares[index], event->share);
    }
    for (size_t i = 0; i < clusters->count; i++)
        sum += shares[i];
    for (size_t i = 0; i < clusters->count; i++) {
        bool is_shared =
            sum > 0 && sum <= 1 + SHARE_SLACK && !perf_target_is_system_wide(result->target);

        shares[i] = is_shared ? shares[i] / sum : shares[i] > 0;
    }
}

/* The place of that name in the total and in every part, added if it is new. */
static size_t find_slot(struct stat_result *result, const char *name)
{
    const struct figure *found = figure_find(&result->total.events, name);
    struct figure missing = figure_missing(name, "", FIGURE_NOT_COUNTED, NOT_ON_CLUSTER);

    if (found)
        return (size_t)(found - result->total.events.items);
    vec_each (part, &result->parts)
        vec_push(&part->figures.events, missing);
    vec_push(&result->total.events, missing);
    return result->total.events.count - 1;
}

static void scale_down(struct figure *figure, double time_share)
{
    bool is_whole = figure->share > time_share * (1 - SHARE_SLACK);

    figure_set_value(figure, round(figure->value * time_share),
                     is_whole ? 1 : figure->share / time_share);
    vec_each (value, &figure->repeats)
        *value = round(*value * time_share);
}

static void add_up(struct stat_result *result, size_t slot, const double *shares)
{
    struct figure *total = &result->total.events.items[slot];
    struct figure sum = {.status = FIGURE_NOT_COUNTED, .value = 0};
    bool is_lacking = false;

    vec_each (part, &result->parts) {
        const struct figure *figure = &part->figures.events.items[slot];

        if (figure_has_value(figure) && (!figure_has_value(&sum) || figure->share < sum.share))
            sum = (struct figure){.name = figure->name,
                                  .unit = "",
                                  .title = figure->title,
                                  .status = figure->status,
                                  .value = sum.value,
                                  .share = figure->share,
                                  .is_user_only = figure->is_user_only};
        sum.value += figure_has_value(figure) ? figure->value : 0;
        is_lacking |= !figure_has_value(figure) && shares[part - result->parts.items] > SHARE_SLACK;
    }
    if (figure_has_value(total))
        return;
    if (figure_has_value(&sum) && !is_lacking)
        *total = sum;
    else
        total->reason = figure_has_value(&sum) ? "only some of the cores that ran it counted it"
                                               : "perf did not count it";
}

void perf_clusters_divide(const perf_cluster_vec *clusters, struct stat_result *result)
{
    figure_vec listed = result->total.events;
    double shares[PMU_LIMIT] = {0};

    if (clusters->count < 2)
        return;
    find_time_shares(clusters, result, shares);
    result->total.events = (figure_vec){0};
    vec_each (cluster, clusters)
        vec_push(&result->parts, (struct result_part){.kind = PART_CLUSTER, .name = cluster->pmu});
    vec_each (event, &listed) {
        struct perf_event_name name = perf_event_name_split(event->name, &result->arena);
        size_t index = index_of(clusters, name.pmu);
        bool is_of_cluster = index < clusters->count;

        if (is_of_cluster)
            event->name =
                arena_format(&result->arena, "%s%s%s%s", name.event, *name.modifiers ? ":" : "",
                             name.modifiers, strchrnul(event->name, '#'));
        if (is_of_cluster && figure_has_value(event) && shares[index] > 0)
            scale_down(event, shares[index]);

        size_t slot = find_slot(result, event->name);
        struct figure *place =
            &(is_of_cluster ? &result->parts.items[index].figures : &result->total)
                 ->events.items[slot];

        vec_free(&place->repeats);
        *place = *event;
    }
    for (size_t slot = 0; slot < result->total.events.count; slot++) {
        if (strcmp(result->total.events.items[slot].reason ?: "", NOT_ON_CLUSTER) == 0)
            add_up(result, slot, shares);
    }
    vec_free(&listed);
}
