#include "kernel/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/vec.h"

#define DELETED_SUFFIX " (deleted)"

bool maps_parse_line(char *line, struct maps_entry *entry)
{
    char access[5] = "";
    int path_start = 0;

    line[strcspn(line, "\n")] = '\0';
    if (sscanf(line,
               "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %" SCNx32 ":%" SCNx32 " %" SCNu64 " %n",
               &entry->start, &entry->end, access, &entry->file_offset, &entry->device_major,
               &entry->device_minor, &entry->inode, &path_start) != 7)
        return false;
    entry->protection = (access[0] == 'r' ? PROT_READ : 0) | (access[1] == 'w' ? PROT_WRITE : 0) |
                        (access[2] == 'x' ? PROT_EXEC : 0);
    entry->flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    entry->path = line + path_start;
    return entry->start < entry->end;
}

int maps_each(int tid, void (*visit)(void *context, const struct maps_entry *entry), void *context)
{
    char line[PATH_MAX + 128];
    struct maps_entry entry;

    snprintf(line, sizeof(line), "/proc/%d/maps", tid);

    FILE *maps = fopen(line, "re");

    if (!maps)
        return -errno;
    while (fgets(line, sizeof(line), maps))
        if (maps_parse_line(line, &entry))
            visit(context, &entry);
    fclose(maps);
    return 0;
}

unsigned maps_path_length(const char *path)
{
    return (unsigned)(strlen(path) -
                      (text_ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0));
}

/* overlayfs and btrfs give stat another device than the mapping has, and may set high bits. */
static bool is_mapped_file(const struct stat *file, const struct maps_entry *entry)
{
    return S_ISREG(file->st_mode) &&
           (!entry->inode || (uint32_t)file->st_ino == (uint32_t)entry->inode);
}

static int open_if_mapped(const char *path, const struct maps_entry *entry)
{
    struct stat file;

    /* Look first: a mapping can be of a device, and opening one has effects. */
    if (stat(path, &file) != 0)
        return -errno;
    if (!is_mapped_file(&file, entry))
        return -ESTALE;

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0)
        return -errno;
    if (fstat(fd, &file) == 0 && is_mapped_file(&file, entry))
        return fd;
    close(fd);
    return -ESTALE;
}

int maps_open_file(int tid, const struct maps_entry *entry)
{
    char path[PATH_MAX + 64];
    int fd;

    snprintf(path, sizeof(path), "/proc/%d/root%s", tid, entry->path);
    if ((fd = open_if_mapped(path, entry)) >= 0 || !entry->inode)
        return fd;

    /* Only root may follow these links. */
    snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, entry->start,
             entry->end);
    if ((fd = open_if_mapped(path, entry)) >= 0)
        return fd;
    snprintf(path, sizeof(path), "/proc/%d/exe", tid);
    if ((fd = open_if_mapped(path, entry)) >= 0)
        return fd;

    /* The process may have gone already. */
    return open_if_mapped(entry->path, entry);
}
