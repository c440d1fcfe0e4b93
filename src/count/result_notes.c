#include "count/result_build.h"

#include <math.h>

/* Cycles that come more slowly than this share of the kernel's frequency were held back. */
#define FULL_SPEED_SHARE 0.85

static bool has_core_events(const struct plan *plan)
{
    return plan->metrics.count > 1 || vec_any(event, &plan->list.events, event->kind == EVENT_CORE);
}

/*
 * A quirk is shown if it names a counted event, or if a PMU is shared, blocked or missing. A quirk
 * of an uncore event changes what its figures mean, so it is a warning.
 */
static void note_quirks(struct stat_result *result, const struct plan *plan)
{
    const struct topology *topology = plan->list.topology;
    bool is_odd = items_find(cluster, topology->clusters, result->clusters.count,
                             cluster->shares_pmu || cluster->is_blocked || !cluster->pmu_name);

    vec_each (quirk, &topology->board.quirks) {
        bool is_relevant = is_odd && topology->pmu_count && has_core_events(plan);
        bool is_of_uncore = false;

        vec_each (event, &plan->list.events) {
            const char *name = event->encodings.items[0].canonical;
            bool is_named = (strchr(event->canonical, '_') && strstr(*quirk, event->canonical)) ||
                            (event->kind == EVENT_UNCORE && strstr(*quirk, name));

            is_relevant |= is_named;
            is_of_uncore |= is_named && event->kind == EVENT_UNCORE;
        }
        if (is_of_uncore)
            result_add_warning(result, "%s: %s", topology->board.name, *quirk);
        else if (is_relevant)
            result_add_note(result, "%s: %s", topology->board.name, *quirk);
    }
}

static void note_pmus(struct stat_result *result, const struct topology *topology)
{
    if (!topology->pmu_count) {
        result_add_note(result, NO_PMU_NOTE "%s", topology_no_pmu_remedy(topology));
        return;
    }
    for (size_t i = 0; i < result->clusters.count; i++) {
        const struct cluster *cluster = &topology->clusters[i];

        if (!cluster->pmu_name)
            result_add_note(result,
                            "No PMU covers CPUs %s: what ran there is estimated from the others.",
                            cluster->cpus_text);
        else if (!cluster->core.is_known)
            result_add_note(result,
                            "perch has no list of the events of the core of CPUs %s (%s), so it "
                            "relies on the kernel's, and its ratings are generic.",
                            cluster->cpus_text, cluster->identity);
    }
}

/* Firmware can lower the clock without telling the kernel, as a hot Raspberry Pi's does. */
static void notice_slow_clock(struct stat_result *result)
{
    const struct figure *ghz = figure_find(&result->total.metrics, "ghz");
    double lowest_mhz = INFINITY;

    vec_each (cluster, &result->clusters) {
        const char *governor = cluster->frequency.governor;

        /* Any other governor moves the clock between two readings. */
        if (!governor || strcmp(governor, "performance") != 0)
            return;
        lowest_mhz = fmin(lowest_mhz, cluster->frequency.lowest_mhz);
    }
    if (!result->throttling && figure_has_value(ghz) && !ghz->note &&
        ghz->running_ns > 100.0 * NS_PER_MS && ghz->value * 1000 < FULL_SPEED_SHARE * lowest_mhz)
        result->throttling = arena_format(
            &result->arena, "cycles came at %.0f MHz, though the kernel asked for %.0f MHz",
            ghz->value * 1000, lowest_mhz);
}

static void note_other_users(struct stat_result *result, const struct plan *plan)
{
    const struct free_counters *worst = plan_most_held(plan);

    if (free_counters_held(worst))
        result_add_note(result, "Other users of the PMU held %zu of its %zu counters.",
                        free_counters_held(worst), worst->all.general + 1);
    else if (plan->has_other_users)
        result_add_note(result, "Other users of the PMU took some of its counters.");
}

static void note_hotplug(struct stat_result *result, const struct counters *counters)
{
    AUTO_FREE struct buffer returned = {0}, lost = {0};

    cpu_list_append_text(&counters->returned_cpus, &returned);
    cpu_list_append_text(&counters->lost_cpus, &lost);
    if (lost.size)
        result_add_warning(result,
                           "CPU %s came online, and not all of its events would open: what "
                           "ran there afterwards is left out.",
                           buffer_text(&lost));
    else if (returned.size)
        result_add_note(result, "CPU %s came online, and was counted within %.0f ms.",
                        buffer_text(&returned), ceil((double)counters->longest_gap_ns / NS_PER_MS));
}

void result_add_counting_notes(struct stat_result *result, const struct counters *counters)
{
    const struct plan *plan = counters->plan;

    note_other_users(result, plan);
    note_hotplug(result, counters);
    if (plan->modes && !(plan->changes & PERF_ALL_MODES))
        result_add_note(result, "Counted in %s mode only.",
                        plan->modes == PLAN_ALL_USER ? "user" : "kernel");
    if (plan->changes & PERF_USER_ONLY)
        result_add_note(result, "Counted in %s.", perf_change_text(PERF_USER_ONLY));
    if (plan->changes & PERF_ALL_MODES)
        result_add_warning(result, "Modifiers were dropped: %s.", perf_change_text(PERF_ALL_MODES));
    if (has_core_events(plan))
        note_pmus(result, plan->list.topology);
    note_quirks(result, plan);
    notice_slow_clock(result);
}
