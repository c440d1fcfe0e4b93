#include "record/mapped_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include "record/priority.h"

void mapped_files_init(struct mapped_files *files)
{
    *files = (struct mapped_files){0};
    priority_lock_init(&files->lock);
}

void mapped_files_free(struct mapped_files *files)
{
    map_each (entry, &files->by_identity) {
        struct mapped_file *file = entry->pointer;

        elf_image_close(file->image);
        free(file);
    }
    map_free(&files->by_identity);
    map_free(&files->by_mapping);
    pthread_mutex_destroy(&files->lock);
}

uint64_t mapped_files_key(const struct maps_entry *entry)
{
    uint64_t key = hash_mix(entry->inode) ^ map_pair(entry->device_major, entry->device_minor);

    for (unsigned i = 0, length = maps_path_length(entry->path); i < length; i++)
        key = hash_mix(key + (uint8_t)entry->path[i]);
    return key;
}

/* An inode number alone is not enough: cp writes over a file, and numbers are used again. */
static uint64_t identity_of(uint64_t key, const struct stat *status)
{
    uint64_t modified_ns =
        (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;

    return hash_mix(hash_mix(key + modified_ns) + (uint64_t)status->st_size);
}

static struct mapped_file *find_or_read(struct mapped_files *files, uint64_t identity, int fd,
                                        const char *path)
{
    struct map_entry *known = map_put(&files->by_identity, identity);
    struct error ignored;

    if (known->pointer)
        return known->pointer;

    struct mapped_file *file = memory_alloc(1, sizeof(*file));

    file->identity = identity;
    if (elf_image_open(fd, path, &file->image, &ignored) == 0)
        file->build_id = file->image->build_id;
    else
        file->image = NULL;
    known->pointer = file;
    return file;
}

struct mapped_file *mapped_files_open(struct mapped_files *files, int tid,
                                      const struct maps_entry *entry)
{
    uint64_t key = mapped_files_key(entry);
    int fd = maps_open_file(tid, entry);
    struct mapped_file *file;
    struct stat status;

    pthread_mutex_lock(&files->lock);
    if (fd >= 0 && fstat(fd, &status) == 0) {
        file = find_or_read(files, identity_of(key, &status), fd, entry->path);
        map_put(&files->by_mapping, key)->pointer = file;
    } else {
        file = map_get(&files->by_mapping, key);
    }
    pthread_mutex_unlock(&files->lock);
    if (fd >= 0)
        close(fd);
    return file;
}
