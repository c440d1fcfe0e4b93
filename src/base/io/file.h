/* Small files, read and written whole. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/*
 * Replaces `contents` with the file's; "-" is standard input. Works on /proc and /sys. A file of
 * more than `limit` bytes is refused with -EFBIG.
 */
int file_read(const char *path, size_t limit, struct buffer *contents, struct error *err);

/* Writes all the bytes, retrying after short writes and EINTR. Returns 0 or -errno. */
int file_write_all(int fd, const void *bytes, size_t size);

/* Creates the folders above `path` that are missing, as far as it can. */
void file_make_parents(const char *path, mode_t mode);

void file_close_at(const int *fd);
void file_close_stream_at(FILE **stream);

/* These close a local descriptor or stream, if it is open, when it leaves its scope. */
#define AUTO_CLOSE __attribute__((cleanup(file_close_at)))
#define AUTO_FCLOSE __attribute__((cleanup(file_close_stream_at)))

/* The last part of a path. */
const char *path_name(const char *path);
