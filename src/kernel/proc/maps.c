#include "kernel/proc/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/text.h"
#include "kernel/proc/loaded_elf.h"
#include "kernel/proc/procfs.h"

#define DELETED_SUFFIX " (deleted)"

/* In place, so the path points into `line`. False if it is malformed. */
static bool parse_line(char *line, struct maps_entry *entry)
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

const struct maps_entry *maps_next(struct maps_reader *maps)
{
    maps->file = maps->file ?: fopen(format_short("/proc/%d/maps", maps->tid).text, "re");
    while (maps->file && fgets(maps->line, sizeof(maps->line), maps->file)) {
        if (parse_line(maps->line, &maps->entry))
            return &maps->entry;
    }
    return NULL;
}

void maps_close(struct maps_reader *maps)
{
    file_close_stream_at(&maps->file);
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

/* Only root may follow these links. */
static int open_range(int tid, const struct maps_entry *entry)
{
    return open_if_mapped(
        format_short("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, entry->start, entry->end).text,
        entry);
}

/* Inode numbers repeat across file systems, so the link must have the mapping's path too. */
static int open_descriptor(int tid, const struct maps_entry *entry)
{
    size_t length = maps_path_length(entry->path);
    AUTO_CLOSEDIR DIR *folder = opendir(format_short("/proc/%d/fd", tid).text);
    char target[PATH_MAX];
    int fd = folder ? -ENOENT : -errno;

    for (int number; fd < 0 && (number = procfs_next_numbered(folder, "")) >= 0;) {
        struct number_text link = format_short("/proc/%d/fd/%d", tid, number);

        if (readlink(link.text, target, sizeof(target)) >= (ssize_t)length &&
            memcmp(target, entry->path, length) == 0)
            fd = open_if_mapped(link.text, entry);
    }
    return fd;
}

static bool is_same_file(const struct maps_entry *left, const struct maps_entry *right)
{
    return left->inode == right->inode && left->device_major == right->device_major &&
           left->device_minor == right->device_minor;
}

/* The loader first maps a library whole, then piece by piece: the record's range may be gone. */
static int open_without_path(int tid, const struct maps_entry *entry)
{
    AUTO_FREE_WITH(maps_close) struct maps_reader maps = {.tid = tid};
    const struct maps_entry *first;
    int fd;

    /* A small file's other segments may start at offset 0 too, but they come later. */
    while ((first = maps_next(&maps)) && (!is_same_file(first, entry) || first->file_offset))
        continue;
    if ((first && (fd = open_range(tid, first)) >= 0) || (fd = open_descriptor(tid, entry)) >= 0)
        return fd;
    return first ? loaded_elf_copy(tid, first->start) : fd;
}

int maps_open_file(int tid, const struct maps_entry *entry)
{
    char path[PATH_MAX + 64];
    int fd;

    snprintf(path, sizeof(path), "/proc/%d/root%s", tid, entry->path);
    if ((fd = open_if_mapped(path, entry)) >= 0 || !entry->inode ||
        (fd = open_range(tid, entry)) >= 0 ||
        (fd = open_if_mapped(format_short("/proc/%d/exe", tid).text, entry)) >= 0)
        return fd;

    /* The process may have gone already. */
    if ((fd = open_if_mapped(entry->path, entry)) >= 0 || entry->flags & MAP_SHARED)
        return fd;
    return open_without_path(tid, entry);
}

static bool may_be_copy(const struct maps_entry *entry)
{
    return !entry->path[0] || text_starts_with(entry->path, "[anon:") ||
           text_ends_with(entry->path, DELETED_SUFFIX);
}

/* The file's other segments are still mapped, on one side of the copy or on both. */
static bool restore_from(int tid, const struct maps_entry *neighbour, struct maps_entry *copy)
{
    struct loaded_range mapped = {neighbour->start, neighbour->end, neighbour->file_offset};
    struct loaded_range code = {copy->start, copy->end, 0};

    if (!neighbour->inode || neighbour->flags == MAP_SHARED || is_same_file(neighbour, copy))
        return false;

    AUTO_CLOSE int fd = maps_open_file(tid, neighbour);

    if (fd < 0 || !loaded_elf_find_code(tid, fd, mapped, &code))
        return false;
    *copy = *neighbour;
    copy->start = code.start;
    copy->end = code.end;
    copy->file_offset = code.file_offset;
    copy->protection = PROT_READ | PROT_EXEC;
    copy->is_copy = true;
    return true;
}

void maps_list_code(int tid, uint64_t limit, struct maps_list *list)
{
    AUTO_FREE_WITH(maps_close) struct maps_reader maps = {.tid = tid};
    AUTO_FREE VEC(struct maps_entry) all = {0};

    for (const struct maps_entry *entry; (entry = maps_next(&maps)) && entry->start < limit;) {
        if (entry->protection)
            vec_push(&all, *entry)->path = arena_string(&list->paths, entry->path);
    }
    vec_each (entry, &all) {
        if (!(entry->protection & PROT_EXEC))
            continue;
        if (may_be_copy(entry) && (entry == all.items || !restore_from(tid, entry - 1, entry)) &&
            entry != vec_last(&all))
            restore_from(tid, entry + 1, entry);
        vec_push(&list->entries, *entry);
    }
}

void maps_list_free(struct maps_list *list)
{
    vec_free(&list->entries);
    arena_free(&list->paths);
}
