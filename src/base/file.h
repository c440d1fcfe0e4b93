/* Small files read whole, and the stream that a command prints to. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

/*
 * Replaces `contents` with the file's; "-" is standard input. Works on /proc and /sys. A file of
 * more than `limit` bytes is refused with -EFBIG.
 */
int file_read(const char *path, size_t limit, struct buffer *contents, struct error *err);

/* Writes all of it, through interruptions. Returns 0 or -errno. */
int file_write_all(int fd, const void *bytes, size_t size);

/* Opens `path` for writing: "-" is standard output, and NULL is `fallback`. */
int output_open(const char *path, FILE *fallback, FILE **out, struct error *err);

/* For long output that nobody waits for line by line. Call it before the first write. */
void output_buffer_fully(FILE *out);

/* Flushes, closes all but the standard streams, and reports any write that failed on the way. */
int output_close(FILE *out, const char *path, struct error *err);

/* The last part of a path. */
const char *path_name(const char *path);
