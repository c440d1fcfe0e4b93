#include "view/text/snapshot_text.h"

#include <math.h>
#include <sys/param.h>
#include <time.h>

#include "base/cpu_list.h"
#include "base/io/table.h"
#include "base/number.h"

enum {
    LINE_COLUMN_WIDTH = 5
};

/* In five characters at most: 999B, 1.2K, 1023M. */
static void add_bytes(struct table *table, double bytes)
{
    const char *unit = "BKMGTPE";

    for (; bytes >= 1023.5 && unit[1]; unit++)
        bytes /= KIB;
    table_cell(table, "%.*f%c", *unit != 'B' && bytes < 99.95, bytes, *unit);
}

static void add_figure(struct table *table, enum sys_unit unit, double figure)
{
    if (isnan(figure))
        table_text(table, "-");
    else if (unit == SYS_BYTES)
        add_bytes(table, figure);
    else if (unit == SYS_FRACTION)
        table_cell(table, "%.1f", figure * 100);
    else if (unit == SYS_SECONDS)
        table_cell(table, "%.2f", figure * 1e3);
    else if (unit == SYS_HERTZ)
        table_cell(table, "%.0f", figure / 1e6);
    else if (unit == SYS_CELSIUS)
        table_cell(table, "%.1f", figure);
    else
        table_cell(table, "%.*f", unit == SYS_DECIMAL && figure && figure < 100 ? 2 : 0, figure);
}

static void add_total(struct table *table, const struct sys_column *column,
                      const struct sys_cell *cell)
{
    if (!column->total_key)
        table_text(table, "");
    else if (column->unit == SYS_BYTES || !(cell->total < 0x1p64))
        add_figure(table, column->unit, cell->total);
    else
        table_text(table, format_count((uint64_t)cell->total).text);
}

static void add_columns(struct table *table, const struct sys_table_spec *spec)
{
    for (size_t i = 0; i < spec->column_count; i++) {
        const struct sys_column *column = &spec->columns[i];
        bool is_word = sys_column_is_text(column) && column->unit != SYS_ID;

        if (column->title)
            table_column(table, column->title, is_word ? TABLE_LEFT : TABLE_RIGHT);
    }
}

static void add_cells(struct table *table, const struct sys_table_spec *spec,
                      const struct sys_row *row)
{
    for (size_t i = 0; i < spec->column_count; i++) {
        const struct sys_column *column = &spec->columns[i];
        const struct sys_cell *cell = &row->cells[i];

        if (!column->title)
            continue;
        if (row->parent && (i == 0 || column->kind == SYS_GAUGE))
            table_text(table, ""); /* the parent's line has them */
        else if (row->parent && i == spec->column_count - 1)
            table_cell(table, "`- %s", cell->text ?: "");
        else if (sys_column_is_text(column))
            table_text(table, cell->text ?: "");
        else
            add_figure(table, column->unit, cell->figure);
    }
}

/* The only thread of a process is not shown: its row would repeat that of the process. */
static bool is_only_child(const struct sys_table *stats, size_t index)
{
    struct sys_row *const *row = &stats->rows.items[index];

    return row[0]->parent && !row[-1]->parent &&
           (index + 1 == stats->rows.count || !row[1]->parent);
}

/* Whether a row and all its children are idle. A thread is read later than its process. */
static bool is_family_idle(const struct sys_table *stats, size_t index)
{
    struct sys_row *const *rows = stats->rows.items;

    for (size_t i = index; i < stats->rows.count; i++) {
        if (i > index && rows[i]->parent != rows[index])
            break;
        if (!sys_row_is_idle(stats, rows[i]))
            return false;
    }
    return true;
}

static void fill_rows(struct table *table, const struct sys_table *stats, bool hides_idle)
{
    const struct sys_table_spec *spec = stats->spec;
    size_t last = spec->column_count - 1;

    add_columns(table, spec);
    if (spec->shows_totals)
        table_column(table, "since boot", TABLE_RIGHT);
    if (spec->shows_sum)
        add_cells(table, spec, stats->sum);
    for (size_t i = 0; i < stats->rows.count; i++) {
        const struct sys_row *row = stats->rows.items[i];

        if (is_only_child(stats, i) || (hides_idle && is_family_idle(stats, i)))
            continue;
        add_cells(table, spec, row);
        if (spec->shows_totals)
            add_total(table, &spec->columns[last], &row->cells[last]);
    }
}

static void fill_lone_row(struct table *table, const struct sys_table *stats)
{
    const struct sys_table_spec *spec = stats->spec;
    const struct sys_row *row = stats->rows.items[0];

    add_columns(table, spec);
    table_column(table, "", TABLE_LEFT);
    add_cells(table, spec, row);
    table_end_row(table);
    if (!spec->shows_totals)
        return;
    for (size_t i = 0; i < spec->column_count; i++)
        add_total(table, &spec->columns[i], &row->cells[i]);
    table_text(table, "in all since boot");
}

/* The columns of a table that has `spreads_cpus`. */
enum {
    SPREAD_NAME,
    SPREAD_CPU,
    SPREAD_FIGURE,
    SPREAD_INFO
};

static int cpu_of(const struct sys_row *row)
{
    const char *cpu = row->cells[SPREAD_CPU].text;

    return cpu ? (int)procfs_number(cpu) : -1;
}

/* Makes one line of `rows`, which have the same name and are in order of CPU. */
static void add_spread_row(struct table *table, const struct sys_table_spec *spec,
                           struct sys_row **rows, size_t count, const struct cpu_list *cpus,
                           bool hides_idle)
{
    double sum = NAN;
    size_t next = 0;

    for (size_t i = 0; i < count; i++) {
        double figure = rows[i]->cells[SPREAD_FIGURE].figure;

        if (!isnan(figure))
            sum = fmax(sum, 0) + figure;
    }
    if (hides_idle && !(sum > 0))
        return;
    table_text(table, rows[0]->cells[SPREAD_NAME].text ?: "");
    add_figure(table, SYS_DECIMAL, sum);
    cpu_list_each (cpu, cpus) {
        bool has_row = next < count && cpu_of(rows[next]) == cpu;

        add_figure(table, SYS_DECIMAL, has_row ? rows[next++]->cells[SPREAD_FIGURE].figure : NAN);
    }
    if (spec->column_count > SPREAD_INFO && rows[0]->cells[SPREAD_INFO].text)
        table_text(table, rows[0]->cells[SPREAD_INFO].text);
    table_end_row(table);
}

static void fill_spread(struct table *table, const struct sys_table *stats, bool hides_idle)
{
    const struct sys_table_spec *spec = stats->spec;
    struct sys_row **rows = stats->rows.items;
    struct cpu_list cpus = {0};

    vec_each (row, &stats->rows)
        cpu_list_add(&cpus, cpu_of(*row));
    table_column(table, spec->columns[SPREAD_NAME].title, TABLE_LEFT);
    table_column(table, spec->columns[SPREAD_FIGURE].title, TABLE_RIGHT);
    cpu_list_each (cpu, &cpus)
        table_column(table, arena_format(&table->arena, "cpu%d", cpu), TABLE_RIGHT);
    if (spec->column_count > SPREAD_INFO)
        table_column(table, spec->columns[SPREAD_INFO].title, TABLE_LEFT);
    for (size_t start = 0, end = 1; start < stats->rows.count; start = end++) {
        while (end < stats->rows.count && cpu_of(rows[end - 1]) >= 0 &&
               cpu_of(rows[end]) > cpu_of(rows[end - 1]))
            end++;
        add_spread_row(table, spec, rows + start, end - start, &cpus, hides_idle);
    }
}

static void print_table(const struct sys_table *stats, bool shows_idle, FILE *out)
{
    const struct sys_table_spec *spec = stats->spec;
    AUTO_FREE_WITH(table_free) struct table table = {.indent = "  "};
    bool hides_idle = spec->hides_idle && !shows_idle;

    if (!stats->rows.count) {
        fprintf(out, "%s: none, or none that this kernel shows\n", spec->heading);
        return;
    }
    if (spec->spreads_cpus)
        fill_spread(&table, stats, hides_idle);
    else if (!sys_column_is_text(&spec->columns[0]))
        fill_lone_row(&table, stats);
    else
        fill_rows(&table, stats, hides_idle);
    if (table_row_count(&table)) {
        fprintf(out, "%s\n", spec->heading);
        table_print(&table, out);
    } else {
        fprintf(out, "%s: all idle (--all lists them)\n", spec->heading);
    }
}

static struct number_text format_time(const struct snapshot *snapshot)
{
    struct number_text result = {"--:--:--"};
    struct tm local;

    if (!isnan(snapshot->time_s) && localtime_r(&(time_t){(time_t)snapshot->time_s}, &local))
        strftime(result.text, sizeof(result.text), "%H:%M:%S", &local);
    return result;
}

void snapshot_print_tables(const struct snapshot *snapshot, bool shows_idle, FILE *out)
{
    fprintf(out, "%s%s  %s %s%s\n", colour_code(out, COLOUR_DIM), format_time(snapshot).text,
            snapshot->interval_ns == snapshot->uptime_ns ? "averages since boot, over" : "the last",
            format_duration(snapshot->interval_ns).text, colour_code(out, COLOUR_PLAIN));
    for (size_t i = 0; i < snapshot->table_count; i++) {
        print_table(&snapshot->tables[i], shows_idle, out);
        fputc('\n', out);
    }
}

void snapshot_print_line(const struct snapshot *overview, bool with_heading, FILE *out)
{
    struct snapshot_summary summary;
    AUTO_FREE_WITH(table_free) struct table table = {0};

    snapshot_summarise(overview, &summary);
    table_column(&table, "time", TABLE_LEFT);
    add_columns(&table, &summary.spec);
    vec_each (column, &table.columns)
        column->width = MAX(column->width, LINE_COLUMN_WIDTH);
    table_text(&table, format_time(overview).text);
    add_cells(&table, &summary.spec, &summary.row);
    if (with_heading)
        table_print_heading(&table, out);
    table_print_row(&table, 0, out);
}
