#include "kernel/proc/touched_pages.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"

#define PRESENT_OR_SWAPPED (3ULL << 62)

enum {
    PAGES_PER_READ = 512
};

int touched_pages_open(int tid)
{
    return open(format_short("/proc/%d/pagemap", tid).text, O_RDONLY | O_CLOEXEC);
}

uint64_t touched_pages_next(int pagemap, uint64_t *start, uint64_t end)
{
    uint64_t entries[PAGES_PER_READ], size = SYSTEM_PAGE_SIZE;

    while (*start < end) {
        uint64_t page = *start / size;
        size_t count = (size_t)MIN((end - 1) / size - page + 1, PAGES_PER_READ), first = 0;

        if (pread(pagemap, entries, count * sizeof(*entries), (off_t)(page * sizeof(*entries))) !=
            (ssize_t)(count * sizeof(*entries)))
            return end;
        while (first < count && !(entries[first] & PRESENT_OR_SWAPPED))
            first++;

        size_t last = first;

        while (last < count && entries[last] & PRESENT_OR_SWAPPED)
            last++;
        *start = MIN(MAX(*start, (page + first) * size), end);
        if (last > first)
            return MIN((page + last) * size, end);
    }
    return end;
}
