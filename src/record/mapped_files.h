/* The files that processes map, opened while they can still be reached. Any thread may call it. */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "kernel/maps.h"
#include "symbols/elf_image.h"

struct mapped_file {
    uint64_t identity; /* of this version of the file under this path */
    struct build_id build_id;
    struct elf_image *image; /* for the main thread to take; NULL if it is not ELF */
};

struct mapped_files {
    pthread_mutex_t lock;
    struct map by_identity;
    struct map by_mapping; /* the latest version, for when the process has gone */
};

void mapped_files_init(struct mapped_files *files);
void mapped_files_free(struct mapped_files *files);

/* Lives as long as `files`. NULL if the file cannot be reached and was never seen. */
struct mapped_file *mapped_files_open(struct mapped_files *files, int tid,
                                      const struct maps_entry *entry);

/* Stands in for the identity of a file that cannot be reached. */
uint64_t mapped_files_key(const struct maps_entry *entry);
