/* This board's cores and PMUs, as /proc and /sys describe them. */
#pragma once

#include "hardware/board.h"
#include "hardware/cluster.h"

enum {
    CLUSTER_LIMIT = 8 /* CPUs that would need a further cluster are left out */
};

struct topology {
    const char *root; /* goes before each path in /sys and /proc; "" for this system */
    struct cpu_list online;
    struct cpu_list offline;                /* empty before topology_add_offline */
    struct cluster clusters[CLUSTER_LIMIT]; /* in the order of their CPUs */
    size_t cluster_count;                   /* at least 1 */
    size_t pmu_count;                       /* core PMUs: 0 on most virtual machines */

    struct board board;
    const char *model; /* from --board, the device tree, its board file or DMI; or "" */
    struct arena arena;
};

/*
 * `root` is usually sysfs_root(). `board` is the value of --board, or NULL to detect it. It fails
 * only if `board` does not load; call topology_free even then. It may open trial perf events.
 */
int topology_read(struct topology *topology, const char *root, const char *board,
                  struct error *err);
void topology_free(struct topology *topology);

/*
 * Copies `topology` into `wider` and adds the offline CPUs, so that they can be counted once they
 * come online. CPUs of a new kind get `is_offline` clusters, after the others. `topology` must
 * outlive `wider`. Free `wider` with topology_free_offline, never with topology_free.
 */
void topology_add_offline(struct topology *wider, const struct topology *topology);
void topology_free_offline(struct topology *wider);

bool topology_has_core_pmu(const struct topology *topology, const char *name);

/* Why a cluster without a PMU counts nothing. */
const char *topology_no_pmu_reason(const struct topology *topology);

const char *topology_no_pmu_remedy(const struct topology *topology);

#define topology_each(item, topology)                       \
    for (const struct cluster *item = (topology)->clusters; \
         (item) < (topology)->clusters + (topology)->cluster_count; (item)++)
