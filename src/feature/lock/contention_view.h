/* The output of `lock contention`, as text or JSON. Call contention_finish first. */
#pragma once

#include <stdio.h>

#include "feature/lock/contention.h"

struct contention_layout {
    bool shows_idle;      /* also list waits that are not for a lock, such as on conditions */
    uint64_t row_limit;   /* the most locks to print; JSON has all */
    uint64_t depth_limit; /* the most frames to print; JSON has all */
};

void contention_print(struct contention *contention, const struct contention_layout *layout,
                      FILE *out);
void contention_write_json(struct contention *contention, const struct contention_layout *layout,
                           FILE *out);
