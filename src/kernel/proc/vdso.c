#include "kernel/proc/vdso.h"

#include <string.h>
#include <unistd.h>

#include "kernel/proc/maps.h"
#include "kernel/proc/process_memory.h"

#define LARGEST_VDSO (1 * MIB)

bool vdso_read(int tid, uint64_t start, uint64_t length, struct buffer *image)
{
    AUTO_FREE_WITH(maps_close) struct maps_reader maps = {.tid = getpid()};
    const struct maps_entry *own;

    if (length > LARGEST_VDSO)
        return false;

    /* Prefer perch's own vDSO: it needs no permission, and outlasts the process. */
    while ((own = maps_next(&maps)) && strcmp(own->path, "[vdso]") != 0)
        continue;
    if (!own || own->end - own->start != length ||
        (own->start > UINT32_MAX) != (start > UINT32_MAX))
        return process_memory_read(tid, start, buffer_extend(image, (size_t)length),
                                   (size_t)length) == length;
    buffer_put(image, (const void *)(uintptr_t)own->start, (size_t)length);
    return true;
}
