#include "view/terminal/pager.h"

enum {
    REMARK_ROWS = 4
};

void pager_draw(struct view *view, struct screen *screen)
{
    struct pager *pager = (struct pager *)view;
    const struct listing *listing = &pager->listing;
    struct scroller *scroller = &pager->scroller;

    screen_new_row(screen, true, scroller->shift);
    screen_put_spaces(screen, 1);
    screen_put(screen, COLOUR_PLAIN, listing->title);
    if (listing->remark)
        screen_put_paragraph(screen, COLOUR_WARNING, listing->remark, REMARK_ROWS);
    if (listing->heading) {
        screen_new_row(screen, false, scroller->shift);
        screen_put(screen, COLOUR_BOLD, listing->heading);
    }

    size_t end = scroller_fit(scroller, screen, listing->lines.count);

    for (size_t i = scroller->top; i < end; i++) {
        bool is_marked = pager->has_cursor || scroller->search[0];

        screen_new_row(screen, is_marked && i == scroller->cursor, scroller->shift);
        screen_put_line(screen, &listing->lines.items[i]);
    }
    if (!pager->has_cursor && !scroller->search[0] && end)
        scroller->cursor = end - 1;
    scroller_put_footer(scroller, screen, pager->hints, listing->lines.count);
}

static bool line_holds(const struct listing_line *line, const char *words, struct buffer *text)
{
    text->size = 0;
    for (size_t i = 0; i < LINE_PARTS && line->parts[i].text; i++)
        buffer_put_text(text, line->parts[i].text);
    return strcasestr(buffer_text(text), words);
}

static void find_next(struct pager *pager, struct screen *screen, bool goes_back)
{
    struct scroller *scroller = &pager->scroller;
    size_t count = pager->listing.lines.count, line = scroller->cursor;
    AUTO_FREE struct buffer text = {0};

    for (size_t tried = 0; tried < count; tried++) {
        line = (line + (goes_back ? count - 1 : 1)) % count;
        if (line_holds(&pager->listing.lines.items[line], scroller->search, &text)) {
            scroller_jump(scroller, line);
            return;
        }
    }
    screen_tell(screen, "No line holds '%s'.", scroller->search);
}

bool pager_press(struct view *view, struct screen *screen, int key)
{
    struct pager *pager = (struct pager *)view;
    struct scroller *scroller = &pager->scroller;
    bool was_typing = scroller->is_typing;

    if (was_typing)
        scroller_type(scroller, key);
    else if (key == 'q' || key == PRESS_ESCAPE || key == PRESS_LEFT)
        return false;
    else if (key == '/')
        scroller_start_search(scroller);
    else if (!pager->has_cursor && (key == PRESS_UP || key == 'k'))
        scroller->cursor = scroller->top - (scroller->top > 0);
    else
        scroller_move(scroller, key, pager->listing.lines.count);
    if (scroller->search[0] && (was_typing ? key == PRESS_ENTER : key == 'n' || key == 'N'))
        find_next(pager, screen, key == 'N');
    return true;
}

static void destroy(struct view *view)
{
    listing_free(&((struct pager *)view)->listing);
    free(view);
}

/* Appends clean copies of the lines of `text`, without a leading "# " or repeated blank lines. */
static void add_lines(struct listing *listing, const char *text)
{
    AUTO_FREE char *copy = string_copy(text);

    for (char *rest = copy; rest && *rest;) {
        const char *line = strsep(&rest, "\n");

        if (*line == '#')
            line += line[1] == ' ' ? 2 : 1;
        if (*line || (listing->lines.count && *vec_last(&listing->lines)->parts[1].text))
            vec_push(&listing->lines,
                     (struct listing_line){
                         .parts = {{.text = " "}, {.text = text_clean(&listing->arena, line)}}});
    }
}

void pager_show(struct screen *screen, const char *title, const char *text)
{
    struct pager *pager = memory_alloc(1, sizeof(*pager));

    pager->view = (struct view){pager_draw, pager_press, destroy, NULL};
    pager->hints = "q back  Up Down scroll  / search";
    pager->listing.title = arena_string(&pager->listing.arena, title);
    add_lines(&pager->listing, text);
    screen_push(screen, &pager->view);
}
