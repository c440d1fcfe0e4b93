/* Views that fill the terminal, one above another, and the pen that they draw with. */
#pragma once

#include "base/text.h"
#include "kernel/signals.h"
#include "view/listing.h"
#include "view/terminal/terminal.h"

struct screen;

/* The first member of the view's own struct. */
struct view {
    void (*draw)(struct view *view, struct screen *screen);

    /* False to leave the view. */
    bool (*press)(struct view *view, struct screen *screen, int key);
    void (*destroy)(struct view *view);

    struct view *below;
};

struct screen {
    size_t width, height;

    struct view *view;     /* the one on top; NULL when the last was left */
    struct buffer message; /* shown until the next key */
    bool is_utf8;
    bool has_colour;

    /* The pen. */
    size_t row, column, shift;
    bool is_reversed;
};

/* Whether a person is at both standard input and output. */
bool screen_is_available(void);

/* Open the signals first. It takes over `view`. Close it also when this fails. */
int screen_open(struct screen *screen, struct view *view, struct error *err);

/* Harmless on a zeroed one. */
void screen_close(struct screen *screen);

/* Call it also after SIGNAL_RESIZE. */
void screen_draw(struct screen *screen);

/*
 * Acts on the keys that wait, then draws. `events` are those that poll gave for standard input.
 * False once the user has left or the terminal has gone.
 */
bool screen_take_keys(struct screen *screen, short events);

/* Shows a view of something that does not change, to the end. Returns an exit status or -errno. */
int screen_run(struct view *view, struct error *err);

/* The rest is for views. */

void screen_push(struct screen *screen, struct view *view);
#define screen_tell(screen, ...) text_add_sentence(&(screen)->message, __VA_ARGS__)
void screen_tell_error(struct screen *screen, const struct error *err);

/* Starts the next row, whose first `shift` columns are off to the left. */
void screen_new_row(struct screen *screen, bool is_reversed, size_t shift);

/* What does not fit is left out. */
void screen_put(struct screen *screen, enum colour colour, const char *clean);
void screen_put_spans(struct screen *screen, const struct span *spans);
void screen_put_spaces(struct screen *screen, size_t count);

/* Pads it to `width` columns, on the left for a number, or cuts it and ends it with ~. */
void screen_put_field(struct screen *screen, enum colour colour, const char *clean, size_t width,
                      bool is_number);

/* Starts up to `most` rows, and fills them with the words. */
void screen_put_paragraph(struct screen *screen, enum colour colour, const char *clean,
                          size_t most);

/* How many rows are left between the pen and the footer. */
size_t screen_rows_left(const struct screen *screen);

/* The last row: `left`, and `right` at its end. */
void screen_put_footer(struct screen *screen, const char *left, const char *right);
