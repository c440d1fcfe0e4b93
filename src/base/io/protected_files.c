#include "base/io/protected_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "base/vec.h"

static const struct signature {
    char start[9];
    bool is_capture;
} signatures[] = {
    {"\177ELF", false}, {"#!", false},      {"!<arch>\n", false},
    {"PERFILE2", true}, {"2ELIFREP", true}, {"PERFFILE", true},
};

static struct map inputs; /* keyed by file_identity */

/* This leaves out /proc, whose files have no size. */
static bool has_contents(const struct stat *file)
{
    return S_ISREG(file->st_mode) && file->st_size > 0;
}

static uint64_t file_identity(const struct stat *file)
{
    return hash_mix(file->st_dev) ^ file->st_ino;
}

static void protect(const struct stat *file)
{
    if (!has_contents(file))
        return;
    cleanup_hold();
    map_put(&inputs, file_identity(file));
    cleanup_release();
}

void protect_input(int fd)
{
    struct stat file;

    if (fstat(fd, &file) == 0)
        protect(&file);
}

void protect_input_at(const char *path)
{
    struct stat file;

    if (stat(path, &file) == 0)
        protect(&file);
}

static bool is_input(const struct stat *file)
{
    cleanup_hold();

    bool is_known = map_find(&inputs, file_identity(file));

    cleanup_release();
    return is_known;
}

/* "a program", "a capture", or NULL if an output of this kind may replace it. */
static const char *protected_contents(const char *path, enum output_kind kind)
{
    char start[sizeof(signatures[0].start)] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof(start) - 1);

    if (fd >= 0)
        close(fd);

    const struct signature *found = array_find(
        each, signatures, size > 0 && strncmp(start, each->start, strlen(each->start)) == 0);

    if (!found || (found->is_capture && kind == OUTPUT_CAPTURE))
        return NULL;
    return found->is_capture ? "a capture" : "a program";
}

int protected_files_check(const char *path, enum output_kind kind, struct error *err)
{
    struct stat file;

    if (stat(path, &file) < 0 || !has_contents(&file))
        return 0;

    const char *role = is_input(&file) ? "an input" : protected_contents(path, kind);

    if (!role)
        return 0;
    error_usage(err, "%s is %s, and writing would destroy it", path, role);
    return error_remedy(err, "Give -o another name.%s",
                        strcmp(role, "a capture") == 0 ? " To read a capture, name it with -i."
                                                       : "");
}
