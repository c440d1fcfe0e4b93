#include "remote/host/result_file.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"

int result_file_open(struct result_file *result, const char *path, bool is_capture,
                     struct error *err)
{
    *result = (struct result_file){.is_open = true, .is_capture = is_capture};
    return writer_file_open(&result->file, path, err);
}

/* Only a capture is private, and keeps its predecessor. */
static int commit_text(struct writer_file *file, struct error *err)
{
    mode_t mask = umask(0);

    umask(mask);
    if (!file->temporary_path)
        return 0;
    if (fchmod(file->fd, 0666 & ~mask) < 0 || rename(file->temporary_path, file->final_path) < 0)
        return error_os(err, errno, "create %s", file->name);
    return 0;
}

int result_file_write(struct result_file *result, const void *bytes, size_t size, struct error *err)
{
    int status = file_write_all(result->file.fd, bytes, size);

    if (status < 0)
        return error_os(err, -status, "write %s", result->file.name);
    if (size && !result->size)
        status = result->is_capture ? writer_file_commit(&result->file, err)
                                    : commit_text(&result->file, err);
    result->size += size;
    return status;
}

void result_file_close(struct result_file *result)
{
    if (result->is_open)
        writer_file_close(&result->file);
    result->is_open = false;
}
