/* Sizes a recording's buffers from the available memory, leaving the measured program its own. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Sizes are in bytes. `chosen_rings` replaces `rings` when -m is given. */
struct memory_budget {
    uint64_t available; /* at the start */
    size_t rings;       /* all the sample rings together, when perch chooses their size */
    size_t chosen_rings;
    size_t queue;
    size_t file_copies;
    uint64_t capture_in_ram;
    bool has_room_for_kernel_names;
    uint64_t ample_until_ns; /* it cannot run out before then */
};

/* Fails if not even the smallest recording fits. */
int memory_budget_make(struct memory_budget *budget, struct error *err);

/* Whether so little is left that the recording has to end. */
bool memory_is_nearly_out(struct memory_budget *budget, uint64_t now_ns);
