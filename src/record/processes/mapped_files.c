#include "record/processes/mapped_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "kernel/thread.h"
#include "record/priority.h"

/* docs/reference/record.md states these. */
#define LARGEST_COPY (4 * MIB)
#define RECENT_NS (3600 * NS_PER_S)

#define BUILD_ID_REACH (64 * KIB)
#define READY_IMAGE_LIMIT 32

struct file_request {
    int tid;
    uint64_t key; /* from mapped_files_key */
    struct maps_entry entry;
    uint64_t mapped_ns;
    struct mapped_file *file;
    char path[];
};

uint64_t mapped_files_key(const struct record_mapping *mapping)
{
    uint64_t key =
        hash_mix(mapping->inode) ^ map_pair(mapping->device_major, mapping->device_minor);

    for (unsigned i = 0, length = maps_path_length(mapping->path); i < length; i++)
        key = hash_mix(key + (uint8_t)mapping->path[i]);
    return key;
}

static uint64_t modified_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;
}

/* An inode number alone is not enough: cp writes over a file, and numbers are used again. */
static uint64_t version_of(const struct stat *status)
{
    return hash_mix(hash_mix(modified_ns(status)) + (uint64_t)status->st_size);
}

/* A time in the future says only that the board's clock is wrong. */
static bool was_modified_within(const struct stat *status, uint64_t span_ns)
{
    return clock_ns(CLOCK_REALTIME) - modified_ns(status) < span_ns;
}

bool mapped_file_was_rewritten(const struct mapped_file *file, const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_ino == file->inode &&
           version_of(&status) != file->version;
}

/* The system's own files are many, and are seldom overwritten or unmounted. */
static bool is_worth_copying(const char *path, const struct stat *status)
{
    static const char *const system_folders[] = {"/usr/", "/lib", "/bin/", "/sbin/"};
    bool is_system = array_find(folder, system_folders, text_starts_with(path, *folder));

    return (uint64_t)status->st_size <= LARGEST_COPY &&
           (!is_system || was_modified_within(status, RECENT_NS));
}

/* A copy keeps neither the file nor its mount busy, and outlasts a write to the file. */
static struct elf_image *read_image(int fd, const char *path, const struct stat *status,
                                    size_t copy_budget)
{
    struct elf_image *mapped, *copy;
    struct error ignored;

    if (elf_image_open(fd, path, &mapped, &ignored) != 0)
        return NULL;
    if (!is_worth_copying(path, status) || mapped->size > copy_budget ||
        elf_image_from_memory(mapped->bytes, mapped->size, path, &copy, &ignored) != 0)
        return mapped;
    elf_image_close(mapped);
    return copy;
}

static const uint8_t *find_build_id(const struct elf_image *image)
{
    const struct build_id *id = &image->build_id;

    if (image->copy || !id->size)
        return NULL;
    return memmem(image->bytes, MIN(image->size, BUILD_ID_REACH), id->bytes, id->size);
}

/* A copy that was made from the process's memory is new, but has another inode. */
static bool was_written_since_mapped(const struct file_request *request, const struct stat *status)
{
    return request->mapped_ns && (uint32_t)status->st_ino == (uint32_t)request->entry.inode &&
           was_modified_within(status, clock_ns(CLOCK_MONOTONIC) - request->mapped_ns);
}

/* Called with the lock, which it lets go of while it reads. NULL if the file changed meanwhile. */
static struct mapped_file *find_or_read(struct mapped_files *files,
                                        const struct file_request *request, int fd,
                                        const struct stat *status)
{
    uint64_t identity = hash_mix(request->key + version_of(status));
    struct mapped_file *file = map_get(&files->by_identity, identity);
    size_t copy_budget = files->copy_budget;
    bool is_far_ahead = files->last_done - files->last_taken > READY_IMAGE_LIMIT;
    struct stat after;

    if (file && file->is_open)
        return file;
    pthread_mutex_unlock(&files->lock);

    struct elf_image *image = read_image(fd, request->path, status, copy_budget);
    const uint8_t *mapped_build_id = image ? find_build_id(image) : NULL;
    bool is_stale = fstat(fd, &after) != 0 || version_of(&after) != version_of(status) ||
                    was_written_since_mapped(request, status);

    /* What is not ELF, such as a JIT's heap, is written all the time and gives no names. */
    if (is_stale && image) {
        elf_image_close(image);
        pthread_mutex_lock(&files->lock);
        return NULL;
    }
    if (image && is_far_ahead)
        elf_image_suspend(image);
    pthread_mutex_lock(&files->lock);
    if (!file)
        file = map_put(&files->by_identity, identity)->pointer = memory_alloc(1, sizeof(*file));
    file->identity = identity;
    file->inode = status->st_ino;
    file->version = version_of(status);
    file->is_open = true;
    file->is_elf = image;
    file->image = image;
    file->mapped_build_id = mapped_build_id;
    if (image) {
        file->build_id = image->build_id;
        file->copied_size = image->copy ? image->size : 0;
        files->copy_budget -= MIN(file->copied_size, files->copy_budget);
    }
    return file;
}

/* Called with the lock. */
static void serve(struct mapped_files *files, struct file_request *request)
{
    struct stat status;

    pthread_mutex_unlock(&files->lock);

    int fd = maps_open_file(request->tid, &request->entry);
    bool is_reached = fd >= 0 && fstat(fd, &status) == 0;

    pthread_mutex_lock(&files->lock);
    if (is_reached) {
        request->file = find_or_read(files, request, fd, &status);
        map_put(&files->by_mapping, request->key)->pointer = request->file;
    } else {
        request->file = map_get(&files->by_mapping, request->key);
    }
    if (request->file)
        request->file->requests++;
    pthread_mutex_unlock(&files->lock);
    if (fd >= 0)
        close(fd);
    pthread_mutex_lock(&files->lock);
}

/* Called with the lock. Serves the oldest request, or waits if there is none to begin. */
static void serve_or_wait(struct mapped_files *files)
{
    if (files->is_serving || files->last_done == files->last_request) {
        pthread_cond_wait(&files->changed, &files->lock);
        return;
    }
    files->is_serving = true;
    serve(files, map_get(&files->requests, files->last_done + 1));
    files->is_serving = false;
    files->last_done++;
    pthread_cond_broadcast(&files->changed);
}

static void *serve_until_closed(void *context)
{
    struct mapped_files *files = context;

    priority_raise_reader();
    pthread_mutex_lock(&files->lock);
    while (!files->is_closing)
        serve_or_wait(files);
    pthread_mutex_unlock(&files->lock);
    return NULL;
}

int mapped_files_open(struct mapped_files *files, size_t copy_budget, struct error *err)
{
    *files = (struct mapped_files){.changed = PTHREAD_COND_INITIALIZER, .copy_budget = copy_budget};
    priority_lock_init(&files->lock);

    int code = thread_start(&files->thread, serve_until_closed, files);

    files->has_thread = !code;
    return code ? error_os(err, code, "start the file-opening thread") : 0;
}

void mapped_files_close(struct mapped_files *files)
{
    if (!files->has_thread)
        return;
    pthread_mutex_lock(&files->lock);
    files->is_closing = true;
    pthread_cond_broadcast(&files->changed);
    pthread_mutex_unlock(&files->lock);
    pthread_join(files->thread, NULL);
    map_each (entry, &files->by_identity)
        elf_image_close(((struct mapped_file *)entry->pointer)->image);
    map_free_with_values(&files->requests);
    map_free_with_values(&files->by_identity);
    map_free(&files->by_mapping);
    pthread_cond_destroy(&files->changed);
    pthread_mutex_destroy(&files->lock);
    files->has_thread = false;
}

uint64_t mapped_files_request(struct mapped_files *files, int tid,
                              const struct record_mapping *mapping, uint64_t mapped_ns)
{
    size_t path_size = strlen(mapping->path) + 1;
    struct file_request *request = memory_alloc(1, sizeof(*request) + path_size);

    *request = (struct file_request){.tid = tid,
                                     .key = mapped_files_key(mapping),
                                     .entry = {.start = mapping->start,
                                               .end = mapping->start + mapping->length,
                                               .file_offset = mapping->file_offset,
                                               .inode = mapping->inode,
                                               .device_major = mapping->device_major,
                                               .device_minor = mapping->device_minor,
                                               .flags = mapping->flags},
                                     .mapped_ns = mapped_ns};
    request->entry.path = memcpy(request->path, mapping->path, path_size);
    pthread_mutex_lock(&files->lock);

    uint64_t number = ++files->last_request;

    map_put(&files->requests, number)->pointer = request;
    pthread_cond_broadcast(&files->changed);
    pthread_mutex_unlock(&files->lock);
    return number;
}

struct mapped_file *mapped_files_take(struct mapped_files *files, uint64_t number,
                                      struct elf_image **image)
{
    pthread_mutex_lock(&files->lock);

    /* A runaway real-time thread can keep the serving thread from ever starting. */
    while (files->last_done < number)
        serve_or_wait(files);

    AUTO_FREE struct file_request *request = map_get(&files->requests, number);
    struct mapped_file *file = request->file;

    map_remove(&files->requests, number);
    files->last_taken = MAX(files->last_taken, number);
    *image = file ? file->image : NULL;
    if (file) {
        file->image = NULL;
        file->requests--;
    }
    pthread_mutex_unlock(&files->lock);
    if (*image)
        elf_image_resume(*image);
    return file;
}

bool mapped_files_release(struct mapped_files *files, struct mapped_file *file, bool insist)
{
    pthread_mutex_lock(&files->lock);

    bool may_close = insist || !file->requests;

    if (may_close) {
        file->is_open = false;
        files->copy_budget += file->copied_size;
        file->copied_size = 0;
    }
    pthread_mutex_unlock(&files->lock);
    return may_close;
}
