/* Parses numbers as perf prints them in any locale: 1,234.5 or 1.234,5 or 1 234,5 or 1'234.5. */
#pragma once

#include <stdbool.h>

/* The roles in which a file has used '.' (index 0) and ',' (index 1) so far. Start it zeroed. */
struct number_style {
    bool is_decimal_mark[2];
    bool is_group_mark[2];
};

enum number_kind {
    NUMBER_COUNT,   /* whole, perhaps with grouped thousands */
    NUMBER_AMOUNT,  /* may have grouped thousands and a fraction */
    NUMBER_DECIMAL, /* a lone '.' or ',' is the decimal mark */
};

enum number_fault {
    NUMBER_FINE,
    NUMBER_MALFORMED,

    /*
     * The number is like 1.234, and `style` does not yet tell what its mark means. This is also the
     * result for a count that has a fraction.
     */
    NUMBER_AMBIGUOUS
};

/*
 * Sets `*value` to an unsigned number: a sign is NUMBER_MALFORMED. Updates `style` with the marks
 * whose role is clear. So read a file's numbers once to learn the style, and again for the values.
 */
enum number_fault local_number_read(const char *text, enum number_kind kind,
                                    struct number_style *style, double *value);
