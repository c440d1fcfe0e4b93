/* The clusters that perf's counts are from. On big.LITTLE, perf gives a row for each PMU. */
#pragma once

#include "count/import/perf_paste.h"
#include "count/result.h"
#include "hardware/core.h"

struct perf_cluster {
    const char *pmu; /* "" if the counts name none */
    struct core core;
};

/* Holds at least one cluster once it is open. */
typedef VEC(struct perf_cluster) perf_cluster_vec;

/*
 * Fills an empty `clusters` from the PMUs that the rows name, and adds them to `result` too. `core`
 * is the value of --core, or NULL. With several PMUs, it applies only to those whose names do not
 * identify a core. An unknown core becomes a generic one, with a warning in `result`. Call
 * perf_clusters_close even if this fails.
 */
int perf_clusters_open(perf_cluster_vec *clusters, const struct perf_paste *paste, const char *core,
                       struct stat_result *result, struct error *err);
void perf_clusters_close(perf_cluster_vec *clusters);

/* The core of the cluster with that PMU. If there is no such cluster, the first cluster's core. */
const struct core *perf_clusters_core(const perf_cluster_vec *clusters, const char *pmu);

/*
 * Moves each cluster's events from the total into a part, and puts their sums in the total. Does
 * nothing if there is only one cluster. When perf counts a task, it mistakes the task's time on
 * another cluster for multiplexing, and scales the counts up. This undoes that scaling.
 */
void perf_clusters_divide(const perf_cluster_vec *clusters, struct stat_result *result);
