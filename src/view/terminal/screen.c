#include "view/terminal/screen.h"

#include <curses.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "kernel/signals.h"

enum {
    MESSAGE_ROWS = 6
};

bool screen_is_available(void)
{
    const char *type = getenv("TERM");

    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !(type && strcmp(type, "dumb") == 0);
}

static void start_colours(struct screen *screen)
{
    screen->has_colour = *colour_code(stdout, COLOUR_BAD) && has_colors() && start_color() == OK;
    if (!screen->has_colour)
        return;

    short background = use_default_colors() == OK ? -1 : COLOR_BLACK;

    init_pair(COLOUR_GOOD, COLOR_GREEN, background);
    init_pair(COLOUR_WARNING, COLOR_YELLOW, background);
    init_pair(COLOUR_BAD, COLOR_RED, background);
}

int screen_open(struct screen *screen, struct view *view, struct error *err)
{
    *screen = (struct screen){.view = view, .is_utf8 = locale_is_utf8()};

    int status = terminal_open(err);

    if (!status)
        start_colours(screen);
    return status;
}

void screen_push(struct screen *screen, struct view *view)
{
    view->below = screen->view;
    screen->view = view;
}

static void pop(struct screen *screen)
{
    struct view *view = screen->view;

    screen->view = view->below;
    view->destroy(view);
}

void screen_close(struct screen *screen)
{
    terminal_close();
    while (screen->view)
        pop(screen);
    buffer_free(&screen->message);
}

void screen_tell_error(struct screen *screen, const struct error *err)
{
    screen_tell(screen, "%s. %s", err->cause, err->remedy);
}

static attr_t style_of(const struct screen *screen, enum colour colour)
{
    if (screen->is_reversed)
        return A_REVERSE;
    if (colour == COLOUR_BOLD)
        return A_BOLD;
    if (colour == COLOUR_DIM)
        return screen->has_colour ? A_DIM : A_NORMAL;
    if (screen->has_colour)
        return COLOR_PAIR(colour == COLOUR_PLAIN ? 0 : colour);
    return colour >= COLOUR_WARNING ? A_BOLD : A_NORMAL;
}

void screen_new_row(struct screen *screen, bool is_reversed, size_t shift)
{
    screen->row++;
    screen->column = 0;
    screen->shift = shift;
    screen->is_reversed = is_reversed;
    attrset(A_NORMAL);
    mvhline((int)screen->row - 1, 0, ' ' | style_of(screen, COLOUR_PLAIN), (int)screen->width);
}

/*
 * Without a UTF-8 locale, other characters become "?": the terminal might take their bytes for
 * control codes.
 */
static void put_character(struct screen *screen, wchar_t character)
{
    size_t columns = (size_t)MAX(wcwidth(character), 0), start = screen->column;

    screen->column += columns;
    if (start < screen->shift + !columns || screen->column > screen->shift + screen->width ||
        move((int)screen->row - 1, (int)(start - screen->shift)) == ERR)
        return;
    if (character < 0x80 || screen->is_utf8)
        addnwstr(&character, 1);
    else if (columns)
        addnstr("??", (int)columns);
}

static void put_bytes(struct screen *screen, enum colour colour, const char *clean, size_t size)
{
    attrset(style_of(screen, colour));
    while (size && screen->column < screen->shift + screen->width) {
        wchar_t character;
        int length = mbtowc(&character, clean, size);

        if (length <= 0)
            break;
        put_character(screen, character);
        clean += length;
        size -= (size_t)length;
    }
}

void screen_put(struct screen *screen, enum colour colour, const char *clean)
{
    put_bytes(screen, colour, clean, strlen(clean));
}

void screen_put_line(struct screen *screen, const struct listing_line *line)
{
    for (size_t i = 0; i < LINE_PARTS && line->parts[i].text; i++)
        screen_put(screen, line->parts[i].colour, line->parts[i].text);
}

void screen_put_spaces(struct screen *screen, size_t count)
{
    screen->column += count;
}

void screen_put_field(struct screen *screen, enum colour colour, const char *clean, size_t width,
                      bool is_number)
{
    size_t end = screen->column + width, needed = text_width(clean);

    if (needed <= width) {
        screen_put_spaces(screen, is_number ? width - needed : 0);
        screen_put(screen, colour, clean);
    } else if (width) {
        put_bytes(screen, colour, clean, text_fit(clean, width - 1));
        screen_put(screen, colour, "~");
    }
    screen->column = end;
}

/* How many bytes go on the next row of a paragraph, which has a margin of one column each side. */
static size_t row_of_words(const struct screen *screen, const char *clean)
{
    size_t size = text_fit(clean, MAX(screen->width, 4) - 2);
    const char *space = clean[size] ? memrchr(clean, ' ', size + 1) : NULL;

    return space ? (size_t)(space - clean) + 1 : size;
}

void screen_put_paragraph(struct screen *screen, enum colour colour, const char *clean, size_t most)
{
    for (; *clean && most; most--) {
        size_t size = row_of_words(screen, clean);

        screen_new_row(screen, false, 0);
        screen_put_spaces(screen, 1);
        put_bytes(screen, colour, clean, size);
        clean += size;
    }
}

size_t screen_rows_left(const struct screen *screen)
{
    return screen->height > screen->row + 1 ? screen->height - screen->row - 1 : 0;
}

void screen_put_footer(struct screen *screen, const char *left, const char *right)
{
    size_t needed = text_width(right) + 2;

    screen->row = screen->height - 1;
    screen_new_row(screen, true, 0);
    screen_put_spaces(screen, 1);
    screen_put(screen, COLOUR_PLAIN, left);
    if (screen->column + needed <= screen->width) {
        screen->column = screen->width - needed + 1;
        screen_put(screen, COLOUR_PLAIN, right);
    }
}

static void take_warnings(struct screen *screen)
{
    AUTO_FREE struct buffer warnings = {0};

    terminal_take_warnings(&warnings);
    for (char *rest = buffer_text(&warnings); rest && *rest;)
        screen_tell(screen, "%s", text_trim(strsep(&rest, "\n")));
}

/* Draws the message just above the footer. */
static void draw_message(struct screen *screen)
{
    const char *message = buffer_text(&screen->message);
    size_t rows = 0;

    for (const char *rest = message; *rest && rows < MIN(MESSAGE_ROWS, screen->height - 1); rows++)
        rest += row_of_words(screen, rest);
    screen->row = screen->height - 1 - rows;
    screen_put_paragraph(screen, COLOUR_WARNING, message, rows);
}

void screen_draw(struct screen *screen)
{
    struct winsize size;

    /* A serial line reports no size, so the size from its terminal type stays. */
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
        (size.ws_row != LINES || size.ws_col != COLS)) {
        resizeterm(size.ws_row, size.ws_col);
        clearok(curscr, true);
    }
    screen->width = (size_t)COLS;
    screen->height = (size_t)LINES;
    screen->row = 0;
    erase();
    screen->view->draw(screen->view, screen);
    take_warnings(screen);
    draw_message(screen);
    move(LINES - 1, COLS - 1);
    refresh();
}

bool screen_take_keys(struct screen *screen, short events)
{
    if (events & (POLLHUP | POLLERR | POLLNVAL))
        return false;
    for (int key; (key = terminal_next_key()) != PRESS_NONE;) {
        screen->message.size = 0;
        if (key == PRESS_REDRAW)
            clearok(curscr, true);
        else if (!screen->view->press(screen->view, screen, key))
            pop(screen);
        if (!screen->view)
            return false;
    }
    screen_draw(screen);
    return true;
}

int screen_run(struct view *view, struct error *err)
{
    struct signals signals = {0};
    struct screen screen = {.view = view};
    int status = signals_open(&signals, err) ?: screen_open(&screen, view, err);

    if (!status) {
        struct pollfd watched[] = {{signals.fd, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};

        screen_draw(&screen);
        do
            poll(watched, COUNT_OF(watched), -1);
        while (!(signals_take(&signals) & SIGNAL_STOP) &&
               screen_take_keys(&screen, watched[1].revents));
    }
    screen_close(&screen);
    if (signals.stop_signal && !signals.stop_from_terminal)
        status = 128 + signals.stop_signal;
    signals_close(&signals);
    return status;
}
