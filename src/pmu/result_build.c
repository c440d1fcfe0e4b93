#include "pmu/result_build.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "kernel/sysfs.h"

#define CACHE_DIRECTORY "/sys/devices/system/cpu/cpu%d/cache/index%d"

/* Cycles that come more slowly than this share of the kernel's frequency were held back. */
#define FULL_SPEED_SHARE 0.85

static void read_caches(const char *root, int cpu, uint64_t *caches)
{
    int64_t level;
    char type[16], size[32];

    for (int index = 0; sysfs_read_i64(root, &level, CACHE_DIRECTORY "/level", cpu, index);
         index++) {
        sysfs_read(root, type, sizeof(type), CACHE_DIRECTORY "/type", cpu, index);
        sysfs_read(root, size, sizeof(size), CACHE_DIRECTORY "/size", cpu, index);
        if (level >= 1 && level <= 3)
            number_parse_size(size, &caches[strcmp(type, "Instruction") == 0 ? BOARD_L1I : level]);
    }
}

/* The board's file comes first: device trees often lack sizes, or call an L3 an L2. */
void result_add_caches(struct stat_result *result, const struct topology *topology)
{
    topology_each (cluster, topology) {
        uint64_t *caches = result->clusters.items[cluster - topology->clusters].caches;
        bool is_second_kind = strcmp(cluster->core.id, topology->clusters[0].core.id) != 0;
        bool is_known = false;

        for (size_t i = 0; i < BOARD_CACHE_COUNT; i++) {
            caches[i] = topology->board.caches[i][is_second_kind];
            is_known |= caches[i] > 0;
        }
        if (!is_known)
            read_caches(topology->root, cpu_list_next(&cluster->cpus, -1), caches);
    }
}

static struct figure unmeasured_time(const char *name)
{
    return (struct figure){.name = name, .unit = "s", .status = FIGURE_NOT_COUNTED, .value = NAN};
}

void result_start(struct stat_result *result, const struct topology *topology)
{
    struct utsname system = {0};

    uname(&system);
    *result = (struct stat_result){.target = "",
                                   .command = "",
                                   .model = topology->model,
                                   .cpu_count = cpu_list_count(&topology->online),
                                   .celsius = NAN,
                                   .elapsed = unmeasured_time("elapsed_s"),
                                   .user = unmeasured_time("user_s"),
                                   .system = unmeasured_time("system_s")};
    result->kernel = arena_string(&result->arena, system.release);
    topology_each (cluster, topology)
        vec_push(&result->clusters,
                 (struct result_cluster){.name = cluster->label,
                                         .core = cluster->core.name,
                                         .cpus = cluster->cpus_text,
                                         .cpu_count = cpu_list_count(&cluster->cpus)});
}

void result_add_time(struct figure *time, double seconds)
{
    figure_add_run(time,
                   &(struct figure){.name = time->name, .unit = "s", .value = seconds, .share = 1});
}

static void add_scope(const struct counters *counters, const tally_vec *tallies, struct scope scope,
                      struct figures *sum)
{
    struct figures run = {0};

    tallies_sum(counters->plan, tallies, scope, &run);
    vec_each (metric, &run.metrics) {
        if (counters->target->kind == TARGET_CPUS && strcmp(metric->name, "ghz") == 0)
            metric->note = "idle time lowers it, since a sleeping CPU counts no cycles";
    }
    figures_add_run(sum, &run);
    figures_free(&run);
}

/* Every run has the same parts in the same order, and any new threads after them. */
static struct figures *next_part(struct stat_result *result, size_t *index, enum part_kind kind,
                                 const char *name)
{
    if (*index == result->parts.count)
        vec_push(&result->parts,
                 (struct result_part){.kind = kind, .name = arena_string(&result->arena, name)});
    return &result->parts.items[(*index)++].figures;
}

void result_add_run(struct stat_result *result, const struct counters *counters,
                    const tally_vec *tallies, struct result_split split, double elapsed_s)
{
    const struct topology *topology = counters->plan->list.topology;
    const struct target *target = counters->target;
    bool has_clusters = topology->cluster_count > 1 && counters->plan->groups.count;
    size_t index = 0;
    char name[48];

    result->runs++;
    result_add_time(&result->elapsed, elapsed_s);
    add_scope(counters, tallies, SCOPE_ALL, &result->total);
    for (int i = 0; has_clusters && i < (int)topology->cluster_count; i++)
        add_scope(counters, tallies, (struct scope){i, -1, -1},
                  next_part(result, &index, PART_CLUSTER, topology->clusters[i].label));
    cpu_list_each (cpu, &target->cpus) {
        snprintf(name, sizeof(name), "%d", cpu);
        if (split.by_cpu)
            add_scope(counters, tallies, (struct scope){-1, cpu, -1},
                      next_part(result, &index, PART_CPU, name));
    }
    vec_each (thread, &target->threads) {
        snprintf(name, sizeof(name), "%s-%d", thread->comm, thread->tid);
        if (split.by_thread)
            add_scope(counters, tallies, (struct scope){-1, -1, thread->tid},
                      next_part(result, &index, PART_THREAD, name));
    }
}

void result_add_note(struct stat_result *result, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vec_push(&result->notes, arena_vformat(&result->arena, format, arguments));
    va_end(arguments);
}

void result_stress_last_note(struct stat_result *result)
{
    vec_push(&result->warnings, *vec_last(&result->notes));
}

static bool has_core_events(const struct plan *plan)
{
    bool found = plan->metrics.count > 1;

    vec_each (event, &plan->list.events)
        found |= event->kind == EVENT_CORE;
    return found;
}

/* A quirk is told when it names a counted event, or when the PMUs are not as they should be. */
static void note_quirks(struct stat_result *result, const struct plan *plan)
{
    const struct topology *topology = plan->list.topology;
    bool is_odd = false;

    topology_each (cluster, topology)
        is_odd |= cluster->shares_pmu || cluster->is_blocked || !cluster->pmu_name;
    vec_each (quirk, &topology->board.quirks) {
        bool is_relevant = is_odd && topology->pmu_count;

        vec_each (event, &plan->list.events)
            is_relevant |= strchr(event->canonical, '_') && strstr(*quirk, event->canonical);
        if (is_relevant)
            result_add_note(result, "%s: %s", topology->board.name, *quirk);
    }
}

static void note_pmus(struct stat_result *result, const struct topology *topology)
{
    if (!topology->pmu_count) {
        result_add_note(result, "The kernel has found no PMU, so only software events count. %s",
                        topology_no_pmu_remedy(topology));
        return;
    }
    topology_each (cluster, topology) {
        if (!cluster->pmu_name)
            result_add_note(result,
                            "No PMU covers CPUs %s: what ran there is estimated from the others.",
                            cluster->cpus_text);
        else if (!cluster->core.is_known)
            result_add_note(result,
                            "perch has no table for the core of CPUs %s (%s), so its events and "
                            "ratings are generic.",
                            cluster->cpus_text, cluster->identity);
    }
}

/* Firmware can lower the clock without telling the kernel, as a hot Raspberry Pi's does. */
static void notice_slow_clock(struct stat_result *result)
{
    const struct figure *ghz = figure_find(&result->total.metrics, "ghz");
    double lowest_mhz = INFINITY;

    vec_each (cluster, &result->clusters)
        lowest_mhz = fmin(lowest_mhz, cluster->frequency.lowest_mhz);
    vec_each (cluster, &result->clusters) {
        const char *governor = cluster->frequency.governor;

        /* Any other governor moves the clock between two readings. */
        if (!governor || strcmp(governor, "performance") != 0)
            return;
    }
    if (!result->throttling && figure_has_value(ghz) && !ghz->note &&
        ghz->running_ns > 100.0 * NS_PER_MS && ghz->value * 1000 < FULL_SPEED_SHARE * lowest_mhz)
        result->throttling = arena_format(
            &result->arena, "cycles came at %.0f MHz, though the kernel asked for %.0f MHz",
            ghz->value * 1000, lowest_mhz);
}

void result_add_counting_notes(struct stat_result *result, const struct plan *plan)
{
    if (plan->changes & PERF_USER_ONLY)
        result_add_note(result, "Counted in %s.", perf_change_text(PERF_USER_ONLY));
    if (plan->changes & PERF_ALL_MODES) {
        result_add_note(result, "Modifiers were dropped: %s.", perf_change_text(PERF_ALL_MODES));
        result_stress_last_note(result);
    }
    if (has_core_events(plan)) {
        note_pmus(result, plan->list.topology);
        note_quirks(result, plan);
    }
    notice_slow_clock(result);
}
