/* Writes a flame graph as one SVG file. In a browser it also has zoom and search. */
#pragma once

#include <stdio.h>

#include "profile/host/flame_tree.h"
#include "profile/weight_unit.h"

struct flame_picture {
    const struct flame_tree *tree; /* each side that is drawn must have some weight */
    const char *title;
    const char *subtitle;           /* follows the total weight, with no gap; not NULL */
    const struct weight_unit *unit; /* NULL for folded text, which has no unit */
    const char *event; /* follows a plain count: "1,234 cycles"; required with `unit` */

    unsigned width;        /* in pixels; with 0, a browser fits the picture to its window */
    bool hangs_down;       /* the root is at the top */
    bool is_comparison;    /* colour by the change from FLAME_BASE to FLAME_CURRENT */
    bool compares_amounts; /* compare absolute weights, not shares of each side's total */
};

void flame_svg_write(const struct flame_picture *picture, FILE *out);
