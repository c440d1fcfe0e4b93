#include "view/text/stat_text.h"

#include <math.h>

#include "base/io/table.h"
#include "base/text.h"
#include "view/next_command.h"
#include "view/report.h"
#include "view/text/stat_brief.h"

#define INDENT "  "

enum {
    LAST_NOTE_COLUMN = 40,
    SCREEN_LINES = 38 /* of 40, with the command above and the prompt below */
};

struct number_text stat_text_figure(const struct figure *figure, bool is_metric)
{
    if (!figure_has_value(figure))
        return format_short("%s", figure_absence_text(figure));
    if (is_metric)
        return metric_format(figure->unit, figure->value);
    return figure_is_count(figure) ? format_count((uint64_t)round(figure->value))
                                   : format_short("%.2f", figure->value);
}

static enum colour colour_of(const struct figure *figure)
{
    return figure_has_value(figure) ? rating_colour(figure->rating) : COLOUR_DIM;
}

static void append_remark(struct buffer *text, const char *remark)
{
    if (remark)
        buffer_print(text, "%s%s", text->size ? "; " : "", remark);
}

/* Appends the spread over the runs, and the share of time that a multiplexed event ran. */
static void append_doubt(struct buffer *text, const struct figure *figure)
{
    double spread = figure_spread(figure);

    if (isfinite(spread))
        buffer_print(text, "%s+- %.2f%%", text->size ? " " : "", 100 * spread);
    if (figure->status == FIGURE_ESTIMATED)
        buffer_print(text, "%s(%.*f%%)", text->size ? " " : "",
                     figure->share < 0.01 || figure->share > 0.99 ? 2 : 0,
                     floor(figure->share * 10000) / 100);
}

static void add_doubt(struct table *table, const struct figure *figure)
{
    AUTO_FREE struct buffer text = {0};

    append_doubt(&text, figure);
    table_text(table, buffer_text(&text));
}

/* An event that was added only for a metric is hidden if missing: the metric gives the reason. */
static bool is_hidden(const struct figure *figure)
{
    return figure->is_implied && !figure_has_value(figure);
}

typedef VEC(const struct figure *) figure_order;

static double rank_of(const struct figure *figure)
{
    return !figure->is_from_wildcard ? INFINITY : figure_has_value(figure) ? figure->value : -1;
}

static int compare_figures(const void *left_slot, const void *right_slot)
{
    const struct figure *left = *(const struct figure *const *)left_slot;
    const struct figure *right = *(const struct figure *const *)right_slot;

    return COMPARE(rank_of(right), rank_of(left)) ?: COMPARE(left, right);
}

/* Replaces `order` with the figures to print. */
static void order_figures(const figure_vec *figures, enum stat_detail detail, figure_order *order)
{
    order->count = 0;
    vec_each (figure, figures) {
        if (detail == STAT_EVERYTHING || rank_of(figure) != 0)
            vec_push(order, figure);
    }
    vec_sort(order, compare_figures);
}

static void add_columns(struct table *table, const struct stat_result *result)
{
    bool has_clusters = result->parts.count && result->parts.items[0].kind == PART_CLUSTER;

    table->indent = INDENT;
    table_column(table, has_clusters ? "total" : "", TABLE_RIGHT);
    vec_each (part, &result->parts) {
        if (part->kind == PART_CLUSTER)
            table_column(table, part->name, TABLE_RIGHT);
    }
    table_columns(table, "<|<|<|<");
}

/* Adds a cell for the total, then one for each cluster. */
static void add_values(struct table *table, const struct stat_result *result, bool is_metric,
                       size_t index)
{
    const struct figure *total = &figures_set(&result->total, is_metric)->items[index];

    table_text(table, stat_text_figure(total, is_metric).text);
    table_colour(table, colour_of(total));
    vec_each (part, &result->parts) {
        const struct figure *figure = &figures_set(&part->figures, is_metric)->items[index];

        if (part->kind != PART_CLUSTER)
            continue;
        table_text(table,
                   figure_has_value(figure) ? stat_text_figure(figure, is_metric).text : "-");
        table_colour(table, colour_of(figure));
    }
}

static void print_events(const struct stat_result *result, enum stat_detail detail, FILE *out)
{
    AUTO_FREE_WITH(table_free) struct table table = {0};
    AUTO_FREE struct buffer remarks = {0};
    AUTO_FREE figure_order order = {0};

    add_columns(&table, result);
    order_figures(&result->total.events, detail, &order);
    vec_each (slot, &order) {
        const struct figure *event = *slot;

        if (is_hidden(event))
            continue;
        remarks.size = 0;
        add_values(&table, result, false, (size_t)(event - result->total.events.items));
        table_text(&table, event->unit);
        table_text(&table, event->name);
        add_doubt(&table, event);
        if (figure_has_value(event)) {
            append_remark(&remarks, event->title);
            append_remark(&remarks, event->note);
        }
        table_text(&table, buffer_text(&remarks));
        table_colour(&table, COLOUR_DIM);
    }

    size_t zeros = result->total.events.count - order.count;

    if (table_row_count(&table) || zeros)
        fputc('\n', out);
    if (table_row_count(&table))
        table_print(&table, out);
    if (zeros)
        fprintf(out, INDENT "%zu tracepoint%s counted 0: -v lists them.\n", zeros, plural(zeros));
}

/* A note goes on a line of its own, under the metric's name. */
static void print_metrics(const struct stat_result *result, FILE *out)
{
    AUTO_FREE_WITH(table_free) struct table table = {0};
    size_t row = 0, name_column = strlen(INDENT);

    add_columns(&table, result);
    vec_each (metric, &result->total.metrics) {
        if (!figure_has_value(metric))
            continue;
        add_values(&table, result, true, (size_t)(metric - result->total.metrics.items));
        table_text(&table, metric->name);
        add_doubt(&table, metric);
        table_text(&table, metric->rating.word ?: "");
        table_colour(&table, colour_of(metric));
        table_text(&table, metric->title ?: "");
        table_colour(&table, COLOUR_DIM);
    }
    for (size_t i = 0; i + 4 < table.columns.count; i++)
        name_column += table.columns.items[i].width + 2;
    name_column = MIN(name_column + 2, LAST_NOTE_COLUMN);
    vec_each (metric, &result->total.metrics) {
        if (!figure_has_value(metric))
            continue;
        if (!row) {
            fputc('\n', out);
            table_print_heading(&table, out);
        }
        table_print_row(&table, row++, out);
        if (metric->note) {
            fprintf(out, "%*s", (int)name_column, "");
            text_print_wrapped(out, metric->note, name_column);
        }
    }
}

static const char *part_prefix(const struct result_part *part)
{
    return part->kind == PART_CPU ? "CPU" : "";
}

static void add_part_rows(struct table *table, const struct stat_result *result, bool is_metric,
                          size_t index)
{
    vec_each (part, &result->parts) {
        const struct figure *figure = &figures_set(&part->figures, is_metric)->items[index];

        if (part->kind == PART_CLUSTER || (is_metric && !figure_has_value(figure)))
            continue;
        table_cell(table, "%s%s", part_prefix(part), part->name);
        table_text(table, stat_text_figure(figure, is_metric).text);
        table_colour(table, colour_of(figure));
        table_text(table, is_metric ? "" : figure->unit);
        table_text(table, figure->name);
        add_doubt(table, figure);
        table_text(table, figure->rating.word ?: "");
    }
}

/* CPUs and threads are too many for a column each. */
static void print_parts(const struct stat_result *result, enum stat_detail detail, FILE *out)
{
    AUTO_FREE_WITH(table_free) struct table table = {.indent = INDENT};
    AUTO_FREE figure_order order = {0};

    table_columns(&table, "<|>|<|<|<|<");
    for (int is_metric = 0; is_metric < 2; is_metric++) {
        const figure_vec *totals = figures_set(&result->total, is_metric);

        order_figures(totals, detail, &order);
        vec_each (total, &order) {
            if (figure_has_value(*total))
                add_part_rows(&table, result, is_metric, (size_t)(*total - totals->items));
        }
    }
    if (table_row_count(&table)) {
        fputc('\n', out);
        table_print(&table, out);
        fputs("\nIn all:\n", out);
    }
}

static void print_times(const struct stat_result *result, FILE *out)
{
    const struct figure *times[] = {&result->elapsed, &result->user, &result->system};
    static const char *const names[] = {"seconds time elapsed", "seconds user", "seconds sys"};
    AUTO_FREE_WITH(table_free) struct table table = {.indent = INDENT};

    table_columns(&table, ">|<|<");
    for (size_t i = 0; i < COUNT_OF(times) && figure_has_value(times[i]); i++) {
        table_cell(&table, "%.6f", times[i]->value);
        table_text(&table, names[i]);
        add_doubt(&table, times[i]);
    }
    if (table_row_count(&table)) {
        fputc('\n', out);
        table_print(&table, out);
    }
}

/* "needs l2d_cache: X" has the same cause as the X of that event. */
static const char *cause_of(const struct figure *figure)
{
    const char *colon = strstr(figure->reason, ": ");

    return colon && text_starts_with(figure->reason, "needs ") ? colon + 2 : figure->reason;
}

/* Lists the figures without a value, grouped by their cause. */
static void print_missing(const struct stat_result *result, FILE *out)
{
    AUTO_FREE VEC(const struct figure *) missing = {0};
    AUTO_FREE struct buffer line = {0};

    for (int is_metric = 0; is_metric < 2; is_metric++) {
        vec_each (figure, figures_set(&result->total, is_metric)) {
            if (!figure_has_value(figure) && !is_hidden(figure))
                vec_push(&missing, figure);
        }
    }
    if (missing.count)
        fputs("\nNot measured:\n", out);
    while (missing.count) {
        const char *cause = cause_of(missing.items[0]);

        line.size = 0;
        for (size_t i = 0; i < missing.count;) {
            if (strcmp(cause_of(missing.items[i]), cause) != 0) {
                i++;
                continue;
            }

            const char *reason = missing.items[i]->reason;
            int need_length = (int)(cause_of(missing.items[i]) - reason) - (int)strlen(": ");

            buffer_print(&line, "%s%s", line.size ? ", " : "", missing.items[i]->name);
            if (need_length > 0)
                buffer_print(&line, " (%.*s)", need_length, reason);
            vec_remove(&missing, i);
        }
        buffer_print(&line, ": %s", cause);
        text_print_labelled(out, INDENT "- ", buffer_text(&line));
    }
}

static void append_frequency(struct buffer *text, const struct frequency *frequency)
{
    if (frequency->lowest_mhz < frequency->highest_mhz)
        buffer_print(text, "%.0f to ", frequency->lowest_mhz);
    buffer_print(text, "%.0f MHz", frequency->highest_mhz);
    if (frequency->top_mhz > frequency->highest_mhz)
        buffer_print(text, " of %.0f", frequency->top_mhz);
    if (frequency->governor)
        buffer_print(text, " (%s)", frequency->governor);
}

static void print_heading(const struct stat_result *result, FILE *out)
{
    AUTO_FREE struct buffer board = {0};

    fprintf(out, "\n%sCounts%s", colour_code(out, COLOUR_BOLD), *result->target ? " for " : "");
    text_print(out, result->target);
    if (result->runs > 1)
        fprintf(out, " (mean of %zu runs)", result->runs);
    fprintf(out, "%s\n", colour_code(out, COLOUR_PLAIN));
    buffer_print(&board, "on %s%s", result->model, *result->model ? ", " : "");
    stat_result_describe_cores(result, &board);
    vec_each (cluster, &result->clusters) {
        if (cluster->frequency.highest_mhz <= 0)
            continue;
        buffer_print(&board, ", ");
        if (result->clusters.count > 1)
            buffer_print(&board, "CPUs %s at ", cluster->cpus);
        append_frequency(&board, &cluster->frequency);
    }
    if (isfinite(result->celsius))
        buffer_print(&board, ", %.0f C", result->celsius);
    text_print_wrapped(out, buffer_text(&board), 0);
}

/* A brief result leaves out the note on a missing PMU, since "Not measured" reports that. */
static bool shows_note(const char *note, enum stat_detail detail)
{
    return detail != STAT_BRIEF || !text_starts_with(note, NO_PMU_NOTE);
}

static void print_notes(const struct stat_result *result, enum stat_detail detail, FILE *out)
{
    bool has_estimates =
        vec_any(event, &result->total.events, event->status == FIGURE_ESTIMATED) ||
        vec_any(metric, &result->total.metrics, metric->status == FIGURE_ESTIMATED);

    if (has_estimates || vec_any(note, &result->notes, shows_note(*note, detail)) ||
        result->throttling)
        fputc('\n', out);
    if (has_estimates)
        text_print_labelled(
            out, "Note: ", "A figure with (N%) is estimated from that share of the time.");
    vec_each (note, &result->notes) {
        if (shows_note(*note, detail))
            text_print_labelled(out, "Note: ", *note);
    }
    if (result->throttling) {
        AUTO_FREE char *text = string_format(
            "%s. Times and rates are worse than this board can do.", result->throttling);

        text_print_labelled(out, "Throttled: ", text);
    }
}

static void print_verdict(const struct verdict *verdict, FILE *out)
{
    fprintf(out, "\n%s", colour_code(out, COLOUR_BOLD));
    text_print_labelled(out, "Verdict: ", verdict->summary);
    fputs(colour_code(out, COLOUR_PLAIN), out);
    vec_each (evidence, &verdict->evidence)
        text_print_labelled(out, INDENT "- ", *evidence);
    if (verdict->advice)
        text_print_labelled(out, "What helps: ", verdict->advice);
    if (verdict->command)
        next_command_print_measurement(out, "Next: ", verdict->command);
}

static void print_result(const struct stat_result *result, enum stat_detail detail, FILE *out)
{
    print_heading(result, out);
    print_parts(result, detail, out);
    print_events(result, detail, out);
    print_metrics(result, out);
    if (detail == STAT_BRIEF)
        fprintf(out, INDENT "%s-v shows every count and metric.%s\n", colour_code(out, COLOUR_DIM),
                colour_code(out, COLOUR_PLAIN));
    print_times(result, out);
    print_missing(result, out);
    print_notes(result, detail, out);
    if (result->verdict.summary)
        print_verdict(&result->verdict, out);
}

static size_t count_lines(const struct stat_result *brief)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0, lines = 0;
    FILE *out = memory_check(open_memstream(&text, &size));

    print_result(brief, STAT_BRIEF, out);
    fclose(out);
    while (size)
        lines += text[--size] == '\n';
    return lines;
}

void stat_text_print(const struct stat_result *result, enum stat_detail detail, FILE *out)
{
    /* A result that is split by CPU or thread need not fit one screen. */
    bool is_split = result->parts.count && vec_last(&result->parts)->kind != PART_CLUSTER;
    struct stat_result brief;

    if (detail != STAT_BRIEF || is_split) {
        print_result(result, MAX(detail, STAT_CHOSEN), out);
        return;
    }
    for (size_t limit = stat_brief_select(&brief, result, SCREEN_LINES);
         limit && count_lines(&brief) > SCREEN_LINES;) {
        stat_brief_free(&brief);
        stat_brief_select(&brief, result, --limit);
    }
    print_result(&brief, STAT_BRIEF, out);
    stat_brief_free(&brief);
}

/* The widths are fixed, so that the lines of all intervals stay in line. */
static void print_interval_line(const struct figure *figure, bool is_metric, const char *label,
                                double time_s, FILE *out)
{
    AUTO_FREE struct buffer remarks = {0};

    append_remark(&remarks, figure->rating.word);
    append_doubt(&remarks, figure);
    text_print_line(out, "%12.3f  %-*s%16s  %-4s  %-*s%s", time_s, *label ? 22 : 0, label,
                    stat_text_figure(figure, is_metric).text, is_metric ? "" : figure->unit,
                    remarks.size ? 24 : 0, figure->name, buffer_text(&remarks));
}

void stat_text_print_interval(const struct stat_result *interval, enum stat_detail detail,
                              double time_s, FILE *out)
{
    AUTO_FREE figure_order order = {0};

    for (int is_metric = 0; is_metric < 2; is_metric++) {
        const figure_vec *totals = figures_set(&interval->total, is_metric);

        order_figures(totals, detail, &order);
        vec_each (total, &order) {
            size_t i = (size_t)(*total - totals->items);

            if (is_metric ? !figure_has_value(*total) : (*total)->status == FIGURE_UNSUPPORTED)
                continue;
            vec_each (part, &interval->parts) {
                const struct figure *figure = &figures_set(&part->figures, is_metric)->items[i];

                AUTO_FREE char *label = string_format("%s%s", part_prefix(part), part->name);
                if (figure_has_value(figure))
                    print_interval_line(figure, is_metric, label, time_s, out);
            }
            print_interval_line(*total, is_metric, interval->parts.count ? "total" : "", time_s,
                                out);
        }
    }
}
