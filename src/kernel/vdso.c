#include "kernel/vdso.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "kernel/maps.h"

#define LARGEST_VDSO (1 * MIB)

static bool read_from_process(int tid, uint64_t start, size_t length, struct buffer *image)
{
    char path[40];

    snprintf(path, sizeof(path), "/proc/%d/mem", tid);

    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;

    bool is_whole =
        pread(fd, buffer_extend(image, length), length, (off_t)start) == (ssize_t)length;

    close(fd);
    return is_whole;
}

static void find_own(void *context, const struct maps_entry *entry)
{
    if (strcmp(entry->path, "[vdso]") == 0)
        *(struct maps_entry *)context = *entry;
}

bool vdso_read(int tid, uint64_t start, uint64_t length, struct buffer *image)
{
    struct maps_entry own = {0};

    if (length > LARGEST_VDSO)
        return false;

    /* Ours needs no permission, and is there after the process has gone. */
    maps_each(getpid(), find_own, &own);
    if (own.end - own.start != length || (own.start > UINT32_MAX) != (start > UINT32_MAX))
        return read_from_process(tid, start, (size_t)length, image);
    buffer_put(image, (const void *)(uintptr_t)own.start, (size_t)length);
    return true;
}
