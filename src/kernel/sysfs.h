/*
 * Small reads of /proc and /sys. `path` is a printf format. `root` goes before it: "" for this
 * system, or a copy of another's tree. False means that a file is absent, unreadable or malformed.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cpu_list.h"
#include "base/vec.h"

/* $PERCH_SYSTEM_ROOT, or "". */
const char *sysfs_root(void);

/* Sets `text` to up to `size` - 1 bytes of the file, trimmed of white space; to "" on failure. */
bool sysfs_read(const char *root, char *text, size_t size, const char *path, ...) PRINTF_LIKE(4);

/* Replaces `contents` with the whole file, as it is. */
bool sysfs_read_all(const char *root, struct buffer *contents, const char *path, ...)
    PRINTF_LIKE(3);

/* Sets `*value` only on success. The file must hold just one number: decimal, or hex after 0x. */
bool sysfs_read_i64(const char *root, int64_t *value, const char *path, ...) PRINTF_LIKE(3);

/* The number in this system's /proc/sys/kernel/NAME, or `fallback` if it cannot be read. */
int64_t sysfs_kernel_setting(const char *name, int64_t fallback);

bool sysfs_read_cpus(const char *root, struct cpu_list *cpus, const char *path, ...) PRINTF_LIKE(3);

bool sysfs_exists(const char *root, const char *path, ...) PRINTF_LIKE(2);

/* Appends a directory's entries except hidden ones, in natural order: cpu2 before cpu10. */
bool sysfs_list(const char *root, struct arena *arena, string_vec *names, const char *path, ...)
    PRINTF_LIKE(4);

/* Never empty: without sysfs, it returns the CPUs that this thread may use. */
struct cpu_list sysfs_online_cpus(const char *root);
struct cpu_list sysfs_present_cpus(const char *root); /* also those that are offline */
