/* The source files that debug information names, wherever they have moved to. */
#pragma once

#include <time.h>

#include "base/buffer.h"
#include "base/error.h"
#include "symbols/symbol_sources.h"

/* A zeroed one is empty. */
struct source_file {
    char *path; /* where it was found; not clean text */
    time_t modified;
    struct buffer contents;
    VEC(size_t) line_starts;
};

/*
 * Looks for `path` through `maps` (OLD=NEW; not NULL), then in the sysroot and symbol trees, then
 * as it is. Returns -ENOENT if it is nowhere. Call source_file_close even if this fails.
 */
int source_file_open(struct source_file *file, const char *path, const string_vec *maps,
                     const struct symbol_sources *sources, struct error *err);
void source_file_close(struct source_file *file);

/*
 * Appends a line as clean text, with its tabs expanded. Only its first 1000 bytes are used. Lines
 * count from 1. Returns false if the file has no such line.
 */
bool source_file_append_line(const struct source_file *file, unsigned line, struct buffer *text);
