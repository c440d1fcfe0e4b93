#include "count/result_build.h"

#include <sys/utsname.h>

#include "count/aggregate.h"
#include "kernel/sysfs.h"

#define CACHE_DIRECTORY "/sys/devices/system/cpu/cpu%d/cache/index%d"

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
    for (size_t index = 0; index < result->clusters.count; index++) {
        const struct cluster *cluster = &topology->clusters[index];
        uint64_t *caches = result->clusters.items[index].caches;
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

static void add_cluster(struct stat_result *result, const struct cluster *cluster)
{
    vec_push(&result->clusters,
             (struct result_cluster){.name = cluster->label,
                                     .core = cluster->core.name,
                                     .cpus = cluster->cpus_text,
                                     .cpu_count = cpu_list_count(&cluster->cpus)});
}

void result_start(struct stat_result *result, const struct topology *topology)
{
    struct utsname system = {0};

    uname(&system);
    stat_result_init(result);
    result->model = topology->model;
    result->cpu_count = cpu_list_count(&topology->online);
    result->kernel = arena_string(&result->arena, system.release);
    topology_each (cluster, topology)
        add_cluster(result, cluster);
}

void result_add_time(struct figure *time, double seconds)
{
    figure_add_run(time,
                   &(struct figure){.name = time->name, .unit = "s", .value = seconds, .share = 1});
}

/* `runs` includes this one. */
static void add_figures(const struct counters *counters, const counter_value_vec *values,
                        struct value_filter filter, size_t runs, struct figures *sum)
{
    AUTO_FREE_WITH(figures_free) struct figures run = {0};

    aggregate_values(counters->plan, values, filter, &run);
    vec_each (metric, &run.metrics) {
        if (counters->target->kind == TARGET_CPUS && strcmp(metric->name, "ghz") == 0)
            metric->note = "idle time lowers it, since a sleeping CPU counts no cycles";
    }
    /* A new part counted nothing in the earlier runs, or the means would not add up. */
    vec_each (event, &run.events)
        event->runs_elsewhere = sum->events.count ? 0 : runs - 1;
    figures_add_run(sum, &run);
}

/* Runs have their parts in one order, but a later run can have new threads, CPUs or clusters. */
static struct result_part *next_part(struct stat_result *result, size_t *index, enum part_kind kind,
                                     const char *name)
{
    for (size_t i = *index; i < result->parts.count; i++) {
        struct result_part *part = &result->parts.items[i];

        if (part->kind == kind && strcmp(part->name, name) == 0) {
            *index = i + 1;
            return part;
        }
    }
    while (*index < result->parts.count && result->parts.items[*index].kind < kind)
        ++*index;
    vec_push(&result->parts, (struct result_part){0});

    struct result_part *part = &result->parts.items[(*index)++];

    memmove(part + 1, part, (result->parts.count - *index) * sizeof(*part));
    *part = (struct result_part){.kind = kind, .name = arena_string(&result->arena, name)};
    return part;
}

/* Sets the CPUs, and returns how many clusters, to show. Offline ones show only if they counted. */
static size_t find_used(const struct counters *counters, const counter_value_vec *values,
                        struct cpu_list *cpus)
{
    const struct topology *topology = counters->plan->list.topology;
    size_t cluster_count = 0;

    *cpus = counters->target->cpus;
    cpu_list_add_all(cpus, &counters->returned_cpus);
    topology_each (cluster, topology)
        cluster_count += !cluster->is_offline;
    vec_each (value, values) {
        if (value->running <= 0 || (value->event != CPU_TIME_CLOCK && value->count <= 0))
            continue;
        if (cpu_list_has(&topology->offline, value->cpu))
            cpu_list_add(cpus, value->cpu);
        cluster_count = MAX(cluster_count, (size_t)(value->cluster + 1));
    }
    return cluster_count;
}

void result_add_run(struct stat_result *result, const struct counters *counters,
                    const counter_value_vec *values, struct result_split *split, double elapsed_s)
{
    const struct topology *topology = counters->plan->list.topology;
    struct cpu_list cpus;
    size_t cluster_count = MAX(find_used(counters, values, &cpus), result->clusters.count);
    bool has_clusters = cluster_count > 1 && counters->plan->groups.count;
    size_t index = 0;

    result->runs++;
    result_add_time(&result->elapsed, elapsed_s);
    while (result->clusters.count < cluster_count)
        add_cluster(result, &topology->clusters[result->clusters.count]);
    add_figures(counters, values, ALL_VALUES, result->runs, &result->total);
    for (int i = 0; has_clusters && i < (int)cluster_count; i++)
        add_figures(counters, values, (struct value_filter){i, NULL, -1}, result->runs,
                    &next_part(result, &index, PART_CLUSTER, topology->clusters[i].label)->figures);
    cpu_list_each (cpu, &cpus) {
        struct cpu_list one = {0};

        cpu_list_add(&one, cpu);
        if (split->by_cpu)
            add_figures(
                counters, values, (struct value_filter){-1, &one, -1}, result->runs,
                &next_part(result, &index, PART_CPU, format_short("%d", cpu).text)->figures);
    }
    vec_each (thread, &counters->target->threads) {
        AUTO_FREE char *name = string_format("%s-%d", thread->comm, thread->tid);

        if (split->by_thread)
            add_figures(counters, values, (struct value_filter){-1, NULL, thread->tid},
                        result->runs, &next_part(result, &index, PART_THREAD, name)->figures);
    }
    if (!split->by_core)
        return;
    physical_cores_add(&split->cores, topology->root, &cpus);
    vec_each (core, &split->cores) {
        struct result_part *part = next_part(result, &index, PART_CORE, core->name);

        part->cpu_count = cpu_list_count(&core->cpus);
        add_figures(counters, values, (struct value_filter){-1, &core->cpus, -1}, result->runs,
                    &part->figures);
    }
}
