/* Helpers for files and paths: whole reads and writes, and closing at the end of a scope. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/*
 * Replaces `contents` with the file; "-" is standard input. Works on /proc and /sys. More than
 * `limit` bytes give -EFBIG. Marks the file as an input: see base/io/protected_files.h.
 */
int file_read(const char *path, size_t limit, struct buffer *contents, struct error *err);

/* Writes all the bytes, retrying after short writes and EINTR. Returns 0 or -errno. */
int file_write_all(int fd, const void *bytes, size_t size);

/* Creates the folders above `path` that are missing, as far as it can. */
void file_make_parents(const char *path, mode_t mode);

void file_close_at(const int *fd);
void file_close_stream_at(FILE **stream);

/* These close a local descriptor or stream at the end of its scope, unless it is -1 or NULL. */
#define AUTO_CLOSE __attribute__((cleanup(file_close_at)))
#define AUTO_FCLOSE __attribute__((cleanup(file_close_stream_at)))

/* What follows the last slash, inside `path`; all of `path` if it ends with a slash or has none. */
const char *path_name(const char *path);
