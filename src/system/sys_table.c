#include "system/sys_table.h"

#include <inttypes.h>
#include <math.h>

/* A tickless kernel moves time between idle and iowait afterwards, so either can fall a little. */
#define STEP_BACK_LIMIT_S 10

/* A counter that falls from this close below 2^32 has wrapped, however slowly it was rising. */
#define NEAR_WRAP 1048576.0

static struct sys_row *row_create(struct sys_table *table)
{
    const struct sys_table_spec *spec = table->spec;
    struct sys_row *row = arena_alloc(&table->arena, sizeof(*row));

    row->read_ns = table->uptime_ns;
    row->cells = arena_alloc(&table->arena, spec->column_count * sizeof(*row->cells));
    for (size_t i = 0; i < spec->column_count; i++) {
        row->cells[i] = (struct sys_cell){
            .change = NAN, .figure = NAN, .total = NAN, .history.raw = PROCFS_MISSING};
        if (!sys_column_is_text(&spec->columns[i]))
            row->cells[i].raw = PROCFS_MISSING;
    }
    return row;
}

struct sys_row *sys_add_row(struct sys_table *table)
{
    table->next_column = 0;
    return *vec_push(&table->rows, row_create(table));
}

static struct sys_cell *next_cell(struct sys_table *table)
{
    return &(*vec_last(&table->rows))->cells[table->next_column++];
}

void sys_put_text(struct sys_table *table, const char *text)
{
    next_cell(table)->text = text && *text ? arena_string(&table->arena, text) : NULL;
}

void sys_put_format(struct sys_table *table, const char *format, ...)
{
    char text[256];

    FORMAT_ARGUMENTS(text, format);
    sys_put_text(table, text);
}

void sys_put_number(struct sys_table *table, uint64_t raw)
{
    next_cell(table)->raw = raw;
}

void sys_put_id(struct sys_table *table, uint64_t raw)
{
    if (raw == PROCFS_MISSING)
        sys_put_text(table, NULL);
    else
        sys_put_format(table, "%" PRId64, (int64_t)raw);
}

void sys_put_fields(struct sys_table *table, const char *text)
{
    struct sys_cell *cells = (*vec_last(&table->rows))->cells;

    for (size_t i = 0; i < table->spec->column_count; i++) {
        uint64_t raw = procfs_field(text, table->spec->columns[i].field);

        if (raw != PROCFS_MISSING)
            cells[i].raw = raw;
    }
}

static uint64_t hash_labels(const struct sys_table_spec *spec, const struct sys_row *row)
{
    uint64_t hash = 1;

    for (size_t i = 0; i < spec->column_count; i++) {
        if (spec->columns[i].kind != SYS_LABEL)
            continue;
        for (const char *next = row->cells[i].text; next && *next; next++)
            hash = hash_mix(hash + (uint8_t)*next);
        hash = hash_mix(hash + 256);
    }
    return hash;
}

/* Also drops repeated rows: a file that changes while it is read can list a row twice. */
static void index_rows(struct sys_table *table)
{
    size_t kept = 0;

    vec_each (row, &table->rows) {
        struct map_entry *entry = map_put(&table->by_labels, hash_labels(table->spec, *row));

        if (!entry->pointer)
            entry->pointer = table->rows.items[kept++] = *row;
    }
    table->rows.count = kept;
}

enum movement {
    MOVED_UP,
    MOVED_PAST_WRAP,
    MOVED_BACK,   /* by less than half, as a sum over CPUs does when one goes offline */
    MOVED_TO_ZERO /* it was reset, and may have risen a little since */
};

/*
 * Counters wrap at 2^32 on a 32-bit kernel, and some do on every kernel. But a reset from 3 GiB
 * also looks like a wrap. So believe in a wrap only if the counter rose fast enough to have reached
 * 2^32, judging by its last interval or by how far past zero it is now.
 */
static bool can_have_wrapped(const struct sys_column *column, const struct sys_cell *old,
                             uint64_t now)
{
    double pace = fmax(4 * (double)now, 2 * old->history.change / column->scale);

    return old->history.raw <= UINT32_MAX && (uint32_t)(now - old->history.raw) <= INT32_MAX &&
           (double)(UINT32_MAX - old->history.raw) <= fmax(pace, NEAR_WRAP);
}

static bool is_step_back(const struct sys_column *column, uint64_t before, uint64_t now)
{
    return column->kind == SYS_SHARE && (double)(before - now) * column->scale < STEP_BACK_LIMIT_S;
}

static enum movement movement_of(const struct sys_column *column, const struct sys_cell *old,
                                 uint64_t now)
{
    if (old->history.raw == PROCFS_MISSING || now - old->history.raw <= INT64_MAX)
        return MOVED_UP;
    if (can_have_wrapped(column, old, now))
        return MOVED_PAST_WRAP;
    return now > old->history.raw / 2 || is_step_back(column, old->history.raw, now)
               ? MOVED_BACK
               : MOVED_TO_ZERO;
}

/* A driver resets all its counters at once. So if one was clearly reset, all in the row were. */
static bool was_reset(const struct sys_table_spec *spec, const struct sys_row *old,
                      const struct sys_row *row)
{
    for (size_t i = 0; i < spec->column_count; i++) {
        if (spec->columns[i].total_key && row->cells[i].raw != PROCFS_MISSING &&
            movement_of(&spec->columns[i], &old->cells[i], row->cells[i].raw) == MOVED_TO_ZERO)
            return true;
    }
    return false;
}

/* Sets the change, and keeps the total from falling. After a reset, the change stays unknown. */
static void follow_counter(const struct sys_column *column, const struct sys_cell *old,
                           bool is_reset, struct sys_cell *cell)
{
    enum movement movement = movement_of(column, old, cell->raw);
    uint64_t before = old->history.raw;

    if (is_reset && cell->raw < before && !is_step_back(column, before, cell->raw))
        return;
    cell->history.carried = old->history.carried;
    if (movement == MOVED_UP) {
        cell->change = (double)(cell->raw - before) * column->scale;
    } else if (movement == MOVED_PAST_WRAP) {
        cell->change = (uint32_t)(cell->raw - before) * column->scale;
        cell->history.carried += (UINT32_MAX + 1.0) * column->scale;
    } else if (is_step_back(column, before, cell->raw)) {
        cell->change = 0;
    } else {
        cell->history.carried += (double)(before - cell->raw) * column->scale;
    }
    if (old->raw == PROCFS_MISSING)
        cell->change = NAN;
    cell->history.change = cell->change;
    cell->total = fmax(cell->total + cell->history.carried, old->history.total);
}

/* NULL if the row is new. */
static const struct sys_row *find_earlier(const struct sys_table *before, const struct sys_row *row)
{
    const struct sys_row *old = map_get(&before->by_labels, hash_labels(before->spec, row));

    return old && old->generation == row->generation ? old : NULL;
}

static void measure_row(const struct sys_table_spec *spec, const struct sys_table *before,
                        struct sys_row *row)
{
    const struct sys_row *old = find_earlier(before, row);
    bool started_at_zero = row->born_ns + PROCFS_TICK_NS >= before->uptime_ns;
    bool is_reset = old && was_reset(spec, old, row);

    row->since_ns = old ? old->read_ns : before->uptime_ns ? before->uptime_ns : row->born_ns;
    for (size_t i = 0; i < spec->column_count; i++) {
        const struct sys_column *column = &spec->columns[i];
        struct sys_cell *cell = &row->cells[i];

        if (column->kind == SYS_GAUGE && cell->raw != PROCFS_MISSING)
            cell->figure = (double)(int64_t)cell->raw * column->scale;
        if (!column->total_key)
            continue;
        if (cell->raw == PROCFS_MISSING) {
            cell->history = old ? old->cells[i].history : cell->history;
            continue;
        }
        cell->total = (double)cell->raw * column->scale;
        if (old)
            follow_counter(column, &old->cells[i], is_reset, cell);
        else if (started_at_zero)
            cell->change = cell->total;
        cell->history.raw = cell->raw;
        cell->history.total = cell->total;
    }
}

static void add_known(double *sum, double value)
{
    if (!isnan(value))
        *sum = isnan(*sum) ? value : *sum + value;
}

/* Adds `row` into the cells of `sum` for which the kernel gave no number. */
static void add_row(const struct sys_table_spec *spec, const struct sys_row *row,
                    const struct sys_row *sum)
{
    for (size_t i = 0; i < spec->column_count; i++) {
        struct sys_cell *cell = &sum->cells[i];

        if (sys_column_is_text(&spec->columns[i]) || cell->raw != PROCFS_MISSING)
            continue;
        add_known(&cell->change, row->cells[i].change);
        add_known(&cell->total, row->cells[i].total);
        cell->figure = fmax(cell->figure, row->cells[i].figure);
    }
}

/* A total that we add up must not fall when a thread exits or a CPU goes offline. */
static void continue_sums(const struct sys_table_spec *spec, const struct sys_row *old,
                          struct sys_row *row)
{
    for (size_t i = 0; old && i < spec->column_count; i++) {
        struct sys_cell *cell = &row->cells[i];

        if (spec->columns[i].total_key && cell->raw == PROCFS_MISSING && !isnan(cell->total) &&
            !isnan(old->cells[i].total))
            cell->total = old->cells[i].total + fmax(cell->change, 0);
    }
}

static void derive_figures(const struct sys_table_spec *spec, struct sys_row *row)
{
    double seconds = ((double)row->read_ns - (double)row->since_ns) / NS_PER_S;
    struct sys_cell *cells = row->cells;
    double all_shares = 0;

    for (size_t i = 0; i < spec->column_count; i++)
        all_shares += spec->columns[i].kind == SYS_SHARE ? cells[i].change : 0;
    for (size_t i = 0; i < spec->column_count; i++) {
        enum sys_column_kind kind = spec->columns[i].kind;

        if (!spec->columns[i].total_key)
            continue;

        double divisor = kind == SYS_RATE    ? seconds
                         : kind == SYS_SHARE ? all_shares
                                             : cells[i - 1].change;

        cells[i].figure = divisor > 0 ? cells[i].change / divisor : NAN;
    }
}

void sys_table_update(struct sys_table *table, struct procfs *files, uint64_t uptime_ns)
{
    const struct sys_table_spec *spec = table->spec;
    AUTO_FREE_WITH(sys_table_free) struct sys_table before = *table;

    *table =
        (struct sys_table){.spec = spec, .processes = before.processes, .uptime_ns = uptime_ns};
    spec->read(table, files);
    index_rows(table);
    table->sum = row_create(table);
    table->sum->since_ns = before.uptime_ns;
    if (spec->shows_sum)
        table->sum->cells[0].text = "all";
    vec_each (row, &table->rows) {
        measure_row(spec, &before, *row);
        if (!(*row)->is_outside_sum)
            add_row(spec, *row, (*row)->parent ? (*row)->parent : table->sum);
    }
    vec_each (row, &table->rows) {
        continue_sums(spec, find_earlier(&before, *row), *row);
        derive_figures(spec, *row);
    }
    continue_sums(spec, before.sum, table->sum);
    derive_figures(spec, table->sum);
}

void sys_table_free(struct sys_table *table)
{
    vec_free(&table->rows);
    map_free(&table->by_labels);
    arena_free(&table->arena);
    table->sum = NULL;
}

int sys_table_find_column(const struct sys_table_spec *spec, const char *key)
{
    const struct sys_column *column =
        items_find(each, spec->columns, spec->column_count, strcmp(each->key, key) == 0);

    return column ? (int)(column - spec->columns) : -1;
}

bool sys_row_is_idle(const struct sys_table *table, const struct sys_row *row)
{
    return !items_find(cell, row->cells, table->spec->column_count, cell->change > 0);
}

struct sort_item {
    struct sys_row *row;
    const struct sys_column *column;
    const struct sys_cell *family_cell; /* the parent's, or its own */
    const struct sys_cell *cell;
    size_t family_place;
    size_t place;
};

static int compare_cells(const struct sys_column *column, const struct sys_cell *left,
                         const struct sys_cell *right)
{
    if (sys_column_is_text(column))
        return strverscmp(left->text ?: "", right->text ?: "");
    return COMPARE(fmax(right->figure, -INFINITY), fmax(left->figure, -INFINITY));
}

static int compare_items(const void *left_item, const void *right_item)
{
    const struct sort_item *left = left_item, *right = right_item;
    int order = 0;

    if (left->family_place != right->family_place)
        order = compare_cells(left->column, left->family_cell, right->family_cell);
    else if (left->row->parent && right->row->parent)
        order = compare_cells(left->column, left->cell, right->cell);
    return order ? order : COMPARE(left->place, right->place);
}

void sys_table_sort(struct sys_table *table, size_t column)
{
    AUTO_FREE VEC(struct sort_item) items = {0};
    size_t family_place = 0;

    vec_each (row, &table->rows) {
        const struct sys_row *head = (*row)->parent ? (*row)->parent : *row;

        if (head == *row)
            family_place = items.count;
        vec_push(&items,
                 (struct sort_item){*row, &table->spec->columns[column], &head->cells[column],
                                    &(*row)->cells[column], family_place, items.count});
    }
    vec_sort(&items, compare_items);
    for (size_t i = 0; i < items.count; i++)
        table->rows.items[i] = items.items[i].row;
}
