/* A comparison as typed after --when or --fail-if: l2_mpki>20, ipc < -5%. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct condition {
    const char *text; /* the whole condition */
    const char *name; /* before the last < or > */
    bool is_above;    /* > rather than < */
    bool allows_equal;
    const char *amount; /* after the sign and any =, without a final % */
    bool is_percent;
};

/* Sets *condition, with its strings in `arena`. The caller parses `amount`: it knows the unit. */
int condition_parse(const char *text, struct arena *arena, struct condition *condition,
                    struct error *err);

/* Compares `value` with `limit`, the parsed amount. Ignores `is_percent`. False for a NaN. */
bool condition_holds(const struct condition *condition, double value, double limit);
