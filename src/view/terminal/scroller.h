/* A cursor in a list that is longer than the screen, and the words that are looked for in it. */
#pragma once

#include "view/terminal/screen.h"

/* A zeroed one is at the top. */
struct scroller {
    size_t cursor;
    size_t top;
    size_t shift; /* columns that are off to the left */
    size_t page;  /* rows on the screen when it was last drawn */

    char search[128];
    bool is_typing;
};

/* Acts on a key that moves, and says whether it was one. */
bool scroller_move(struct scroller *scroller, int key, size_t count);

/* Puts the cursor on a row, which goes to the middle of the screen if it was off it. */
void scroller_jump(struct scroller *scroller, size_t row);

/* Before drawing: keeps the cursor in sight, and returns the row after the last one to draw. */
size_t scroller_settle(struct scroller *scroller, const struct screen *screen, size_t count);

void scroller_start_search(struct scroller *scroller);

/* While `is_typing`, every key comes here. Enter keeps the search and Escape drops it. */
void scroller_type(struct scroller *scroller, int key);

/* The search as it is typed, or else the hints; then the cursor's place. */
void scroller_put_footer(const struct scroller *scroller, struct screen *screen, const char *hints,
                         size_t count);

#define SCROLLER_HELP                                         \
    "Up Down, k j       move\n"                               \
    "PgUp PgDn, b Space move by a page\n"                     \
    "Home End, g G      go to the first or last line\n"       \
    "< >                scroll sideways\n"                    \
    "Ctrl-L             draw again, after a kernel message\n" \
    "q                  leave; Ctrl-C leaves from anywhere\n"
