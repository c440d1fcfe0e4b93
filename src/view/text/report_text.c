#include "view/text/report_text.h"

#include <inttypes.h>

#include "base/io/table.h"
#include "view/capture_quality.h"

enum {
    LONGEST_RULE = 50,    /* under the last heading, whose column one long name makes very wide */
    MARGIN_PER_LINE = 200 /* each so many columns of margin count as one more line printed */
};

void report_print_preamble(const struct replay *replay, FILE *out)
{
    const struct capture_totals *totals = replay_totals(replay);

    fprintf(out, "# Total Lost Samples: %" PRIu64 "\n", totals->lost);
    quality_print_lost(out, "# ", totals->samples, totals->lost);
    quality_print_stacks(out, "# ", &replay->quality, &replay->capture.modules);
}

static void print_event(const struct report *report, const struct series *series, FILE *out)
{
    if (series->is_sampled || series->is_wait_time)
        fprintf(out, "# Samples: %" PRIu64 " of event '%s'\n# Event count (approx.): %" PRIu64,
                series->samples, series->name, series->weight);
    else
        fprintf(out, "# Total of '%s', in %s: %" PRIu64, series->name, series->unit->name,
                series->weight);
    if (*series->unit->symbol)
        fprintf(out, " (%s)", series->unit->format(series->weight).text);
    fputc('\n', out);
    if (series->filtered_weight)
        fprintf(
            out, "# The filters took %s of it; shares are of %s.\n",
            format_share(share_of(series->weight, series->weight + series->filtered_weight)).text,
            report->options.is_relative ? "that part" : "the whole");
}

void report_print_events(const struct report *report, FILE *out)
{
    fputs("#\n", out);
    vec_each (series, &report->profile->series) {
        if (report->options.is_side_by_side || series == report_series(report))
            print_event(report, series, out);
    }
    if (report->options.is_side_by_side) {
        fprintf(out, "#\n# Rows are sorted by %s.\n", report->columns.items[0].title);
        if (vec_any(series, &report->profile->series, series->has_stacks))
            fputs("# Call graphs are for one event at a time: add -e EVENT, or -g for each in "
                  "turn.\n",
                  out);
    }
    fputs("#\n", out);
}

struct graph_printer {
    const struct report *report;
    struct call_graph graph;
    struct buffer line; /* starts with the margin */
    FILE *out;
};

/* Prints the line, and cuts it back to the margin. */
static void end_line(struct graph_printer *printer, size_t margin)
{
    buffer_put(&printer->line, "\n", 1);
    fwrite(printer->line.bytes, 1, printer->line.size, printer->out);
    printer->line.size = margin;
    printer->graph.lines_printed += 1 + margin / MARGIN_PER_LINE;
}

static size_t count_shown(struct graph_printer *printer, struct branch *branch)
{
    const struct report *report = printer->report;

    return report_count_branches(report, &printer->graph, branch,
                                 report->options.least_graph_share);
}

static bool has_one_way_on(struct graph_printer *printer, struct branch *branch)
{
    return count_shown(printer, branch) == 1 && branch->children[0].weight == branch->weight;
}

static bool is_cut_off(struct graph_printer *printer, struct branch *branch)
{
    return count_shown(printer, branch) && call_graph_cuts(&printer->graph, branch);
}

/* Prints the frames that all of a branch's samples go through, then the forks after them. */
// NOLINTNEXTLINE(misc-no-recursion): once for each fork, and stacks have a depth limit
static void print_below(struct graph_printer *printer, struct branch *branch)
{
    struct buffer *line = &printer->line;
    size_t margin = line->size;

    while (has_one_way_on(printer, branch) && !is_cut_off(printer, branch)) {
        branch = &branch->children[0];
        report_append_frame(printer->report, branch->frame, line);
        end_line(printer, margin);
    }
    if (is_cut_off(printer, branch)) {
        buffer_put_text(line, "...");
        end_line(printer, margin);
        return;
    }
    for (size_t i = 0, shown = count_shown(printer, branch); i < shown; i++) {
        struct branch *child = &branch->children[i];
        bool is_last = i + 1 == shown;

        buffer_put_text(line, "|");
        end_line(printer, margin);
        buffer_put_text(line, is_last ? " --" : "|--");
        buffer_put_text(line,
                        format_share(report_branch_share(printer->report, branch, child)).text);
        buffer_put_text(line, "--");
        report_append_frame(printer->report, child->frame, line);
        end_line(printer, margin);
        buffer_put_text(line, is_last ? "           " : "|          ");
        print_below(printer, child);
        line->size = margin;
    }
}

static void print_graph(struct graph_printer *printer, const struct entry *entry)
{
    const struct report *report = printer->report;
    struct buffer *line = &printer->line;

    if (report_share(report, report->options.histogram.series, entry->total.weight) <
        report->options.least_graph_share)
        return;

    struct branch *branch = report_trunk(report, &printer->graph, entry);

    line->size = 0;
    buffer_print(line, "%12s", "");

    size_t margin = line->size;
    bool is_shown = count_shown(printer, branch);

    if (has_one_way_on(printer, branch)) {
        branch = &branch->children[0];
        buffer_print(line, "|\n%12s---", "");
        report_append_frame(report, branch->frame, line);
        end_line(printer, margin);
        buffer_put_text(line, "   ");
    }
    print_below(printer, branch);
    if (is_shown)
        fputc('\n', printer->out);
    call_graph_clear(&printer->graph);
}

static void fill_table(const struct report *report, struct table *table)
{
    AUTO_FREE struct buffer text = {0};

    vec_each (column, &report->columns) {
        table_column(table, column->title, column->kind == COLUMN_KEY ? TABLE_LEFT : TABLE_RIGHT);
        if (column->kind <= COLUMN_SELF && vec_last(&table->columns)->width < strlen("Overhead"))
            vec_last(&table->columns)->width = strlen("Overhead");
    }
    vec_reserve(&table->cells, report->histogram.ranked.count * report->columns.count);
    vec_each (entry, &report->histogram.ranked) {
        vec_each (column, &report->columns) {
            enum colour colour = report_cell(report, *entry, column, &text);

            table_text(table, buffer_text(&text));
            table_colour(table, colour);
        }
    }
}

static void print_heading(struct table *table, FILE *out)
{
    table->indent = "# ";
    table_print_heading(table, out);
    fputc('#', out);
    vec_each (column, &table->columns) {
        bool is_cut = column == vec_last(&table->columns) && column->width > LONGEST_RULE;

        fputs(column == table->columns.items ? " " : "  ", out);
        for (size_t i = 0; i < (is_cut ? LONGEST_RULE : column->width); i++)
            fputc('.', out);
    }
    fputs("\n#\n", out);
}

/* As in perf, the separator becomes a dot inside a field, so that fields can always be split. */
static void print_field(const char *text, const char *separator, bool is_last, FILE *out)
{
    text += strspn(text, " ");
    for (const char *found; (found = strstr(text, separator)); text = found + strlen(separator))
        fprintf(out, "%.*s.", (int)(found - text), text);
    fprintf(out, "%s%s", text, is_last ? "\n" : separator);
}

static void print_fields(const struct table *table, size_t row, const char *separator, FILE *out)
{
    size_t count = table->columns.count;

    for (size_t i = 0; i < count; i++)
        print_field(table->cells.items[row * count + i].text, separator, i + 1 == count, out);
}

void report_print_table(const struct report *report, const struct report_layout *layout, FILE *out)
{
    struct graph_printer printer = {report, {.histogram = &report->histogram}, {0}, out};
    AUTO_FREE_WITH(table_free) struct table table = {0};

    fill_table(report, &table);
    if (!layout->is_quiet && layout->separator) {
        fputs("# ", out);
        vec_each (column, &table.columns)
            print_field(column->title, layout->separator, column == vec_last(&table.columns), out);
    } else if (!layout->is_quiet) {
        print_heading(&table, out);
    }
    table.indent = "  ";
    for (size_t row = 0; row < report->histogram.ranked.count; row++) {
        if (layout->separator)
            print_fields(&table, row, layout->separator, out);
        else
            table_print_row(&table, row, out);
        if (report->options.graph_order != GRAPH_NONE)
            print_graph(&printer, report->histogram.ranked.items[row]);
    }
    if (printer.graph.was_cut && !layout->is_quiet)
        fputs("# The call graphs grew too long, so the later ones stop at '...'. --no-children\n"
              "# prints each stack once, and --percent-limit N leaves out small branches.\n",
              out);
    call_graph_free(&printer.graph);
    buffer_free(&printer.line);
}
