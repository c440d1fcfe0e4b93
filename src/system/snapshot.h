/* A set of tables of system statistics that are read together: what `perch sys VIEW` shows. */
#pragma once

#include "base/error.h"
#include "system/sys_table.h"

enum {
    SNAPSHOT_TABLE_LIMIT = 12
};

struct snapshot_view {
    const char *name;
    const struct sys_table_spec *tables[SNAPSHOT_TABLE_LIMIT]; /* must end with a NULL */
};

extern const struct snapshot_view snapshot_overview;     /* plain `perch sys` */
extern const struct snapshot_view snapshot_for_incident; /* what `perch watch` saves */

struct snapshot_options {
    const char *root;     /* a folder with copies of /proc and /sys, or NULL */
    const char *table;    /* the only table to read, or NULL */
    const char *sort;     /* the column to sort processes by, or NULL */
    string_vec processes; /* if any, the only ones to list: pids and names, comma-separated */
};

/* It points into itself, so it must not be moved while it is open. */
struct snapshot {
    const struct snapshot_view *view;
    struct sys_table tables[SNAPSHOT_TABLE_LIMIT];
    size_t table_count;
    struct procfs files;
    string_vec processes;
    struct arena arena;
    size_t sort_column;
    uint64_t uptime_ns;
    uint64_t interval_ns; /* the time that the figures cover */
    double time_s;        /* since 1970; NaN when the files are copies */
};

/* Finds a VIEW of `perch sys`, such as "cpu". The two views above are not among them. */
int snapshot_find_view(const char *name, const struct snapshot_view **view, struct error *err);

/*
 * Reads the view's tables. Until the first snapshot_update, rates are averages since boot or since
 * a task's start. Call snapshot_close even if this fails.
 */
int snapshot_open(struct snapshot *snapshot, const struct snapshot_view *view,
                  const struct snapshot_options *options, struct error *err);
void snapshot_update(struct snapshot *snapshot);
void snapshot_close(struct snapshot *snapshot);

/* The line that plain `perch sys` prints: a table of one row, taken from the other tables' sums. */
struct snapshot_summary {
    struct sys_table_spec spec;
    struct sys_column columns[20];
    struct sys_cell cells[20];
    struct sys_row row, *rows[1];
    struct sys_table table; /* points to the fields above; do not free it */
};

static inline bool snapshot_has_summary(const struct snapshot *snapshot)
{
    return snapshot->view == &snapshot_overview && snapshot->table_count > 1;
}

/* Only if snapshot_has_summary. `summary` holds copies, and must not be moved. */
void snapshot_summarise(const struct snapshot *overview, struct snapshot_summary *summary);
