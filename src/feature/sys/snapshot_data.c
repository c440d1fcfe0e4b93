#include "feature/sys/snapshot_data.h"

#include <math.h>

#include "base/intern.h"
#include "base/text.h"
#include "view/text/prometheus.h"

enum {
    LABEL_LIMIT = 12
};

static const char *table_name(const struct sys_table_spec *spec, bool is_child)
{
    return is_child ? spec->child_name : spec->name;
}

/* The tables that JSON and CSV show: for the whole overview, its summary. Returns how many. */
static size_t shown_tables(const struct snapshot *snapshot, struct snapshot_summary *summary,
                           const struct sys_table **tables)
{
    *tables = snapshot->tables;
    if (!snapshot_has_summary(snapshot))
        return snapshot->table_count;
    snapshot_summarise(snapshot, summary);
    *tables = &summary->table;
    return 1;
}

static void open_json_row(struct json *json, const struct sys_table_spec *spec,
                          const struct sys_row *row)
{
    json_object(json, NULL);
    for (size_t i = 0; i < spec->column_count; i++) {
        const struct sys_column *column = &spec->columns[i];
        const struct sys_cell *cell = &row->cells[i];

        if (!sys_column_is_text(column))
            json_double(json, column->key, cell->figure);
        else if (column->unit == SYS_ID && cell->text)
            json_i64(json, column->key, (int64_t)procfs_number(cell->text));
        else
            json_string(json, column->key, cell->text);
        if (column->total_key)
            json_double(json, column->total_key, cell->total);
    }
}

static void print_json_table(struct json *json, const struct sys_table *table)
{
    const struct sys_table_spec *spec = table->spec;
    struct sys_row *const *rows = table->rows.items;

    json_array(json, spec->name);
    if (spec->shows_sum) {
        open_json_row(json, spec, table->sum);
        json_end(json);
    }
    for (size_t i = 0; i < table->rows.count;) {
        open_json_row(json, spec, rows[i++]);
        if (spec->child_name) {
            json_array(json, spec->child_name);
            for (; i < table->rows.count && rows[i]->parent; i++) {
                open_json_row(json, spec, rows[i]);
                json_end(json);
            }
            json_end(json);
        }
        json_end(json);
    }
    json_end(json);
}

void snapshot_print_json(const struct snapshot *snapshot, struct json *json)
{
    struct snapshot_summary summary;
    const struct sys_table *tables;
    size_t count = shown_tables(snapshot, &summary, &tables);

    json_object(json, NULL);
    json_double(json, "time_s", snapshot->time_s);
    json_double(json, "uptime_s", (double)snapshot->uptime_ns / NS_PER_S);
    json_double(json, "interval_s", (double)snapshot->interval_ns / NS_PER_S);
    for (size_t i = 0; i < count; i++)
        print_json_table(json, &tables[i]);
    json_end(json);
}

static void print_csv_number(double number, FILE *out)
{
    if (!isnan(number))
        fprintf(out, "%.15g", number);
}

static void print_csv_row(const struct snapshot *snapshot, const struct intern *keys,
                          const struct sys_table_spec *spec, const struct sys_row *row, FILE *out)
{
    print_csv_number(snapshot->time_s, out);
    fprintf(out, ",%.6f,%s", (double)snapshot->interval_ns / NS_PER_S,
            table_name(spec, row->parent));
    vec_each (key, &keys->values) {
        fputc(',', out);
        for (size_t i = 0; i < spec->column_count; i++) {
            const struct sys_column *column = &spec->columns[i];

            if (column->total_key && strcmp(column->total_key, key->bytes) == 0)
                print_csv_number(row->cells[i].total, out);
            if (strcmp(column->key, key->bytes) != 0)
                continue;
            if (!sys_column_is_text(column))
                print_csv_number(row->cells[i].figure, out);
            else if (row->cells[i].text)
                text_print_csv(out, row->cells[i].text, ",");
        }
    }
    fputc('\n', out);
}

void snapshot_print_csv(const struct snapshot *snapshot, bool with_heading, FILE *out)
{
    struct snapshot_summary summary;
    const struct sys_table *tables;
    size_t count = shown_tables(snapshot, &summary, &tables);
    AUTO_FREE_WITH(intern_free) struct intern keys = {0};

    for (const struct sys_table *table = tables; table < tables + count; table++) {
        for (size_t i = 0; i < table->spec->column_count; i++) {
            intern_string(&keys, table->spec->columns[i].key);
            if (table->spec->columns[i].total_key)
                intern_string(&keys, table->spec->columns[i].total_key);
        }
    }
    if (with_heading) {
        fputs("time_s,interval_s,table", out);
        vec_each (key, &keys.values)
            fprintf(out, ",%s", (const char *)key->bytes);
        fputc('\n', out);
    }
    for (const struct sys_table *table = tables; table < tables + count; table++) {
        if (table->spec->shows_sum)
            print_csv_row(snapshot, &keys, table->spec, table->sum, out);
        vec_each (row, &table->rows)
            print_csv_row(snapshot, &keys, table->spec, *row, out);
    }
}

/* `index` is a column of numbers, or -1 for the _info metric, whose labels hold the text. */
static void print_family(const struct sys_table *table, bool of_children, int index, FILE *out)
{
    const struct sys_table_spec *spec = table->spec;
    const struct sys_column *column = index < 0 ? NULL : &spec->columns[index];
    bool is_counter = column && column->total_key;
    const char *key = !column ? "info" : is_counter ? column->total_key : column->key;
    AUTO_FREE char *name = string_format("perch_%s_%s", table_name(spec, of_children), key);
    AUTO_FREE char *help = string_format("%s: %s", spec->heading, key);
    bool is_announced = false;

    vec_each (row, &table->rows) {
        const struct sys_cell *cells = (*row)->cells;
        double value = !column ? 1 : is_counter ? cells[index].total : cells[index].figure;
        struct prometheus_label labels[LABEL_LIMIT];
        size_t count = 0;

        if (((*row)->parent != NULL) != of_children || isnan(value))
            continue;
        /* Between runs of perch, a sum over threads can fall, which a counter must not. */
        if (is_counter && cells[index].raw == PROCFS_MISSING && !table->sum->since_ns)
            continue;
        for (size_t i = 0; i < spec->column_count && count < LABEL_LIMIT; i++) {
            enum sys_column_kind kind = spec->columns[i].kind;

            if (kind == SYS_LABEL || (kind == SYS_INFO && !column))
                labels[count++] = (struct prometheus_label){spec->columns[i].key, cells[i].text};
        }
        if (!is_announced)
            prometheus_family(out, name, is_counter ? PROMETHEUS_COUNTER : PROMETHEUS_GAUGE, help);
        is_announced = true;
        prometheus_sample(out, name, labels, count, value);
    }
}

static void print_families(const struct sys_table *table, bool of_children, FILE *out)
{
    bool has_number = false, has_info = false;

    for (size_t i = 0; i < table->spec->column_count; i++) {
        has_info |= table->spec->columns[i].kind == SYS_INFO;
        if (!sys_column_is_text(&table->spec->columns[i])) {
            has_number = true;
            print_family(table, of_children, (int)i, out);
        }
    }
    if (has_info || !has_number)
        print_family(table, of_children, -1, out);
}

void snapshot_print_prometheus(const struct snapshot *snapshot, FILE *out)
{
    for (size_t i = 0; i < snapshot->table_count; i++) {
        print_families(&snapshot->tables[i], false, out);
        if (snapshot->tables[i].spec->child_name)
            print_families(&snapshot->tables[i], true, out);
    }
}
