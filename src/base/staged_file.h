/* An output that replaces an older file only once it is whole. A zeroed one is closed. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct staged_file {
    FILE *out;
    const char *path;
    char *draft; /* NULL for a standard stream, a device, a pipe or a link: those are written to */
};

/* `path` and `fallback` are as for output_open. */
int staged_file_open(struct staged_file *file, const char *path, FILE *fallback, struct error *err);

/* Closes it and puts it in place. On failure the older file stays. */
int staged_file_commit(struct staged_file *file, struct error *err);
void staged_file_discard(struct staged_file *file);

/* Finds out before long work whether `path` can be written, and leaves it as it is. */
int staged_file_check(const char *path, struct error *err);
