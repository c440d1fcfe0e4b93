/* The cursor, scroll position and search text of a list that is longer than the screen. */
#pragma once

#include "view/terminal/screen.h"

struct scroller {
    size_t cursor; /* the index of the selected row */
    size_t top;    /* the index of the first row on the screen */
    size_t shift;  /* columns scrolled off to the left */
    size_t page;   /* rows on the screen when it was last drawn */

    char search[128]; /* only edited here: the view does the searching */
    bool is_typing;
};

/* Moves the cursor in a list of `count` rows. Returns false if `key` is not a movement key. */
bool scroller_move(struct scroller *scroller, int key, size_t count);

/* Moves the cursor to `row`. If that row is off the screen, it is scrolled to the middle. */
void scroller_jump(struct scroller *scroller, size_t row);

/*
 * Fits the list of `count` rows into the rest of the screen, and scrolls to keep the cursor in
 * view. Call it after drawing what is above the list. Then draw the rows from `top` up to, but not
 * including, the returned index.
 */
size_t scroller_fit(struct scroller *scroller, const struct screen *screen, size_t count);

void scroller_start_search(struct scroller *scroller);

/* While `is_typing`, pass every key to this. Enter keeps the search and Escape drops it. */
void scroller_type(struct scroller *scroller, int key);

/* Draws the footer: the search being typed, or else `hints`, and the cursor's row number. */
void scroller_put_footer(const struct scroller *scroller, struct screen *screen, const char *hints,
                         size_t count);

#define SCROLLER_HELP                                         \
    "Up Down, k j       move\n"                               \
    "PgUp PgDn, b Space move by a page\n"                     \
    "Home End, g G      go to the first or last line\n"       \
    "< >                scroll sideways\n"                    \
    "Ctrl-L             draw again, after a kernel message\n" \
    "q                  leave; Ctrl-C leaves from anywhere\n"
