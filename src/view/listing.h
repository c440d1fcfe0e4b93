/*
 * A listing is a list of coloured lines, to print or to page through: annotated code, help or
 * notes. All its text is clean, as base/text.h defines it.
 */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/io/colour.h"
#include "base/vec.h"

enum {
    LINE_PARTS = 8
};

struct coloured_text {
    const char *text;
    enum colour colour;
};

struct listing_line {
    struct coloured_text parts[LINE_PARTS]; /* the first one with NULL text ends the line */

    /* The rest is only for a line that shows an instruction. */
    double share;       /* of the function's weight, from 0 to 1 */
    size_t jump_line;   /* the index of the jump's target line plus one, or 0 */
    const char *callee; /* the name of a target outside the function, or NULL */
};

struct listing {
    const char *title;
    const char *remark;  /* a warning shown under the title, or NULL */
    const char *heading; /* the column titles, or NULL */
    VEC(struct listing_line) lines;
    struct arena arena;
};

void listing_line_print(const struct listing_line *line, FILE *out);

void listing_free(struct listing *listing);

/* Whether LC_ALL, LC_CTYPE or LANG, whichever is set first, names UTF-8. */
bool locale_is_utf8(void);
