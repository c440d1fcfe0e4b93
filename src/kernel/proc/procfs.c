#include "kernel/proc/procfs.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io/protected_files.h"
#include "base/number.h"
#include "base/text.h"

void procfs_free(struct procfs *files)
{
    buffer_free(&files->contents);
}

FILE *procfs_open(const struct procfs *files, const char *path)
{
    AUTO_FREE char *full = string_format("%s%s", files->root, path);

    if (files->root[0])
        protect_input_at(full);
    return fopen(full, "re");
}

DIR *procfs_list(const struct procfs *files, const char *path)
{
    AUTO_FREE char *full = string_format("%s%s", files->root, path);

    return opendir(full);
}

DIR *procfs_processes(void)
{
    return opendir("/proc");
}

DIR *procfs_threads(int pid)
{
    return opendir(format_short("/proc/%d/task", pid).text);
}

void procfs_close_list(DIR **directory)
{
    if (*directory)
        closedir(*directory);
}

int procfs_next_numbered(DIR *directory, const char *prefix)
{
    for (struct dirent *entry; directory && (entry = readdir(directory));) {
        uint64_t number;

        if (text_starts_with(entry->d_name, prefix) &&
            number_parse_u64(entry->d_name + strlen(prefix), &number) && number <= INT_MAX)
            return (int)number;
    }
    return -1;
}

void procfs_close_all_but(int kept_fd)
{
    AUTO_CLOSEDIR DIR *descriptors = opendir("/proc/self/fd");

    for (int fd; (fd = procfs_next_numbered(descriptors, "")) >= 0;) {
        if (fd != kept_fd && fd != dirfd(descriptors))
            close(fd);
    }
}

uint64_t procfs_number(const char *text)
{
    if (!text)
        return PROCFS_MISSING;
    text += strspn(text, " \t");
    return isdigit((unsigned char)text[*text == '-']) ? strtoull(text, NULL, 10) : PROCFS_MISSING;
}

const char *procfs_find(const char *text, const char *key)
{
    size_t length = key ? strlen(key) : 0;

    for (const char *line = key ? text : NULL; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) == 0 && line[length] && strchr(": \t", line[length]))
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return NULL;
}

uint64_t procfs_field_or_zero(const char *text, const char *key)
{
    uint64_t value = procfs_field(text, key);

    return value == PROCFS_MISSING ? 0 : value;
}

char *procfs_word(char **rest)
{
    char *word = *rest + strspn(*rest, " \t\n");

    *rest = word + strcspn(word, " \t\n");
    if (**rest)
        *(*rest)++ = '\0';
    return word;
}

void procfs_split(char *line, char **words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[i] = procfs_word(&line);
}

uint64_t procfs_uptime_ns(struct procfs *files)
{
    /* The clock is the one behind /proc/uptime, without its rounding to 10 ms. */
    if (!files->root[0])
        return clock_ns(CLOCK_BOOTTIME);

    char *text = procfs_read(files, "/proc/uptime");
    uint64_t uptime;

    return text && number_parse_duration(procfs_word(&text), &uptime) ? uptime : 0;
}
