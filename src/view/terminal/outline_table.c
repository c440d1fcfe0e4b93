#include "view/terminal/outline_table.h"

#include "base/text.h"

enum {
    MARK_WIDTH = 2,
    GAP = 2,
    INDENT = 2,
    SHARE_WIDTH = 7,
    NARROWEST_KEY = 7,
    NARROWEST_TITLE = 10,
    ROOM_FOR_LAST_KEY = 30,  /* other columns shrink to leave the last one this wide */
    LEAST_FOR_LAST_KEY = 24, /* and they are hidden to leave it this wide */
    KEPT_START = 10,         /* bytes of a name that is cut in the middle */
};

void outline_table_measure(struct outline_table *table, const struct report *report)
{
    table->natural_widths.count = 0;
    vec_each (column, &report->columns) {
        size_t width =
            MAX(text_width(column->title), column->kind <= COLUMN_SELF ? SHARE_WIDTH : 0);

        for (size_t i = 0; column->kind > COLUMN_SELF && i < report->histogram.ranked.count; i++) {
            report_cell(report, report->histogram.ranked.items[i], column, &table->text);

            size_t needed = text_width(buffer_text(&table->text));

            width = MAX(width, needed);
        }
        vec_push(&table->natural_widths, width);
    }
}

static size_t *widest_inner_key(struct outline_table *table, const struct report *report)
{
    size_t *widest = NULL;

    for (size_t i = 0; i + 1 < report->columns.count; i++) {
        size_t *width = &table->widths.items[i];

        if (report->columns.items[i].kind == COLUMN_KEY &&
            *width > (widest ? *widest : NARROWEST_KEY))
            widest = width;
    }
    return widest;
}

/* What the columns need, if the last one gets at most `last_width`. */
static size_t width_in_use(const struct outline_table *table, size_t last_width)
{
    size_t used = MARK_WIDTH + MIN(*vec_last(&table->natural_widths), last_width);

    for (size_t i = 0; i + 1 < table->widths.count; i++)
        used += table->widths.items[i] ? table->widths.items[i] + GAP : 0;
    return used;
}

/* Takes room from the columns of one kind until the last column has enough. */
static void narrow_columns(struct outline_table *table, const struct report *report, size_t room,
                           enum column_kind kind, size_t width)
{
    size_t count = report->columns.count - 1;

    /* Narrow keys from the left, and figures from the right. Never hide the first column. */
    for (size_t step = 0; step < count && width_in_use(table, LEAST_FOR_LAST_KEY) > room; step++) {
        size_t i = kind == COLUMN_KEY ? step : count - 1 - step;

        if (report->columns.items[i].kind == kind && (i || width))
            table->widths.items[i] = MIN(table->widths.items[i], width);
    }
}

/* `room` grows as the user scrolls sideways, so every column can be read in full. */
static void fit_columns(struct outline_table *table, const struct report *report, size_t room)
{
    static const uint8_t hidden_in_turn[] = {COLUMN_WEIGHT, COLUMN_SAMPLES, COLUMN_SELF,
                                             COLUMN_METRIC};

    table->widths.count = 0;
    vec_append(&table->widths, &table->natural_widths);
    for (size_t *widest; width_in_use(table, ROOM_FOR_LAST_KEY) > room &&
                         (widest = widest_inner_key(table, report));)
        --*widest;
    narrow_columns(table, report, room, COLUMN_KEY, 0);
    narrow_columns(table, report, room, COLUMN_SELF, NARROWEST_TITLE);
    for (size_t i = 0; i < COUNT_OF(hidden_in_turn); i++)
        narrow_columns(table, report, room, hidden_in_turn[i], 0);
    *vec_last(&table->widths) = room - MIN(room, width_in_use(table, 0));
}

/*
 * Cut at its end, `name` could look like another on the screen. If so, this cuts out its middle
 * instead, to show the difference. It edits `table->text`, where the name begins at byte `start`.
 */
static void show_difference(struct outline_table *table, const char *name, size_t start,
                            size_t width)
{
    char *text = buffer_text(&table->text);
    size_t shared = 0, shown = text_fit(text, width - (width > 0));

    vec_each (other, &table->names) {
        size_t length = 0;

        while (name[length] && name[length] == (*other)[length])
            length++;
        if (name[length] != (*other)[length])
            shared = MAX(shared, length);
    }

    size_t head = start + KEPT_START;

    if (text_width(text) <= width || start + shared < shown || shown < head + KEPT_START / 2)
        return;

    /* The difference goes to the middle of the rest, unless the whole end fits. */
    size_t tail = MIN(start + shared - (shown - head) / 2, table->text.size - (shown - head));

    while (text_continues_character(text[head]))
        head--;
    while (text_continues_character(text[tail]))
        tail++;
    text[head++] = '~';
    memmove(text + head, text + tail, table->text.size - tail);
    table->text.size -= tail - head;
}

static void put_titles(const struct outline_table *table, const struct report *report,
                       struct screen *screen)
{
    size_t hidden = 0;

    for (size_t i = 0; i < report->columns.count; i++) {
        const struct report_column *column = &report->columns.items[i];
        size_t width = table->widths.items[i];
        bool tells_hidden = hidden && column == vec_last(&report->columns);
        AUTO_FREE char *title =
            string_format(tells_hidden ? "%s  (> for %zu more)" : "%s", column->title, hidden);

        hidden += !width;
        screen_put_field(screen, COLOUR_BOLD, title, width, column->kind != COLUMN_KEY);
        screen_put_spaces(screen, width ? GAP : 0);
    }
}

static void put_cells(struct outline_table *table, const struct report *report,
                      const struct entry *entry, struct screen *screen)
{
    for (size_t i = 0; i < report->columns.count; i++) {
        const struct report_column *column = &report->columns.items[i];
        enum colour colour = report_cell(report, entry, column, &table->text);
        size_t width = table->widths.items[i];

        if (column->kind == COLUMN_KEY && column->index == SORT_SYMBOL)
            show_difference(table, stack_frame_label(report->profile->stacks, entry->frame),
                            strlen("[.] "), width);
        screen_put_field(screen, colour, buffer_text(&table->text), width,
                         column->kind != COLUMN_KEY);
        screen_put_spaces(screen, width ? GAP : 0);
    }
}

static void put_mark(const struct outline_row *row, struct screen *screen)
{
    screen_put(screen, COLOUR_PLAIN, !row->can_open ? "  " : row->is_open ? "- " : "+ ");
}

static void put_branch(struct outline_table *table, const struct report *report,
                       const struct outline_row *row, struct screen *screen)
{
    size_t end = screen->shift + screen->width;

    if (row->heading) {
        put_mark(row, screen);
        screen_put(screen, COLOUR_BOLD, row->heading);
        return;
    }
    /* A frame that has all of its parent's samples is aligned with the parent's name. */
    if (row->share < 0) {
        screen_put_spaces(screen, MARK_WIDTH + SHARE_WIDTH - INDENT);
    } else {
        put_mark(row, screen);
        screen_put_field(screen, share_colour(row->share), format_share(row->share).text,
                         SHARE_WIDTH, true);
    }
    screen_put_spaces(screen, 1);
    table->text.size = 0;
    report_append_frame(report, row->frame, &table->text);

    size_t width = end - MIN(end, screen->column);

    show_difference(table, stack_frame_label(report->profile->stacks, row->frame), 0, width);

    const char *name = buffer_text(&table->text);
    const struct module *module = report_frame_module(report, row->frame);

    screen_put_field(screen, COLOUR_PLAIN, name, MIN(text_width(name), width), false);
    if (module != report_frame_module(report, row->entry->frame) &&
        module->kind != MODULE_UNKNOWN && !text_starts_with(name, module->name)) {
        screen_put_spaces(screen, GAP);
        screen_put(screen, COLOUR_DIM, module->name);
    }
}

void outline_table_draw(struct outline_table *table, const struct outline *outline,
                        struct scroller *scroller, struct screen *screen)
{
    const struct report *report = outline->report;

    fit_columns(table, report, screen->width + scroller->shift);
    screen_new_row(screen, false, scroller->shift);
    screen_put_spaces(screen, MARK_WIDTH);
    put_titles(table, report, screen);

    size_t end = scroller_fit(scroller, screen, outline->rows.count);

    /* Deep in a tree, all rows move left to keep the one under the cursor in sight. */
    size_t deepest = end ? outline->rows.items[scroller->cursor].depth : 0;
    size_t hidden = deepest - MIN(deepest, screen->width / 2 / INDENT);

    table->names.count = 0;
    for (size_t i = scroller->top; i < end; i++)
        vec_push(&table->names,
                 stack_frame_label(report->profile->stacks, outline->rows.items[i].frame));
    for (size_t i = scroller->top; i < end; i++) {
        const struct outline_row *row = &outline->rows.items[i];

        screen_new_row(screen, i == scroller->cursor, scroller->shift);
        if (row->depth) {
            screen_put_spaces(screen, INDENT * (1 + row->depth - MIN(row->depth, hidden)));
            put_branch(table, report, row, screen);
        } else {
            put_mark(row, screen);
            put_cells(table, report, row->entry, screen);
        }
    }
}

void outline_table_free(struct outline_table *table)
{
    vec_free(&table->natural_widths);
    vec_free(&table->widths);
    vec_free(&table->names);
    buffer_free(&table->text);
}
