/* A live process's mappings, from /proc/PID/maps, and the files behind them. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/vec.h"

struct maps_entry {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t inode; /* 0 if unknown, as in the records of kernels before 3.16 */
    uint32_t device_major, device_minor;
    uint32_t protection; /* PROT_* */
    uint32_t flags;      /* MAP_SHARED or MAP_PRIVATE */
    const char *path;    /* "" for anonymous memory */
    bool is_copy;        /* not the file itself, but a copy of its code: see maps_list_code */
};

/* Reads the mappings of a thread's process, from the lowest. Set `tid`, and zero the rest. */
struct maps_reader {
    int tid;
    FILE *file;
    struct maps_entry entry;
    char line[PATH_MAX + 128];
};

/* The next entry, valid until the next call. NULL at the end, or if the process is unreadable. */
const struct maps_entry *maps_next(struct maps_reader *maps);
void maps_close(struct maps_reader *maps);

struct maps_list {
    VEC(struct maps_entry) entries;
    struct arena paths;
};

/*
 * Appends the executable mappings that start below `limit`. Memory that replaced a file's code at
 * the same address, such as huge pages, is listed as a mapping of that file, with `is_copy` set.
 */
void maps_list_code(int tid, uint64_t limit, struct maps_list *list);
void maps_list_free(struct maps_list *list);

/*
 * Opens the regular file behind a mapping, even if it was replaced or is in another mount
 * namespace. A MAP_PRIVATE ELF file that cannot be opened is copied from the process's memory. With
 * an `inode` of 0, opens whatever file now has the path. Returns a descriptor or -errno.
 */
int maps_open_file(int tid, const struct maps_entry *entry);

/* The length of a mapping's path without the kernel's " (deleted)". */
unsigned maps_path_length(const char *path);
