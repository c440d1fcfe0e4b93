/*
 * The units of a series' weights, and how each view shows them. A new unit needs only a constant
 * here and a row in the table in weight_unit.c.
 */
#pragma once

#include "base/buffer.h"
#include "base/number.h"

enum weight_unit_id {
    UNIT_SAMPLES,
    UNIT_EVENTS,
    UNIT_NANOSECONDS,
    UNIT_BYTES,
    UNIT_BLOCKS,
    UNIT_CALLS,
    UNIT_COUNT
};

struct weight_unit {
    const char *name;  /* in JSON */
    const char *title; /* of a report's column of weights */
    const char *noun;  /* singular, such as "block"; NULL to use the event's name */
    struct number_text (*format)(uint64_t weight);

    /*
     * `diff` divides a weight by `per_symbol` to express it in `symbol`, which is "s" or "B". The
     * symbol of a plain count is "".
     */
    const char *symbol;
    uint64_t per_symbol;

    const char *pprof_unit;
    const char *callgrind_suffix; /* follows the event's name */
    const char *firefox_type;     /* the Firefox Profiler's weightType */
    uint64_t per_firefox_weight;  /* this export divides weights by it */
    uint64_t per_folded_weight;   /* likewise for folded stacks, unless the series is sampled */
};

extern const struct weight_unit weight_units[UNIT_COUNT];

/* The unit whose symbol this is. NULL for a plain count, and for a symbol that no unit has. */
const struct weight_unit *weight_unit_of_symbol(const char *symbol);

/* Appends "12.3 ms", "3.9 KiB", "10 blocks" or, using `event`, "1,234 cycles". */
void weight_append(const struct weight_unit *unit, uint64_t weight, const char *event,
                   struct buffer *text);
