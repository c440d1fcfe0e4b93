/*
 * Opens files at paths that came from a capture, and so cannot be trusted. A path is taken as if
 * `root` were "/": neither a link nor ".." leads out of it. A `root` of "" confines nothing.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* The resolved path, `root` included, which the caller frees; or NULL with errno set. */
char *rooted_path_resolve(const char *root, const char *path);

/*
 * Returns a descriptor to read from, or -errno: -ENOENT if nothing is there. Devices, FIFOs and
 * files of /proc or /sys are refused without being opened. On success sets *resolved, which the
 * caller frees; `resolved` may be NULL. The file is passed to protect_input.
 */
int rooted_file_open(const char *root, const char *path, char **resolved, struct error *err);

/* As rooted_file_open, but returns a FILE, or NULL with errno set. */
FILE *rooted_file_open_text(const char *root, const char *path, struct error *err);

/* True if `root` + `path` does not exist, or is the very file that rooted_file_open would open. */
bool rooted_file_is_harmless(const char *root, const char *path);
