/* Data files that the build compiles in: boards, cores' tables and the assets of views. */
#pragma once

#include "base/arena.h"

struct embedded_file {
    const char *path; /* relative to the source tree */
    const char *data; /* followed by a NUL byte */
    unsigned size;
    unsigned unpacked_size; /* not 0 if `data` is gzip: read it with embedded_text */
};

/* Sorted by path, and ended by a NULL path. */
extern const struct embedded_file embedded_files[];

/* NULL if there is none. */
const struct embedded_file *embedded_find(const char *path);

/* The file's text, which is unpacked into `arena` if need be. */
const char *embedded_text(const struct embedded_file *file, struct arena *arena);

/* Inflates gzip data into `out`. Returns the inflated size; 0 if damaged or over `limit` bytes. */
size_t embedded_unpack(const void *packed, size_t size, void *out, size_t limit);
