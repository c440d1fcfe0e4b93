/*
 * Writes Prometheus's text format. Call prometheus_family once for each metric, then
 * prometheus_sample for all its values. Names are not checked: the caller must use snake case and
 * base units, and end only a counter's name in _total.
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
 * The format holds one report, so a command that reports repeatedly must replace its file each
 * time. Fails if `path` cannot be replaced: if it is NULL, "-", or exists and is no regular file.
 */
int prometheus_check_repeats(const char *path, struct error *err);
