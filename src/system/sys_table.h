/*
 * One table of system statistics, such as the CPUs or the disks. A function reads the table's raw
 * numbers from /proc and /sys. Each column says how its numbers become the figures that are shown,
 * such as a rate between two updates, and what the output formats call them.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"
#include "kernel/proc/procfs.h"

/* Labels, info and gauges are as in Prometheus. SYS_RATE, SYS_SHARE and SYS_MEAN are counters. */
enum sys_column_kind {
    SYS_LABEL, /* text that identifies the row; a row that repeats all labels is dropped */
    SYS_INFO,  /* other text */
    SYS_GAUGE, /* the number as read, which may be negative */
    SYS_RATE,  /* the change per second */
    SYS_SHARE, /* the change, as a fraction of the change in all the row's SYS_SHARE columns */
    SYS_MEAN,  /* the change, divided by the change in the column to its left */
};

enum sys_unit {
    SYS_COUNT,
    SYS_DECIMAL,
    SYS_BYTES,
    SYS_FRACTION,
    SYS_SECONDS,
    SYS_HERTZ,
    SYS_CELSIUS,
    SYS_WORD, /* for text */
    SYS_ID    /* for text that is a whole number, such as a pid */
};

struct sys_column {
    const char *title;     /* in text output; NULL leaves the column out there */
    const char *key;       /* of the figure, in JSON, CSV and Prometheus */
    const char *total_key; /* of a counter's total; NULL for the other kinds */
    const char *field;     /* the kernel's name for it, for sys_put_fields */
    double scale;          /* turns the raw number into bytes, seconds, hertz or degrees */
    enum sys_column_kind kind;
    enum sys_unit unit;
};

/* clang-format off */
#define LABEL(title, key, unit) {title, key, NULL, NULL, 1, SYS_LABEL, unit}
#define INFO(title, key, unit) {title, key, NULL, NULL, 1, SYS_INFO, unit}
#define GAUGE(title, key, unit, scale, field) {title, key, NULL, field, scale, SYS_GAUGE, unit}
#define EVENTS(title, key, field) {title, key "_per_s", key "_total", field, 1, SYS_RATE, SYS_DECIMAL}
#define BYTES(title, key, scale, field) \
    {title, key "_bytes_per_s", key "_bytes_total", field, scale, SYS_RATE, SYS_BYTES}
#define TIME(title, key, kind, unit, scale) \
    {title, key, key "_seconds_total", NULL, scale, kind, unit}
/* clang-format on */

#define SYS_COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)

/* A counter at the last update that found it. It is kept while, say, its CPU is offline. */
struct counter_history {
    uint64_t raw; /* PROCFS_MISSING if no update has found it */
    double total;
    double change;  /* in the interval up to that update; 0 or NaN if unknown */
    double carried; /* lost from `raw` by wrap-around and other falls; added to the total */
};

/* The doubles are scaled, and NaN where unknown. */
struct sys_cell {
    union {
        const char *text; /* or NULL */
        uint64_t raw;     /* or PROCFS_MISSING */
    };
    double figure; /* what is shown: the gauge, rate, share or mean */
    double change; /* of a counter, in the last interval */
    double total;  /* of a counter; it falls only when the counter is reset */
    struct counter_history history;
};

/*
 * Times are in nanoseconds since boot. The spec's `read` function may set any field except `cells`
 * and `since_ns`.
 */
struct sys_row {
    struct sys_cell *cells;
    const struct sys_row *parent; /* a thread's process, or NULL */
    uint64_t generation;          /* must change when a label, such as a pid, is reused */
    uint64_t born_ns;             /* when the task started; 0 for other rows */
    uint64_t since_ns, read_ns;   /* the interval that the row's changes cover */
    bool is_outside_sum; /* another row counts the same work, as a disk does a partition's */
};

struct sys_table;

struct sys_table_spec {
    const char *name;
    const char *child_name; /* the table's name for rows that have a parent */
    const char *heading;
    const struct sys_column *columns;
    size_t column_count;
    void (*read)(struct sys_table *table, struct procfs *files);
    bool shows_sum;    /* as a first row, named "all"; column 0 must be text */
    bool shows_totals; /* text output also gives the counters' totals since boot */
    bool hides_idle;   /* text output leaves out rows whose counters did not change */
    bool spreads_cpus; /* text output has a column, not a row, for each CPU */
};

/*
 * Set `spec`, and optionally `processes`. Zero the other fields: each sys_table_update replaces
 * them.
 */
struct sys_table {
    const struct sys_table_spec *spec;
    const string_vec *processes; /* the only pids and names to list, or NULL for all */

    uint64_t uptime_ns;
    VEC(struct sys_row *) rows; /* each parent is followed by its children */

    /*
     * Combines the rows that have no parent and are not `is_outside_sum`. It holds the sum of each
     * counter, and the highest value of each gauge.
     */
    struct sys_row *sum;

    struct map by_labels;
    struct arena arena;
    size_t next_column;
};

/* Rereads the table, and frees its old rows. Figures cover the time since the last update. */
void sys_table_update(struct sys_table *table, struct procfs *files, uint64_t uptime_ns);
void sys_table_free(struct sys_table *table);

/* The index of the column with that key, or -1. */
int sys_table_find_column(const struct sys_table_spec *spec, const char *key);

/* Stable sort: text ascending, figures descending. Children stay under their parent. */
void sys_table_sort(struct sys_table *table, size_t column);

/* Whether none of the row's counters rose in the last interval. */
bool sys_row_is_idle(const struct sys_table *table, const struct sys_row *row);

static inline bool sys_column_is_text(const struct sys_column *column)
{
    return column->kind == SYS_LABEL || column->kind == SYS_INFO;
}

/*
 * A spec's `read` function calls these. It adds a row, then puts the row's cells from left to
 * right. Any cell that it does not put is missing.
 */
struct sys_row *sys_add_row(struct sys_table *table);
void sys_put_text(struct sys_table *table, const char *text);
void sys_put_format(struct sys_table *table, const char *format, ...) PRINTF_LIKE(2);
void sys_put_number(struct sys_table *table, uint64_t raw);

/* Puts `raw`, as a signed number, into a text column. PROCFS_MISSING leaves the cell empty. */
void sys_put_id(struct sys_table *table, uint64_t raw);

/* Fills the last row from "NAME VALUE" lines, by matching each column's `field` with NAME. */
void sys_put_fields(struct sys_table *table, const char *text);
