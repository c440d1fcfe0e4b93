#include "base/io/table.h"

#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

enum {
    COLUMN_GAP = 2
};

void table_column(struct table *table, const char *title, enum table_align align)
{
    const char *clean = text_clean(&table->arena, title);

    vec_push(&table->columns, (struct table_column){clean, align, text_width(clean)});
}

void table_columns(struct table *table, const char *titles)
{
    for (char *rest = arena_string(&table->arena, titles), *title; (title = strsep(&rest, "|"));)
        table_column(table, title + 1, *title == '>' ? TABLE_RIGHT : TABLE_LEFT);
}

void table_text(struct table *table, const char *text)
{
    struct table_column *column = &table->columns.items[table->cells.count % table->columns.count];
    const char *clean = text_clean(&table->arena, text);
    size_t width = text_width(clean);

    column->width = MAX(column->width, width);
    vec_push(&table->cells, (struct table_cell){clean, COLOUR_PLAIN});
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *text = string_vformat(format, arguments);
    va_end(arguments);
    table_text(table, text);
}

void table_colour(struct table *table, enum colour colour)
{
    vec_last(&table->cells)->colour = colour;
}

void table_end_row(struct table *table)
{
    while (table->cells.count % table->columns.count)
        table_text(table, "");
}

size_t table_row_count(const struct table *table)
{
    return table->columns.count ? table->cells.count / table->columns.count : 0;
}

static void print_line(const struct table *table, const struct table_cell *cells, FILE *out)
{
    /* Spaces wait for the text that follows them, so that no line ends in any. */
    size_t spaces = 0;

    fputs(table->indent ? table->indent : "", out);
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct table_column *column = &table->columns.items[i];
        size_t slack = column->width - text_width(cells[i].text);
        size_t before = column->align == TABLE_RIGHT ? slack : 0;

        spaces += before;
        if (cells[i].text[0]) {
            const char *code = cells[i].colour ? colour_code(out, cells[i].colour) : "";

            for (size_t part; spaces; spaces -= part)
                fwrite("                ", 1, part = MIN(spaces, 16), out);
            if (*code)
                fprintf(out, "%s%s%s", code, cells[i].text, colour_code(out, COLOUR_PLAIN));
            else
                fputs(cells[i].text, out);
        }
        if (column->width)
            spaces += slack - before + COLUMN_GAP;
    }
    fputc('\n', out);
}

void table_print_heading(const struct table *table, FILE *out)
{
    AUTO_FREE struct table_cell *cells = memory_alloc(table->columns.count, sizeof(*cells));
    bool has_title = false;

    for (size_t i = 0; i < table->columns.count; i++) {
        cells[i] = (struct table_cell){table->columns.items[i].title, COLOUR_BOLD};
        has_title |= cells[i].text[0] != '\0';
    }
    if (has_title)
        print_line(table, cells, out);
}

void table_print_row(const struct table *table, size_t row, FILE *out)
{
    print_line(table, &table->cells.items[row * table->columns.count], out);
}

void table_print(const struct table *table, FILE *out)
{
    table_print_heading(table, out);
    for (size_t row = 0; row < table_row_count(table); row++)
        table_print_row(table, row, out);
}

void table_free(struct table *table)
{
    vec_free(&table->columns);
    vec_free(&table->cells);
    arena_free(&table->arena);
}
