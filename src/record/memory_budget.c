#include "record/memory_budget.h"

#include "base/number.h"
#include "kernel/proc/memory_room.h"

/* docs/reference/record.md states these. */
#define LEAST_TO_START (8 * MIB)
#define LEAST_TO_GO_ON (2 * MIB)
#define LEAST_FOR_KERNEL_NAMES (24 * MIB)
#define LEAST_FOR_LONG_WINDOW (128 * MIB)
#define LARGEST_RINGS (64 * MIB)
#define LARGEST_QUEUE (64 * MIB)
#define LARGEST_COPIES (8 * MIB)

/* Faster than a program can fault pages in. It spaces out the checks, which read many files. */
#define MOST_BYTES_TAKEN_PER_NS 16

int memory_budget_make(struct memory_budget *budget, struct error *err)
{
    uint64_t available = memory_available();

    if (available < LEAST_TO_START) {
        error_set(err, ENOMEM, "recording needs %s of memory, and only %s is available",
                  format_size(LEAST_TO_START).text, format_size(available).text);
        return error_remedy(err,
                            "Free some, or raise the limit of perch's cgroup. `perch stat` needs "
                            "far less.");
    }
    *budget = (struct memory_budget){
        .available = available,
        .rings = (size_t)MIN(available / 8, LARGEST_RINGS),
        .requested_rings = (size_t)MIN(available / 2, SIZE_MAX),
        .queue = (size_t)MIN(available / 8, LARGEST_QUEUE),
        .file_copies = (size_t)MIN(available / 16, LARGEST_COPIES),
        .capture_in_ram = (available - LEAST_TO_START / 2) / 2,
        .has_room_for_kernel_names = available >= LEAST_FOR_KERNEL_NAMES,
        .has_room_for_long_window = available >= LEAST_FOR_LONG_WINDOW,
    };
    return 0;
}

bool memory_is_nearly_out(struct memory_budget *budget, uint64_t now_ns)
{
    if (now_ns < budget->ample_until_ns)
        return false;

    uint64_t available = memory_available();

    budget->ample_until_ns = now_ns + available / MOST_BYTES_TAKEN_PER_NS;
    return available < LEAST_TO_GO_ON;
}
