/* Computes metrics, ratings and a verdict for counts that were read from a file. */
#pragma once

#include "count/verdict.h"

/*
 * Derives the metrics that the result lacks, and keeps the values of those that it has. Then rates
 * all of them by the cores that its clusters name, and replaces the verdict. `cpus_utilized` is
 * perf's own figure or NAN. It is used if that metric cannot be derived, except for whole CPUs.
 */
void rating_apply(struct stat_result *result, const struct verdict_context *context,
                  double cpus_utilized);
