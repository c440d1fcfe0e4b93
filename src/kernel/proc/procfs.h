/*
 * The text files of /proc and /sys, on this machine or in a copy of them. Any file may be absent,
 * as on an old kernel or when a process has just exited, so absence is a value and not an error.
 */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/number.h"
#include "kernel/sysfs.h"

/* A number that the kernel did not give. */
#define PROCFS_MISSING ((uint64_t)INT64_MIN)

/* USER_HZ, the unit of CPU times in /proc, is the same on ARM and x86. */
#define PROCFS_TICK_S 0.01
#define PROCFS_TICK_NS (10 * NS_PER_MS)

/* Set `root`, to "" for this machine, and zero the rest. Paths start with a slash. */
struct procfs {
    struct buffer contents; /* first, so that AUTO_FREE works on a local struct procfs */
    const char *root;
};

void procfs_free(struct procfs *files);

/*
 * Returns the text of the whole file at a printf-style path, or NULL. The caller may modify the
 * text. It is valid until the next read through `files`.
 */
#define procfs_read(files, ...)                                     \
    (sysfs_read_all((files)->root, &(files)->contents, __VA_ARGS__) \
         ? buffer_text(&(files)->contents)                          \
         : NULL)

/* Opens a file that is too long to read whole; the caller closes it. NULL on failure. */
FILE *procfs_open(const struct procfs *files, const char *path);

/* Opens a directory, for the caller to close. NULL on failure. */
DIR *procfs_list(const struct procfs *files, const char *path);

/* This machine's /proc, and a process's /proc/PID/task, as procfs_list gives them. */
DIR *procfs_processes(void);
DIR *procfs_threads(int pid);

void procfs_close_list(DIR **directory);

/* Closes a local directory, unless it is NULL, when it leaves its scope. */
#define AUTO_CLOSEDIR __attribute__((cleanup(procfs_close_list)))

/*
 * Finds the next entry whose name is `prefix` followed by a number, and returns that number.
 * Returns -1 at the end, or if `directory` is NULL.
 */
int procfs_next_numbered(DIR *directory, const char *prefix);

/* Closes all descriptors but `kept_fd`, even the standard three. Does nothing without /proc. */
void procfs_close_all_but(int kept_fd);

/* The decimal number at the start of `text`, after blanks. PROCFS_MISSING if none, or for NULL. */
uint64_t procfs_number(const char *text);

/*
 * Finds the first line of the form "KEY: VALUE" or "KEY VALUE", and returns a pointer to VALUE.
 * Returns NULL if there is no such line, or if either argument is NULL.
 */
const char *procfs_find(const char *text, const char *key);

static inline uint64_t procfs_field(const char *text, const char *key)
{
    return procfs_number(procfs_find(text, key));
}

/* As procfs_field, but 0 if it is missing. */
uint64_t procfs_field_or_zero(const char *text, const char *key);

/* Cuts the next word from `*rest`, in place. "" at the end. */
char *procfs_word(char **rest);

/* Splits `line` in place into `count` words. Missing words are "". */
void procfs_split(char *line, char **words, size_t count);

/* Nanoseconds since boot, suspended time included. 0 if a copied tree lacks /proc/uptime. */
uint64_t procfs_uptime_ns(struct procfs *files);

/* Declares `line` for each line of `text`, which is cut up in place and may be NULL. */
#define procfs_each_line(line, text) \
    for (char *rest_ = (text), *line = strsep(&rest_, "\n"); line; line = strsep(&rest_, "\n"))
