/* Limits a recording's buffers to shares of the available memory, to spare the measured program. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Upper limits, in bytes. Nothing is allocated or reserved. */
struct memory_budget {
    uint64_t available;     /* at the start */
    size_t rings;           /* all the sample rings together, when their size is automatic */
    size_t requested_rings; /* the same, when -m gives their size */
    size_t queue;
    size_t file_copies;      /* for copies of mapped files */
    uint64_t capture_in_ram; /* for a capture on a file system in RAM, such as tmpfs */
    bool has_room_for_kernel_names;
    bool has_room_for_long_window; /* of the compressor */
    uint64_t ample_until_ns;       /* memory_is_nearly_out does not look again before then */
};

/* Fails if less than 8 MiB is available. */
int memory_budget_make(struct memory_budget *budget, struct error *err);

/* Whether under 2 MiB is left, so that the recording must end. `now_ns` is on CLOCK_MONOTONIC. */
bool memory_is_nearly_out(struct memory_budget *budget, uint64_t now_ns);
