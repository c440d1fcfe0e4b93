#include "pmu/topology.h"

#include <strings.h>

#include "arch/pmu.h"
#include "base/text.h"
#include "kernel/perf_event.h"
#include "kernel/sysfs.h"
#include "pmu/support.h"

struct core_pmu {
    const char *name;
    uint32_t type;
    struct cpu_list cpus;
};

typedef VEC(struct core_pmu) core_pmu_vec;

/* Old kernels have no `cpus` file, and names such as "ARMv7 Cortex-A8". */
static void find_core_pmus(struct topology *topology, core_pmu_vec *pmus)
{
    const char *root = topology->root;
    string_vec names = {0};

    /* Without sysfs, the kernel still gives raw events to the cores' PMU. */
    if (!sysfs_list(root, &topology->arena, &names, PMU_DIRECTORY))
        vec_push(pmus, (struct core_pmu){"cpu", PERF_TYPE_RAW, topology->online});
    vec_each (name, &names) {
        struct core_pmu pmu = {.name = *name, .cpus = topology->online};
        bool is_core = sysfs_read_cpus(root, &pmu.cpus, PMU_DIRECTORY "/%s/cpus", *name) ||
                       strcmp(*name, "cpu") == 0 || strncasecmp(*name, "armv", strlen("armv")) == 0;
        int64_t type;

        if (is_core && sysfs_read_i64(root, &type, PMU_DIRECTORY "/%s/type", *name)) {
            pmu.type = (uint32_t)type;
            vec_push(pmus, pmu);
        }
    }
    vec_free(&names);
}

static const struct core_pmu *pmu_of(const core_pmu_vec *pmus, int cpu)
{
    vec_each (pmu, pmus) {
        if (cpu_list_has(&pmu->cpus, cpu))
            return pmu;
    }
    return NULL;
}

/* The CPUs come in order, so `*cpuinfo` moves on from one to the next. */
static const char *identify_cpu(const char **cpuinfo, int cpu, struct arena *arena)
{
    struct buffer identity = {0};
    const char *entry = *cpuinfo;

    while ((entry = cpuinfo_field(entry, "processor")) && strtol(entry, NULL, 10) != cpu)
        continue;
    if (entry)
        *cpuinfo = entry;
    if (!x86_core_identity(*cpuinfo, &identity))
        arm_core_identity(*cpuinfo, &identity);

    const char *copy = arena_string(arena, buffer_text(&identity));

    buffer_free(&identity);
    return copy;
}

static void place_cpu(struct topology *topology, int cpu, const struct core_pmu *pmu,
                      const char *identity)
{
    const char *pmu_name = pmu ? pmu->name : NULL;
    struct cluster *cluster = topology->clusters;
    const struct cluster *end = cluster + topology->cluster_count;

    while (cluster < end &&
           (cluster->pmu_name != pmu_name || strcmp(cluster->identity, identity) != 0))
        cluster++;
    if (cluster == topology->clusters + CLUSTER_LIMIT)
        return;
    if (cluster == end) {
        topology->cluster_count++;
        cluster->pmu_name = pmu_name;
        cluster->pmu_type = pmu ? pmu->type : 0;
        cluster->identity = identity;
    }
    cpu_list_add(&cluster->cpus, cpu);
}

static void describe_cluster(struct topology *topology, struct cluster *cluster)
{
    const char *pmu_name = cluster->pmu_name;
    struct buffer cpus = {0};
    bool is_first_of_pmu = pmu_name != NULL;

    topology_each (other, topology) {
        if (other != cluster && other->pmu_name == pmu_name) {
            cluster->shares_pmu = true;
            is_first_of_pmu &= other > cluster;
        }
    }
    topology->pmu_count += is_first_of_pmu;
    cpu_list_append_text(&cluster->cpus, &cpus);
    cluster->cpus_text = arena_string(&topology->arena, buffer_text(&cpus));
    buffer_free(&cpus);
    cluster->label = pmu_name && !cluster->shares_pmu
                         ? pmu_name
                         : arena_format(&topology->arena, "%s:%s", pmu_name ? pmu_name : "no_pmu",
                                        cluster->cpus_text);
    core_load(&cluster->core,
              core_identify(cluster->identity, pmu_name ? pmu_name : "", &topology->arena));
    if (pmu_name && cluster->core.is_arm)
        support_survey(cluster, topology->root);
}

static void read_clusters(struct topology *topology)
{
    core_pmu_vec pmus = {0};
    struct buffer contents = {0};

    find_core_pmus(topology, &pmus);
    sysfs_read_all(topology->root, &contents, "/proc/cpuinfo");

    const char *cpuinfo = buffer_text(&contents);

    cpu_list_each (cpu, &topology->online)
        place_cpu(topology, cpu, pmu_of(&pmus, cpu), identify_cpu(&cpuinfo, cpu, &topology->arena));
    for (size_t i = 0; i < topology->cluster_count; i++)
        describe_cluster(topology, &topology->clusters[i]);
    buffer_free(&contents);
    vec_free(&pmus);
}

static void recognise_board(struct topology *topology)
{
    struct buffer compatible = {0};

    if (sysfs_read_all(topology->root, &compatible, "/proc/device-tree/compatible") ||
        sysfs_read_all(topology->root, &compatible, "/sys/firmware/devicetree/base/compatible"))
        board_recognise(&topology->board, buffer_text(&compatible), compatible.size);
    buffer_free(&compatible);
}

static const char *read_model(struct topology *topology)
{
    char model[128];

    if (sysfs_read(topology->root, model, sizeof(model), "/proc/device-tree/model") ||
        (!topology->board.name &&
         sysfs_read(topology->root, model, sizeof(model), "/sys/class/dmi/id/product_name")))
        return arena_string(&topology->arena, model);
    return topology->board.name ? topology->board.name : "";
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

bool topology_has_core_pmu(const struct topology *topology, const char *name)
{
    topology_each (cluster, topology) {
        if (cluster->pmu_name && strcmp(cluster->pmu_name, name) == 0)
            return true;
    }
    return false;
}

const char *topology_no_pmu_remedy(const struct topology *topology)
{
    return topology->board.no_pmu_remedy ? topology->board.no_pmu_remedy : perf_no_pmu_remedy;
}
