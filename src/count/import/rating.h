/* Computes metrics, ratings and a verdict for counts that were read from a file. */
#pragma once

#include "count/verdict.h"

/*
 * Derives the metrics that the result lacks, and keeps the values of those that it has. Then rates
 * them all, and replaces the verdict. A cluster's part is rated by that cluster's core. The total
 * and the other parts are rated by the busiest cluster's core.
 *
 * `cpus_utilized` is perf's own figure, or NAN. It stands in for that metric if the metric cannot
 * be derived and the counts are not system-wide.
 */
void rating_apply(struct stat_result *result, const struct verdict_context *context,
                  double cpus_utilized);
