/* Metrics such as IPC for a function or a line, from the summed periods of several events. */
#pragma once

#include "hardware/core.h"
#include "profile/call_tree.h"
#include "profile/profile.h"

/*
 * A ratio needs at least this many samples of each of its events. A count of 25 samples has an
 * error of about 20%.
 */
enum {
    METRIC_LEAST_SAMPLES = 25
};

struct sampled_metric {
    const struct metric *metric;
    const char *formula;
    VEC(uint32_t) series;       /* the profile's series for each event of the formula */
    struct named_count *counts; /* parallel to `series`; entry_metrics_value overwrites them */
    bool needs_cycles;          /* one of the series counts cycles */
};

struct entry_metrics {
    struct core core;
    VEC(struct sampled_metric) metrics;
    bool took_turns; /* the events were multiplexed, so there are no metrics */
};

/* Finds the metrics that the series can give. A single event, or multiplexed events, give none. */
void entry_metrics_init(struct entry_metrics *metrics, const struct profile *profile,
                        const struct capture *capture);
void entry_metrics_free(struct entry_metrics *metrics);

/* The samples of a function, a line or something larger. */
struct metric_samples {
    const struct tally *by_series;
    const struct paused_weights *paused; /* by series; or NULL */

    /* The samples are of one function or line, so throttling is taken not to bias them. */
    bool is_uniform;
};

enum metric_outcome {
    METRIC_HAS_VALUE,
    METRIC_TOO_FEW_SAMPLES,
    METRIC_THROTTLED,
};

/* Computes metrics->metrics.items[index]. Sets *value only with METRIC_HAS_VALUE. */
enum metric_outcome entry_metrics_value(const struct entry_metrics *metrics, size_t index,
                                        struct metric_samples samples, double *value);

/*
 * Returns how many samples of each event a ratio needs, so that throttling cannot distort it. The
 * result is at least METRIC_LEAST_SAMPLES. It is for views that compute ratios themselves.
 */
uint64_t entry_metrics_safe_samples(const struct profile *profile);
