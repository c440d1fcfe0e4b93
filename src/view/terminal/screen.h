/*
 * The full-screen interface: a stack of views, of which the top one is drawn and gets the keys, and
 * the functions that views draw with. A parameter called `clean` takes clean text (base/text.h).
 */
#pragma once

#include "base/text.h"
#include "view/listing.h"
#include "view/terminal/terminal.h"

struct screen;

/* A view's methods. Each kind of view embeds this as its first member. */
struct view {
    void (*draw)(struct view *view, struct screen *screen);

    /* Handles a key. Returns false to close the view. */
    bool (*press)(struct view *view, struct screen *screen, int key);
    void (*destroy)(struct view *view);

    struct view *below;
};

struct screen {
    size_t width, height;

    struct view *view;     /* the top of the stack; NULL once the last view has closed */
    struct buffer message; /* shown until the next key */
    bool is_utf8;
    bool has_colour;

    /*
     * The drawing position. `row` counts from 1. `shift` is the number of columns that are scrolled
     * off the left edge, and `column` counts those too.
     */
    size_t row, column, shift;
    bool is_reversed;
};

/* Whether standard input and output are both terminals, and TERM is not "dumb". */
bool screen_is_available(void);

/* Call signals_open first. The screen owns `view`. Call screen_close even if this fails. */
int screen_open(struct screen *screen, struct view *view, struct error *err);

/* Restores the terminal and destroys all views. Safe on a zeroed screen. */
void screen_close(struct screen *screen);

/* Draws the top view. Call it after screen_open, which draws nothing, and after SIGNAL_RESIZE. */
void screen_draw(struct screen *screen);

/*
 * Handles all pending keys, then draws. `events` is poll's result for standard input. Returns false
 * once the user has quit or the terminal has hung up. After that, call only screen_close.
 */
bool screen_take_keys(struct screen *screen, short events);

/*
 * Opens signals and a screen, runs `view`, and destroys it. Returns 0 if the user quit, even with
 * Ctrl-C; 128 + the number of any other stop signal; or -errno.
 */
int screen_run(struct view *view, struct error *err);

/* The functions below are for the views' own methods. */

void screen_push(struct screen *screen, struct view *view); /* takes ownership of `view` */

/* These add a sentence to `message`. */
#define screen_tell(screen, ...) text_add_sentence(&(screen)->message, __VA_ARGS__)
void screen_tell_error(struct screen *screen, const struct error *err);

/* Starts the next row, whose first `shift` columns are off to the left. */
void screen_new_row(struct screen *screen, bool is_reversed, size_t shift);

/* These add to the current row. Text past the right edge is dropped. */
void screen_put(struct screen *screen, enum colour colour, const char *clean);
void screen_put_line(struct screen *screen, const struct listing_line *line);
void screen_put_spaces(struct screen *screen, size_t count);

/* Pads to `width` columns, right-aligned if `is_number`. Longer text is cut and ends in ~. */
void screen_put_field(struct screen *screen, enum colour colour, const char *clean, size_t width,
                      bool is_number);

/* Word-wraps the text onto at most `most` new rows. */
void screen_put_paragraph(struct screen *screen, enum colour colour, const char *clean,
                          size_t most);

/* The number of free rows above the footer. */
size_t screen_rows_left(const struct screen *screen);

/* Draws the bottom row, with `right` right-aligned. */
void screen_put_footer(struct screen *screen, const char *left, const char *right);
