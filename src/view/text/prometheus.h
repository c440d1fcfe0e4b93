/*
 * Writes Prometheus's text format. Call prometheus_family once for each metric, then
 * prometheus_sample for all its values. A name is in snake case and base units, and ends in _total
 * only if it is a counter's.
 */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "base/error.h"

enum prometheus_type {
    PROMETHEUS_GAUGE,
    PROMETHEUS_COUNTER
};

struct prometheus_label {
    const char *name;
    const char *value; /* any bytes; NULL leaves the label out */
};

void prometheus_family(FILE *out, const char *name, enum prometheus_type type, const char *help);

/* A NaN is a figure that was not measured, and prints nothing. */
void prometheus_sample(FILE *out, const char *name, const struct prometheus_label *labels,
                       size_t label_count, double value);

/*
 * Call it if a command will report repeatedly: the format holds one report, so each must replace
 * the last. Fails unless `path` is a regular file or does not exist yet. NULL and "-" fail.
 */
int prometheus_check_repeats(const char *path, struct error *err);
