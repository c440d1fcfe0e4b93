#include "hardware/topology.h"

#include <strings.h>

#include "arch/core_identity.h"
#include "hardware/core_files.h"
#include "kernel/perf_event.h"
#include "kernel/sysfs.h"

struct core_pmu {
    const char *name;
    uint32_t type;
    struct cpu_list cpus;
    bool lists_cpus;
};

typedef VEC(struct core_pmu) core_pmu_vec;

/* Arm's driver refuses an event that is tied to a CPU of another PMU. False if it cannot tell. */
static bool try_cpus(struct core_pmu *pmu, const struct cpu_list *cpus)
{
    struct cpu_list own = {0};

    cpu_list_each (cpu, cpus) {
        struct perf_event_attr attr = {.type = pmu->type, .config = ARM_CYCLES, .disabled = 1};
        int status = perf_event_try(&attr, (struct perf_place){.cpu = cpu}, 0);

        if (status == 0)
            cpu_list_add(&own, cpu);
        else if (status != -ENOENT)
            return false;
    }
    pmu->cpus = own;
    return true;
}

/* Finds the CPUs of PMUs that list none. If trials cannot tell, each claims all: see pmu_of. */
static void find_unlisted_cpus(core_pmu_vec *pmus, const struct cpu_list *cpus)
{
    size_t found = 0;

    vec_each (pmu, pmus) {
        if (!pmu->lists_cpus && !try_cpus(pmu, cpus))
            pmu->cpus = *cpus;
        found += cpu_list_count(&pmu->cpus);
    }
    vec_each (pmu, pmus) {
        if (!found && !pmu->lists_cpus)
            pmu->cpus = *cpus;
    }
}

/* Kernels before 4.9 have no `cpus` file, and some have names such as "ARMv7 Cortex-A8". */
static void find_core_pmus(struct topology *topology, const struct cpu_list *cpus,
                           core_pmu_vec *pmus)
{
    const char *root = topology->root;
    AUTO_FREE string_vec names = {0};

    /* Without sysfs, the kernel still gives raw events to the cores' PMU. */
    if (!sysfs_list(root, &topology->arena, &names, PMU_DIRECTORY))
        vec_push(pmus, (struct core_pmu){"cpu", PERF_TYPE_RAW, *cpus, false});
    vec_each (name, &names) {
        struct core_pmu pmu = {.name = *name, .cpus = *cpus};
        int64_t type;

        pmu.lists_cpus = sysfs_read_cpus(root, &pmu.cpus, PMU_DIRECTORY "/%s/cpus", *name);
        if ((pmu.lists_cpus || strcmp(*name, "cpu") == 0 ||
             strncasecmp(*name, "armv", strlen("armv")) == 0) &&
            sysfs_read_i64(root, &type, PMU_DIRECTORY "/%s/type", *name)) {
            pmu.type = (uint32_t)type;
            vec_push(pmus, pmu);
        }
    }
    if (pmus->count > 1)
        find_unlisted_cpus(pmus, cpus);
}

/* "cortex-a72" for armv8_cortex_a72. */
static const char *core_named_by(const char *pmu_name, struct arena *arena)
{
    const char *architecture_end = strchr(pmu_name, '_');
    char *id = arena_string(arena, architecture_end ? architecture_end + 1 : "");

    for (char *next = id; (next = strchr(next, '_'));)
        *next = '-';
    return id;
}

/* The CPU's PMU; one with a NULL name if it has none. Of several, the one named after its core. */
static const struct core_pmu *pmu_of(const core_pmu_vec *pmus, int cpu, const char *identity,
                                     struct arena *arena)
{
    static const struct core_pmu none;
    const struct core_pmu *found = NULL;

    vec_each (pmu, pmus) {
        if (cpu_list_has(&pmu->cpus, cpu) &&
            (!found || strcmp(core_named_by(pmu->name, arena),
                              core_identify(identity, pmu->name, arena)) == 0))
            found = pmu;
    }
    return found ?: &none;
}

/* The CPUs come in order, so `*cpuinfo` moves on from one to the next. */
static const char *identify_cpu(const char **cpuinfo, int cpu, struct arena *arena)
{
    const char *entry = *cpuinfo;

    while ((entry = cpuinfo_field(entry, "processor")) && strtol(entry, NULL, 10) != cpu)
        continue;
    if (entry)
        *cpuinfo = entry;
    return core_identity(*cpuinfo, arena);
}

static bool is_same_pmu(const char *name, const char *other)
{
    return name && other ? strcmp(name, other) == 0 : name == other;
}

static struct cluster *add_cluster(struct topology *topology, const struct core_pmu *pmu,
                                   const char *identity)
{
    struct cluster *cluster = &topology->clusters[topology->cluster_count++];

    cluster->pmu_name = pmu->name;
    cluster->pmu_type = pmu->type;
    cluster->identity = identity;
    for (struct cluster *other = topology->clusters; other < cluster; other++) {
        if (is_same_pmu(other->pmu_name, pmu->name))
            other->shares_pmu = cluster->shares_pmu = true;
    }
    topology->pmu_count += pmu->name && !cluster->shares_pmu;
    return cluster;
}

static void place_cpu(struct topology *topology, int cpu, const struct core_pmu *pmu,
                      const char *identity)
{
    struct cluster *cluster = items_find(known, topology->clusters, topology->cluster_count,
                                         is_same_pmu(known->pmu_name, pmu->name) &&
                                             strcmp(known->identity, identity) == 0);

    if (!cluster && topology->cluster_count < CLUSTER_LIMIT)
        cluster = add_cluster(topology, pmu, identity);
    if (cluster)
        cpu_list_add(&cluster->cpus, cpu);
}

static void describe_cluster(struct topology *topology, struct cluster *cluster,
                             const char *core_id)
{
    const char *pmu_name = cluster->pmu_name;
    AUTO_FREE struct buffer cpus = {0};

    cpu_list_append_text(&cluster->cpus, &cpus);
    cluster->cpus_text = arena_string(&topology->arena, buffer_text(&cpus));
    cluster->label =
        pmu_name && !cluster->shares_pmu
            ? pmu_name
            : arena_format(&topology->arena, "%s:%s", pmu_name ?: "no_pmu", cluster->cpus_text);
    core_load(&cluster->core, core_id);
    if (pmu_name && cluster->core.is_arm)
        cluster_detect_events(cluster, topology->root);
}

static void read_clusters(struct topology *topology)
{
    AUTO_FREE core_pmu_vec pmus = {0};
    AUTO_FREE struct buffer contents = {0};
    struct arena *arena = &topology->arena;

    find_core_pmus(topology, &topology->online, &pmus);
    sysfs_read_all(topology->root, &contents, "/proc/cpuinfo");

    const char *cpuinfo = buffer_text(&contents);

    cpu_list_each (cpu, &topology->online) {
        const char *identity = identify_cpu(&cpuinfo, cpu, arena);

        place_cpu(topology, cpu, pmu_of(&pmus, cpu, identity, arena), identity);
    }
    for (size_t i = 0; i < topology->cluster_count; i++) {
        struct cluster *cluster = &topology->clusters[i];

        describe_cluster(topology, cluster,
                         core_identify(cluster->identity, cluster->pmu_name ?: "", arena));
    }
}

static void recognise_board(struct topology *topology)
{
    AUTO_FREE struct buffer compatible = {0};

    if (sysfs_read_all(topology->root, &compatible, "/proc/device-tree/compatible") ||
        sysfs_read_all(topology->root, &compatible, "/sys/firmware/devicetree/base/compatible"))
        board_recognise(&topology->board, buffer_text(&compatible), compatible.size);
}

static const char *read_model(struct topology *topology)
{
    char model[128];

    if (sysfs_read(topology->root, model, sizeof(model), "/proc/device-tree/model") ||
        (!topology->board.name &&
         sysfs_read(topology->root, model, sizeof(model), "/sys/class/dmi/id/product_name")))
        return arena_string(&topology->arena, model);
    return topology->board.name ?: "";
}

int topology_read(struct topology *topology, const char *root, const char *board, struct error *err)
{
    *topology = (struct topology){.root = root, .online = sysfs_online_cpus(root)};
    if (board) {
        int status = board_load(&topology->board, board, err);

        if (status < 0)
            return status;
        topology->model = topology->board.name;
    } else {
        recognise_board(topology);
        topology->model = read_model(topology);
    }
    read_clusters(topology);
    return 0;
}

void topology_free(struct topology *topology)
{
    for (size_t i = 0; i < topology->cluster_count; i++)
        core_free(&topology->clusters[i].core);
    board_free(&topology->board);
    arena_free(&topology->arena);
    topology->cluster_count = 0;
}

/* "arm,cortex-a72", or "". */
static const char *read_compatible(struct topology *topology, int cpu)
{
    char text[64];

    sysfs_read(topology->root, text, sizeof(text),
               "/sys/devices/system/cpu/cpu%d/of_node/compatible", cpu);
    return arena_string(&topology->arena, text);
}

/* An offline CPU does not show its MIDR, so the device tree has to say which others it is like. */
static void place_offline_cpu(struct topology *topology, int cpu, const struct core_pmu *pmu)
{
    const char *compatible = read_compatible(topology, cpu);

    for (size_t i = 0; i < topology->cluster_count; i++) {
        struct cluster *cluster = &topology->clusters[i];
        int other = cpu_list_next(&cluster->cpus, -1);

        if (is_same_pmu(cluster->pmu_name, pmu->name) &&
            strcmp(read_compatible(topology, other), compatible) == 0) {
            cpu_list_add(&cluster->cpus, cpu);
            return;
        }
    }
    place_cpu(topology, cpu, pmu, compatible);
}

static const char *guess_core(const struct cluster *cluster, struct arena *arena)
{
    const char *vendor_end = strchr(cluster->identity, ',');
    const char *pmu_name = cluster->pmu_name ?: "";
    const char *guesses[] = {core_named_by(pmu_name, arena), vendor_end ? vendor_end + 1 : ""};

    for (size_t i = 0; i < COUNT_OF(guesses); i++) {
        AUTO_FREE_WITH(core_free) struct core core;

        if (core_load(&core, guesses[i]) && core.is_known)
            return guesses[i];
    }
    return core_identify("", pmu_name, arena);
}

void topology_add_offline(struct topology *wider, const struct topology *topology)
{
    struct cpu_list present = sysfs_present_cpus(topology->root);
    AUTO_FREE core_pmu_vec pmus = {0};

    *wider = *topology;
    wider->arena = (struct arena){0};
    cpu_list_each (cpu, &present) {
        if (!cpu_list_has(&topology->online, cpu))
            cpu_list_add(&wider->offline, cpu);
    }
    if (!cpu_list_count(&wider->offline))
        return;
    find_core_pmus(wider, &present, &pmus);
    cpu_list_each (cpu, &wider->offline)
        place_offline_cpu(wider, cpu, pmu_of(&pmus, cpu, "", &wider->arena));
    for (size_t i = topology->cluster_count; i < wider->cluster_count; i++) {
        struct cluster *cluster = &wider->clusters[i];

        cluster->is_offline = true;
        describe_cluster(wider, cluster, guess_core(cluster, &wider->arena));
    }
}

void topology_free_offline(struct topology *wider)
{
    for (size_t i = 0; i < wider->cluster_count; i++) {
        if (wider->clusters[i].is_offline)
            core_free(&wider->clusters[i].core);
    }
    arena_free(&wider->arena);
    wider->cluster_count = 0;
}

bool topology_has_core_pmu(const struct topology *topology, const char *name)
{
    return items_find(cluster, topology->clusters, topology->cluster_count,
                      is_same_pmu(cluster->pmu_name, name));
}

const char *topology_no_pmu_reason(const struct topology *topology)
{
    return topology->pmu_count ? "no PMU covers these CPUs" : "the kernel has found no PMU";
}

const char *topology_no_pmu_remedy(const struct topology *topology)
{
    return topology->board.no_pmu_remedy ?: perf_no_pmu_remedy;
}
