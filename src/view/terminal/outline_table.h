/* Draws an outline's rows in a report's columns. */
#pragma once

#include "view/terminal/outline.h"
#include "view/terminal/scroller.h"

/* A zeroed one is empty. */
struct outline_table {
    VEC(size_t) natural_widths; /* by column */
    VEC(size_t) widths;         /* as they fit the screen */
    struct buffer text;
};

/* For each new report. */
void outline_table_measure(struct outline_table *table, const struct report *report);

/* The headings, then as many rows as there is room for. */
void outline_table_draw(struct outline_table *table, const struct outline *outline,
                        struct scroller *scroller, struct screen *screen);

void outline_table_free(struct outline_table *table);
