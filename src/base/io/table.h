/*
 * Prints text in aligned columns. Start with a zeroed table, add all the columns, then add the
 * cells row by row. The table keeps its own copy of each title and cell, as clean text.
 */
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "base/io/colour.h"
#include "base/vec.h"

enum table_align {
    TABLE_LEFT,
    TABLE_RIGHT
};

struct table_column {
    const char *title;
    enum table_align align;
    size_t width;
};

struct table_cell {
    const char *text;
    enum colour colour;
};

struct table {
    const char *indent; /* before each line; may be NULL */
    VEC(struct table_column) columns;
    VEC(struct table_cell) cells;
    struct arena arena;
};

/* There is no heading line if every title is "". */
void table_column(struct table *table, const char *title, enum table_align align);

/* Adds several columns, as in "<Name|>Count". Each title must start with < (left) or > (right). */
void table_columns(struct table *table, const char *titles);

/* These add the next cell. A row ends by itself after its last column. */
void table_text(struct table *table, const char *text);
void table_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2);

/* Colours the cell that was added last. */
void table_colour(struct table *table, enum colour colour);

/* Fills the rest of a begun row with empty cells. A row that is not full is never printed. */
void table_end_row(struct table *table);

size_t table_row_count(const struct table *table);

void table_print(const struct table *table, FILE *out);

/* The parts of table_print, for output with other lines between the rows. */
void table_print_heading(const struct table *table, FILE *out);
void table_print_row(const struct table *table, size_t row, FILE *out);

void table_free(struct table *table);
