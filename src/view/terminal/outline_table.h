/* Draws an outline on the screen, with the report's columns fitted to the terminal's width. */
#pragma once

#include "view/terminal/outline.h"
#include "view/terminal/scroller.h"

struct outline_table {
    VEC(size_t) natural_widths; /* the width of each column's longest cell */
    VEC(size_t) widths;         /* the widths after fitting to the screen; 0 if hidden */
    string_vec names;           /* of the functions on the screen */
    struct buffer text;
};

/* Measures the columns. Call it before the first draw, and whenever the report is rebuilt. */
void outline_table_measure(struct outline_table *table, const struct report *report);

/* Draws the column titles, then as many rows as fit. */
void outline_table_draw(struct outline_table *table, const struct outline *outline,
                        struct scroller *scroller, struct screen *screen);

void outline_table_free(struct outline_table *table);
