/* A loop whose length in instructions no compiler can change, for testing a PMU. */
#pragma once

#include <stdint.h>

enum {
    KNOWN_LOOP_INSTRUCTIONS = 2 /* in each pass */
};

/* `passes` is at least 1. It is never Thumb code, so a uprobe can be put at its address. */
void known_loop(uint32_t passes);
