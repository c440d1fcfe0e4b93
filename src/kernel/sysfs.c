#include "kernel/sysfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/text.h"
#include "kernel/thread.h"

#define WHOLE_FILE_LIMIT (64 * MIB)

/* Declares `full`: the root, then the variadic path. */
#define FORMAT_PATH(full, root, path)       \
    char full[PATH_MAX];                    \
    va_list arguments;                      \
    va_start(arguments, path);              \
    join_path(full, root, path, arguments); \
    va_end(arguments)

static void join_path(char full[PATH_MAX], const char *root, const char *path, va_list arguments)
{
    int length = snprintf(full, PATH_MAX, "%s", root);

    if (length >= PATH_MAX ||
        vsnprintf(full + length, (size_t)(PATH_MAX - length), path, arguments) >= PATH_MAX - length)
        full[0] = '\0';
}

static bool read_start(const char *path, char *text, size_t size)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : read(fd, text, size - 1);

    text[got < 0 ? 0 : got] = '\0';

    const char *trimmed = text_trim(text);

    memmove(text, trimmed, strlen(trimmed) + 1);
    return got >= 0;
}

const char *sysfs_root(void)
{
    return getenv("PERCH_SYSTEM_ROOT") ?: "";
}

bool sysfs_read(const char *root, char *text, size_t size, const char *path, ...)
{
    FORMAT_PATH(full, root, path);
    return read_start(full, text, size);
}

bool sysfs_read_all(const char *root, struct buffer *contents, const char *path, ...)
{
    struct error ignored;

    FORMAT_PATH(full, root, path);
    contents->size = 0;
    return file_read(full, WHOLE_FILE_LIMIT, contents, &ignored) == 0;
}

bool sysfs_read_i64(const char *root, int64_t *value, const char *path, ...)
{
    char text[32];
    char *end;

    FORMAT_PATH(full, root, path);
    if (!read_start(full, text, sizeof(text)))
        return false;
    errno = 0;

    int64_t number = strtoll(text, &end, text_starts_with(text, "0x") ? 16 : 10);

    if (errno || end == text || *end)
        return false;
    *value = number;
    return true;
}

int64_t sysfs_kernel_setting(const char *name, int64_t fallback)
{
    int64_t value;

    return sysfs_read_i64("", &value, "/proc/sys/kernel/%s", name) ? value : fallback;
}

bool sysfs_read_cpus(const char *root, struct cpu_list *cpus, const char *path, ...)
{
    char text[4096];

    FORMAT_PATH(full, root, path);
    return read_start(full, text, sizeof(text)) && cpu_list_parse(text, cpus);
}

bool sysfs_exists(const char *root, const char *path, ...)
{
    FORMAT_PATH(full, root, path);
    return access(full, F_OK) == 0;
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

bool sysfs_list(const char *root, struct arena *arena, string_vec *names, const char *path, ...)
{
    FORMAT_PATH(full, root, path);

    DIR *directory = opendir(full);
    size_t first = names->count;

    if (!directory)
        return false;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[0] != '.')
            vec_push(names, arena_string(arena, entry->d_name));
    }
    closedir(directory);
    if (names->count > first)
        qsort(names->items + first, names->count - first, sizeof(*names->items), compare_names);
    return true;
}

struct cpu_list sysfs_online_cpus(const char *root)
{
    struct cpu_list cpus = {0};

    if (sysfs_read_cpus(root, &cpus, "/sys/devices/system/cpu/online") && cpu_list_count(&cpus))
        return cpus;
    cpus = (struct cpu_list){0};
    if (!thread_get_cpus(0, &cpus))
        cpu_list_add(&cpus, 0);
    return cpus;
}

struct cpu_list sysfs_present_cpus(const char *root)
{
    struct cpu_list cpus;

    return sysfs_read_cpus(root, &cpus, "/sys/devices/system/cpu/present") && cpu_list_count(&cpus)
               ? cpus
               : sysfs_online_cpus(root);
}
