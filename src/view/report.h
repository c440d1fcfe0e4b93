/* A report's entries and columns, shared by the text, JSON and terminal views. */
#pragma once

#include "base/io/colour.h"
#include "profile/call_graph.h"
#include "profile/entry_metrics.h"

enum graph_order {
    GRAPH_NONE,
    GRAPH_CALLER, /* callers above callees; GRAPH_CALLEE is the reverse */
    GRAPH_CALLEE
};

struct report_options {
    struct histogram_options histogram; /* `ranks_by_total` is --children */
    bool is_side_by_side;               /* Self of each series with samples, and no Children */
    bool is_relative;                   /* shares are of the samples that pass the filters */
    bool hides_metrics;
    bool shows_samples;
    bool shows_weight;
    double least_share; /* 0 to 1; an entry is left out if all its shown shares are below it */

    enum graph_order graph_order; /* all but GRAPH_NONE need `histogram.follows_stacks` */

    /*
     * From 0 to 1. A printed or JSON call graph leaves out the branches with a smaller share. The
     * browser shows those, but does not open them when it unfolds a row.
     */
    double least_graph_share;

    bool has_graph_order; /* the user chose `graph_order` */
    bool is_fractal;      /* a branch's share is of its parent */
};

enum column_kind {
    COLUMN_TOTAL, /* Children */
    COLUMN_SELF,
    COLUMN_SAMPLES,
    COLUMN_WEIGHT,
    COLUMN_METRIC,
    COLUMN_KEY
};

struct report_column {
    enum column_kind kind;
    uint32_t index; /* of the series, the metric or the sort key */
    const char *title;
};

struct report {
    struct report_options options;
    struct profile *profile;
    const struct capture *capture;
    struct histogram histogram; /* `ranked` holds the entries to show */
    struct entry_metrics metrics;
    VEC(struct report_column) columns;
};

/*
 * Fits the options to the chosen series. If it has stacks and `is_side_by_side` is false, this sets
 * `follows_stacks`, and picks `graph_order` unless the user has chosen one. Otherwise it turns off
 * `follows_stacks`, Children and call graphs.
 */
void report_options_fit_stacks(struct report_options *options, const struct profile *profile);

/* `profile` and `capture` must outlive the report, and the profile must not change meanwhile. */
void report_build(struct report *report, struct profile *profile, const struct capture *capture,
                  const struct report_options *options);

void report_free(struct report *report);

/* The chosen series, which ranks the entries unless `is_side_by_side`. */
const struct series *report_series(const struct report *report);

/* `weight` over the series' total, which includes filtered-out samples unless `is_relative`. */
double report_share(const struct report *report, uint32_t series, uint64_t weight);

/*
 * Computes metric `index` for `entry`, or for all entries together if `entry` is NULL. Sets *value
 * only if it returns METRIC_HAS_VALUE.
 */
enum metric_outcome report_metric(const struct report *report, const struct entry *entry,
                                  size_t index, double *value);

/* Replaces `text` with the cell's clean text, and returns the cell's colour. */
enum colour report_cell(const struct report *report, const struct entry *entry,
                        const struct report_column *column, struct buffer *text);

/* The root of the entry's call graph. It lives in `graph`, which must use `report->histogram`. */
struct branch *report_trunk(const struct report *report, struct call_graph *graph,
                            const struct entry *entry);

/* The branch's share of the series, or of `parent` in a fractal graph. */
double report_branch_share(const struct report *report, const struct branch *parent,
                           const struct branch *branch);

/*
 * Builds the branch's children, heaviest first. Returns how many of them have a share of at least
 * `least_share`, as report_branch_share computes it.
 */
size_t report_count_branches(const struct report *report, struct call_graph *graph,
                             struct branch *branch, double least_share);

const struct module *report_frame_module(const struct report *report, const struct frame *frame);

/* Appends a function's name, marked if it was inlined or guessed. */
void report_append_frame(const struct report *report, const struct frame *frame,
                         struct buffer *text);

/* Formats 0.1234 as "12.34%", faster than printf. `share` must not be negative or NaN. */
struct number_text format_share(double share);

enum colour share_colour(double share);
enum colour rating_colour(struct rating rating);

size_t count_series_with_samples(const struct profile *profile);
