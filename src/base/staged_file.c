#include "base/staged_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

static bool is_stream(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

static bool is_replaceable(const char *path)
{
    struct stat info;

    return !is_stream(path) && (lstat(path, &info) != 0 || S_ISREG(info.st_mode));
}

int staged_file_open(struct staged_file *file, const char *path, FILE *fallback, struct error *err)
{
    *file = (struct staged_file){.path = path};
    if (!is_replaceable(path))
        return output_open(path, fallback, &file->out, err);
    file->draft = string_format("%s.%d.part", path, getpid());
    file->out = fopen(file->draft, "we");
    if (file->out)
        return 0;

    int status = error_os(err, errno, "create %s", path);

    staged_file_discard(file);
    return status;
}

int staged_file_commit(struct staged_file *file, struct error *err)
{
    int status = output_close(file->out, file->path, err);

    file->out = NULL;
    if (!status && file->draft && rename(file->draft, file->path) != 0)
        status = error_os(err, errno, "replace %s", file->path);
    staged_file_discard(file);
    return status;
}

void staged_file_discard(struct staged_file *file)
{
    struct error ignored;

    if (file->out)
        output_close(file->out, file->path, &ignored);
    if (file->draft)
        unlink(file->draft);
    free(file->draft);
    *file = (struct staged_file){0};
}

int staged_file_check(const char *path, struct error *err)
{
    struct staged_file file;
    struct stat info;

    if (is_stream(path))
        return 0;
    if (stat(path, &info) == 0 && (S_ISDIR(info.st_mode) || access(path, W_OK) != 0))
        return error_os(err, S_ISDIR(info.st_mode) ? EISDIR : errno, "write %s", path);
    if (!is_replaceable(path))
        return 0;

    int status = staged_file_open(&file, path, NULL, err);

    staged_file_discard(&file);
    return status;
}
