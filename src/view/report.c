#include "view/report.h"

#include <inttypes.h>

void report_options_fit_stacks(struct report_options *options, const struct profile *profile)
{
    struct histogram_options *histogram = &options->histogram;

    histogram->follows_stacks =
        profile->series.items[histogram->series].has_stacks && !options->is_side_by_side;
    histogram->ranks_by_total &= histogram->follows_stacks;
    if (!histogram->follows_stacks)
        options->graph_order = GRAPH_NONE;
    else if (!options->has_graph_order)
        options->graph_order = histogram->ranks_by_total ? GRAPH_CALLER : GRAPH_CALLEE;
}

static void add_column(struct report *report, enum column_kind kind, size_t index,
                       const char *title)
{
    vec_push(&report->columns, (struct report_column){kind, (uint32_t)index, title});
}

static void add_series_columns(struct report *report, uint32_t series, const char *title)
{
    add_column(report, COLUMN_SELF, series, title);
    if (report->options.shows_samples)
        add_column(report, COLUMN_SAMPLES, series, "Samples");
    if (report->options.shows_weight)
        add_column(report, COLUMN_WEIGHT, series,
                   report->profile->series.items[series].unit->title);
}

static void add_columns(struct report *report)
{
    const struct histogram_options *options = &report->options.histogram;
    const struct profile *profile = report->profile;

    if (report->options.is_side_by_side) {
        for (uint32_t series = 0; series < profile->series.count; series++) {
            if (profile->series.items[series].samples)
                add_series_columns(report, series, profile->series.items[series].name);
        }
    } else {
        if (options->ranks_by_total)
            add_column(report, COLUMN_TOTAL, options->series, "Children");
        add_series_columns(report, options->series, options->ranks_by_total ? "Self" : "Overhead");
    }
    for (size_t i = 0; i < report->metrics.metrics.count; i++)
        add_column(report, COLUMN_METRIC, i, report->metrics.metrics.items[i].metric->name);
    for (size_t i = 0; i < options->order.count; i++)
        add_column(report, COLUMN_KEY, options->order.keys[i],
                   sort_keys[options->order.keys[i]].title);
}

static bool reaches_limit(const struct report *report, const struct entry *entry)
{
    vec_each (column, &report->columns) {
        if (column->kind > COLUMN_SELF)
            continue;

        struct tally tally =
            column->kind == COLUMN_TOTAL ? entry->total : entry->self[column->index];

        if (report_share(report, column->index, tally.weight) >= report->options.least_share)
            return true;
    }
    return false;
}

void report_build(struct report *report, struct profile *profile, const struct capture *capture,
                  const struct report_options *options)
{
    entry_vec *ranked = &report->histogram.ranked;
    size_t kept = 0;

    *report = (struct report){.options = *options, .profile = profile, .capture = capture};
    histogram_build(&report->histogram, profile, &options->histogram);
    if (options->is_side_by_side)
        histogram_rank_across_series(&report->histogram);
    if (!options->hides_metrics)
        entry_metrics_init(&report->metrics, profile, capture);
    add_columns(report);
    vec_each (entry, ranked) {
        if (reaches_limit(report, *entry))
            ranked->items[kept++] = *entry;
    }
    ranked->count = kept;
}

void report_free(struct report *report)
{
    histogram_free(&report->histogram);
    entry_metrics_free(&report->metrics);
    vec_free(&report->columns);
}

const struct series *report_series(const struct report *report)
{
    return &report->profile->series.items[report->options.histogram.series];
}

double report_share(const struct report *report, uint32_t series, uint64_t weight)
{
    const struct series *whole = &report->profile->series.items[series];

    return share_of(weight,
                    whole->weight + (report->options.is_relative ? 0 : whole->filtered_weight));
}

static enum colour append_share(double share, struct buffer *text)
{
    buffer_put_text(text, format_share(share).text);
    return share_colour(share);
}

enum metric_outcome report_metric(const struct report *report, const struct entry *entry,
                                  size_t index, double *value)
{
    const struct histogram *histogram = &report->histogram;
    struct metric_samples samples = {histogram->totals, histogram->paused_totals, false};

    if (entry)
        samples = (struct metric_samples){entry->self, entry->paused,
                                          sort_order_splits_functions(&histogram->options.order)};
    return entry_metrics_value(&report->metrics, index, samples, value);
}

static enum colour append_metric(const struct report *report, const struct entry *entry,
                                 size_t index, struct buffer *text)
{
    const struct metric *metric = report->metrics.metrics.items[index].metric;
    double value;

    if (report_metric(report, entry, index, &value) != METRIC_HAS_VALUE) {
        buffer_put_text(text, "-");
        return COLOUR_DIM;
    }
    buffer_put_text(text, metric_format(metric->unit, value).text);
    return rating_colour(metric_rate(metric, value));
}

enum colour report_cell(const struct report *report, const struct entry *entry,
                        const struct report_column *column, struct buffer *text)
{
    uint32_t index = column->index;

    text->size = 0;
    switch (column->kind) {
    case COLUMN_TOTAL:
        return append_share(report_share(report, index, entry->total.weight), text);
    case COLUMN_SELF:
        return append_share(report_share(report, index, entry->self[index].weight), text);
    case COLUMN_SAMPLES:
        buffer_print(text, "%" PRIu64, entry->self[index].samples);
        break;
    case COLUMN_WEIGHT:
        buffer_print(text, "%" PRIu64, entry->self[index].weight);
        break;
    case COLUMN_METRIC:
        return append_metric(report, entry, index, text);
    case COLUMN_KEY:
        entry_append_label(&report->histogram, entry, index, text);
        break;
    }
    return COLOUR_PLAIN;
}

struct branch *report_trunk(const struct report *report, struct call_graph *graph,
                            const struct entry *entry)
{
    bool with_children = report->options.histogram.ranks_by_total;

    if (report->options.graph_order == GRAPH_CALLEE)
        return call_graph_trunk(graph, entry, with_children ? WALK_CALLERS : WALK_SELF_CALLERS);
    return call_graph_trunk(graph, entry, WALK_ROOTS_TO_SELF | (with_children ? WALK_CALLEES : 0));
}

double report_branch_share(const struct report *report, const struct branch *parent,
                           const struct branch *branch)
{
    if (report->options.is_fractal)
        return share_of(branch->weight, parent->weight);
    return report_share(report, report->options.histogram.series, branch->weight);
}

size_t report_count_branches(const struct report *report, struct call_graph *graph,
                             struct branch *branch, double least_share)
{
    size_t count = 0;

    call_graph_grow(graph, branch);
    while (count < branch->child_count &&
           report_branch_share(report, branch, &branch->children[count]) >= least_share)
        count++;
    return count;
}

const struct module *report_frame_module(const struct report *report, const struct frame *frame)
{
    return report->profile->stacks->sites.items[frame->site].module;
}

void report_append_frame(const struct report *report, const struct frame *frame,
                         struct buffer *text)
{
    buffer_put_text(text, stack_frame_label(report->profile->stacks, frame));
    if (frame->is_inlined)
        buffer_put_text(text, " (inlined)");
    if (frame->is_guess)
        buffer_put_text(text, " (guessed)");
}

struct number_text format_share(double share)
{
    unsigned hundredths = (unsigned)(share * 10000 + 0.5);
    size_t length = strlen("0.00%");
    struct number_text number = {0};

    for (unsigned rest = hundredths / 1000; rest; rest /= 10)
        length++;
    number.text[length - 1] = '%';
    for (size_t i = length - 1; i-- > 0; hundredths /= 10) {
        if (i == length - strlen(".00%"))
            number.text[i--] = '.';
        number.text[i] = (char)('0' + hundredths % 10);
    }
    return number;
}

enum colour share_colour(double share)
{
    return share >= 0.05 ? COLOUR_BAD : share >= 0.005 ? COLOUR_GOOD : COLOUR_PLAIN;
}

enum colour rating_colour(struct rating rating)
{
    static const enum colour colours[] = {
        [RATING_NONE] = COLOUR_PLAIN,   [RATING_GOOD] = COLOUR_GOOD,  [RATING_FAIR] = COLOUR_PLAIN,
        [RATING_POOR] = COLOUR_WARNING, [RATING_SEVERE] = COLOUR_BAD,
    };

    return colours[rating.level];
}

size_t count_series_with_samples(const struct profile *profile)
{
    return (size_t)vec_sum(series, &profile->series, series->samples > 0);
}
