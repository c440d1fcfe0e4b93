/* The options that shape a table of a profile, which `report` and `top` share. */
#pragma once

#include "cli/input.h"
#include "view/report.h"

struct table_request {
    const char *sort;
    bool children;
    bool no_children;
    bool shows_samples;
    double percent_limit;
};

/* The option table that fills struct table_request. */
extern const struct option_spec table_request_options[];

/*
 * Sets the sort order, `shows_samples`, `least_share` and `least_graph_share` in *options. It
 * refuses `children` together with `no_children`, but leaves it to the caller to act on them.
 * `input` is used only in an error's remedy, and may be NULL.
 */
int table_request_apply(const struct table_request *request, const char *default_sort,
                        const struct program *program, const struct input_options *input,
                        struct report_options *options, struct error *err);
