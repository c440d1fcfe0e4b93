#include "view/text/wait_summary.h"

#include "base/io/table.h"
#include "base/number.h"
#include "base/text.h"
#include "profile/timing/caller.h"
#include "profile/timing/off_cpu.h"

enum {
    ROWS_SHOWN = 15,
    DORMANT_ROWS_SHOWN = 3, /* a whole board has dozens of threads that never run */
};

/* Equal names are one pointer. */
struct wait_key {
    const char *comm;
    const char *caller;
    const char *reason;
    const char *waker; /* its label, or NULL */
};

struct wait_row {
    struct wait_key key;
    uint64_t count;
    uint64_t time;
};

static bool is_reason(const char *name)
{
    static const char *const reasons[] = {LABEL_BLOCKED, LABEL_UNINTERRUPTIBLE, LABEL_RUNNABLE,
                                          LABEL_PREEMPTED, LABEL_OFF_CPU};

    return text_is_one_of(name, reasons, COUNT_OF(reasons));
}

static struct wait_key key_of(struct profile *profile, const struct profile_row *row,
                              frame_vec *frames)
{
    struct stack_table *stacks = profile->stacks;
    struct wait_key key = {.comm = profile->tasks.items[row->key.task].comm, .reason = "[running]"};
    size_t labels = 0;

    stack_table_expand(stacks, row->key.stack, frames);
    if (text_starts_with(caller_name(stacks, frames, labels), LABEL_WAKER_START))
        key.waker = caller_name(stacks, frames, labels++);
    if (is_reason(caller_name(stacks, frames, labels)))
        key.reason = caller_name(stacks, frames, labels++);

    size_t caller = caller_in_program(stacks, frames);

    if (caller == frames->count)
        caller = caller_in_kernel(stacks, frames);
    key.caller = caller_label(stacks, frames, caller < frames->count ? caller : labels);
    return key;
}

static int compare_rows(const void *left_row, const void *right_row)
{
    const struct wait_row *left = left_row, *right = right_row;

    return COMPARE(right->time, left->time) ?: strcmp(left->key.caller, right->key.caller);
}

/* Adds the label without its first `start` bytes and its closing bracket. */
static void add_label_cell(struct table *table, const char *label, size_t start)
{
    table_cell(table, "%.*s", (int)(strlen(label) - start - 1), label + start);
}

static bool is_dormant(const struct wait_key *key)
{
    return strcmp(key->caller, LABEL_UNKNOWN_STACK) == 0 && !key->waker &&
           strcmp(key->reason, LABEL_BLOCKED) == 0;
}

static void print_rows(const struct wait_row *rows, size_t count, const struct series *series,
                       FILE *out)
{
    AUTO_FREE_WITH(table_free) struct table table = {.indent = "#   "};
    size_t shown = 0, dormant = 0;

    table_columns(&table, ">Time|>Share|>Waits|<Thread|<Why|<Woken by|<In");
    for (const struct wait_row *row = rows; row < rows + count && shown < ROWS_SHOWN; row++) {
        if (row->count == 1 && is_dormant(&row->key) && ++dormant > DORMANT_ROWS_SHOWN)
            continue;
        shown++;
        table_text(&table, format_duration(row->time).text);
        table_cell(&table, "%.1f%%", 100 * share_of(row->time, series->weight));
        table_text(&table, is_reason(row->key.reason) ? format_count(row->count).text : "");
        table_text(&table, row->key.comm);
        add_label_cell(&table, row->key.reason, 1);
        add_label_cell(&table, row->key.waker ?: LABEL_WAKER_START "]", strlen(LABEL_WAKER_START));
        table_text(&table, row->key.caller);
    }
    table_print(&table, out);
    if (count > shown)
        fprintf(out, "#   and %zu more\n", count - shown);
    fputs("#\n", out);
}

void wait_summary_print(struct profile *profile, uint32_t series, FILE *out)
{
    AUTO_FREE VEC(struct wait_row) rows = {0};
    AUTO_FREE_WITH(intern_free) struct intern keys = {0};
    AUTO_FREE frame_vec frames = {0};

    if (!profile->series.items[series].is_wait_time)
        return;
    vec_each (row, &profile->rows) {
        if (row->key.series != series)
            continue;

        struct wait_key key = key_of(profile, row, &frames);
        uint32_t id = intern_bytes(&keys, &key, sizeof(key));

        vec_extend(&rows, (size_t)id + 1);
        rows.items[id].key = key;
        rows.items[id].count += row->samples;
        rows.items[id].time += row->weight;
    }
    vec_sort(&rows, compare_rows);
    print_rows(rows.items, rows.count, &profile->series.items[series], out);
}
