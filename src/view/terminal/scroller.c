#include "view/terminal/scroller.h"

#include "base/number.h"
#include "base/text.h"

/*
 * A `top` of this or more asks scroller_fit to centre the cursor. It is far below SIZE_MAX because
 * Page Down may add to it first.
 */
#define CENTRE_ON_CURSOR (SIZE_MAX / 2)

enum {
    SHIFT_STEP = 16
};

static size_t less_by(size_t value, size_t step)
{
    return value > step ? value - step : 0;
}

bool scroller_move(struct scroller *scroller, int key, size_t count)
{
    size_t last = less_by(count, 1), page = MAX(scroller->page, 1);

    if (key == PRESS_UP || key == 'k') {
        scroller->cursor = less_by(scroller->cursor, 1);
    } else if (key == PRESS_DOWN || key == 'j') {
        scroller->cursor++;
    } else if (key == PRESS_PAGE_UP || key == 'b') {
        scroller->cursor = less_by(scroller->cursor, page);
        scroller->top = less_by(scroller->top, page);
    } else if (key == PRESS_PAGE_DOWN || key == ' ') {
        scroller->cursor += page;
        scroller->top += page;
    } else if (key == PRESS_HOME || key == 'g') {
        scroller->cursor = scroller->shift = 0;
    } else if (key == PRESS_END || key == 'G') {
        scroller->cursor = last;
    } else if (key == '<' || key == '>') {
        scroller->shift =
            key == '<' ? less_by(scroller->shift, SHIFT_STEP) : scroller->shift + SHIFT_STEP;
    } else {
        return false;
    }
    scroller->cursor = MIN(scroller->cursor, last);
    return true;
}

void scroller_jump(struct scroller *scroller, size_t row)
{
    scroller->cursor = row;
    if (row < scroller->top || row >= scroller->top + scroller->page)
        scroller->top = CENTRE_ON_CURSOR;
}

size_t scroller_fit(struct scroller *scroller, const struct screen *screen, size_t count)
{
    size_t page = scroller->page = screen_rows_left(screen);

    scroller->cursor = MIN(scroller->cursor, less_by(count, 1));
    if (scroller->top >= CENTRE_ON_CURSOR)
        scroller->top = less_by(scroller->cursor, page / 2);
    scroller->top = MIN(scroller->top, MIN(scroller->cursor, less_by(count, page)));
    scroller->top = MAX(scroller->top, less_by(scroller->cursor + 1, page));
    return MIN(scroller->top + page, count);
}

void scroller_start_search(struct scroller *scroller)
{
    scroller->search[0] = '\0';
    scroller->is_typing = true;
}

void scroller_type(struct scroller *scroller, int key)
{
    char *search = scroller->search;
    size_t length = strlen(search);

    if (key == PRESS_BACKSPACE) {
        while (length && text_continues_character(search[--length]))
            continue;
    } else if (key == PRESS_ESCAPE || key == 'U' - '@') {
        length = 0;
    } else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof(scroller->search)) {
        search[length++] = (char)key;
    }
    search[length] = '\0';
    scroller->is_typing = key != PRESS_ENTER && key != PRESS_ESCAPE;
}

void scroller_put_footer(const struct scroller *scroller, struct screen *screen, const char *hints,
                         size_t count)
{
    AUTO_FREE struct buffer prompt = {0};

    buffer_print(&prompt, "Search: ");
    text_append(&prompt, scroller->search);
    buffer_put(&prompt, "_", 1);
    screen_put_footer(screen, scroller->is_typing ? buffer_text(&prompt) : hints,
                      format_short("%zu/%zu", count ? scroller->cursor + 1 : 0, count).text);
}
