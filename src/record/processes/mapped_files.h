/*
 * The files that processes map. A thread opens each while it can still be reached, so that slow
 * storage never holds up the reading of the rings.
 */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "capture/format/record.h"
#include "kernel/proc/maps.h"
#include "symbols/elf/elf_image.h"

/* One version of a file. It is freed by mapped_files_close. */
struct mapped_file {
    uint64_t identity; /* a hash of its path, inode, size and time */
    bool is_elf;
    struct build_id build_id;
    const uint8_t *mapped_build_id; /* the build-id's bytes in an mmapped image; or NULL */

    /* Private. */
    uint64_t inode;
    uint64_t version;        /* a hash of its size and time */
    struct elf_image *image; /* until the main thread takes it */
    bool is_open;            /* its image is here or with the main thread, or it is not ELF */
    size_t requests;         /* requests that resolved to this file and are not yet taken */
    size_t copied_size;
};

/* It must not move once it is open. */
struct mapped_files {
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* for all below; never held during input or output */
    pthread_cond_t changed;
    bool is_closing;
    bool is_serving; /* some thread is working on the request after `last_done` */
    struct map by_identity;
    struct map by_mapping; /* the latest version, for when the process has gone */
    struct map requests;   /* by number */
    uint64_t last_request, last_done, last_taken;
    size_t copy_budget;
};

/*
 * Starts the thread that opens files. It copies small files into memory, except for system files
 * that have not changed lately. Together, the live copies take at most `copy_budget` bytes.
 */
int mapped_files_open(struct mapped_files *files, size_t copy_budget, struct error *err);
void mapped_files_close(struct mapped_files *files);

/*
 * Queues a file to be opened, without waiting. Any thread may call it. Returns the request's number
 * for mapped_files_take, which is never 0.
 *
 * `mapped_ns` is when the file was mapped, on CLOCK_MONOTONIC, or 0 if that is unknown. An ELF file
 * that was written after that time is refused.
 */
uint64_t mapped_files_request(struct mapped_files *files, int tid,
                              const struct record_mapping *mapping, uint64_t mapped_ns);

/*
 * Waits until the request is served, and returns its file. Returns NULL if the file is unreachable
 * or has changed. Call it exactly once for each request. It sets *image, which the caller then
 * owns. *image is NULL if the file is not ELF, or if an earlier call has taken its image.
 */
struct mapped_file *mapped_files_take(struct mapped_files *files, uint64_t number,
                                      struct elf_image **image);

/*
 * Call it before closing the file's image. If it returns false, a pending request needs the image,
 * so keep it open. With `insist` it always returns true, and that request gets no image.
 */
bool mapped_files_release(struct mapped_files *files, struct mapped_file *file, bool insist);

/* Whether the file at `path` is this one, and has been written to since it was opened. */
bool mapped_file_was_rewritten(const struct mapped_file *file, const char *path);

/* A hash of the path, device and inode: the `identity` to use if the file cannot be reached. */
uint64_t mapped_files_key(const struct record_mapping *mapping);
