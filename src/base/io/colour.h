/* Escape codes for coloured text: on a terminal only, and not with NO_COLOR or TERM=dumb. */
#pragma once

#include <stdio.h>

enum colour {
    COLOUR_PLAIN,
    COLOUR_BOLD,
    COLOUR_DIM,
    COLOUR_GOOD,
    COLOUR_WARNING,
    COLOUR_BAD
};

/* The escape code for `colour`, or "" if `out` takes none. Switch back with COLOUR_PLAIN. */
const char *colour_code(FILE *out, enum colour colour);
