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
 * `root`, usually sysfs_root(), must outlive `topology`. `board` is the value of --board, or NULL
 * to detect it. Only a bad `board` fails; call topology_free even then. May open trial events.
 */
int topology_read(struct topology *topology, const char *root, const char *board,
                  struct error *err);
void topology_free(struct topology *topology);

/*
 * Copies `topology` into `wider` and adds the offline CPUs, so that they can be counted once they
 * come online. CPUs of a new kind get `is_offline` clusters, after the others. `topology` must
 * outlive `wider`. Pair it with topology_free_offline.
 */
void topology_add_offline(struct topology *wider, const struct topology *topology);
void topology_free_offline(struct topology *wider);

bool topology_has_core_pmu(const struct topology *topology, const char *name);

/* Why a cluster without a PMU counts nothing. */
const char *topology_no_pmu_reason(const struct topology *topology);

/* What to do about having no PMU, on this board. */
const char *topology_no_pmu_remedy(const struct topology *topology);

#define topology_each(item, topology)                       \
    for (const struct cluster *item = (topology)->clusters; \
         (item) < (topology)->clusters + (topology)->cluster_count; (item)++)
