/* Writes a flame graph as one SVG file. In a browser it also has zoom and search. */
#pragma once

#include <stdio.h>

#include "profile/host/flame_tree.h"
#include "profile/weight_unit.h"

enum {
    FLAME_USUAL_WIDTH = 1200,
    FLAME_MOST_FRAMES = 30000,   /* beyond this many frames, the narrowest are not drawn */
    FLAME_MOST_OMITTED = 2000000 /* if more frames are undrawn, search sees only the drawn */
};

struct flame_picture {
    const struct flame_tree *tree; /* each side that is drawn must have some weight */
    const char *title;
    const char *subtitle;           /* follows the total weight, with no gap; not NULL */
    const struct weight_unit *unit; /* NULL for folded text, which has no unit */
    const char *event; /* follows a plain count: "1,234 cycles"; required with `unit` */

    unsigned width;        /* in pixels */
    bool fills_window;     /* in a browser, the window's width replaces `width` */
    bool hangs_down;       /* the root is at the top */
    bool is_comparison;    /* colour by the change from FLAME_BASE to FLAME_CURRENT */
    bool compares_amounts; /* compare absolute weights, not shares of each side's total */
};

void flame_svg_write(const struct flame_picture *picture, FILE *out);
