/* Metrics such as IPC for a function or a line, from the summed periods of several events. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/profile.h"
#include "pmu/core.h"

/* Of each event in a ratio. A count of 25 is good to about a fifth. */
enum {
    METRIC_LEAST_SAMPLES = 25
};

struct sampled_metric {
    const struct metric *metric;
    const char *formula;
    VEC(uint32_t) series;       /* one for each event of the formula */
    struct named_count *counts; /* as many */
};

struct entry_metrics {
    struct core core;
    VEC(struct sampled_metric) metrics;
};

/* Finds the metrics that the profile's series can give: none, for one event or for too many. */
void entry_metrics_init(struct entry_metrics *metrics, const struct profile *profile,
                        const struct capture *capture);
void entry_metrics_free(struct entry_metrics *metrics);

/* False if it would rest on too few samples. */
bool entry_metrics_value(const struct entry_metrics *metrics, size_t index,
                         const struct tally *by_series, double *value);
