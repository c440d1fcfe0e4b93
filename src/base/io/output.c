#include "base/io/output.h"

#include <string.h>

#include "base/io/staged_file.h"
#include "base/map.h"
#include "base/memory.h"

static struct map files; /* the struct staged_file under each stream from output_open */

int output_open(const char *path, FILE *fallback, FILE **out, struct error *err)
{
    *out = path ? stdout : fallback;
    if (!path || strcmp(path, "-") == 0)
        return 0;

    struct staged_file *file = memory_alloc(1, sizeof(*file));
    int status = staged_file_open(file, path, OUTPUT_RESULT, err);

    if (status) {
        staged_file_close(file);
        free(file);
        *out = NULL;
        return status;
    }
    *out = memory_check(fdopen(file->fd, "w"));
    map_put(&files, (uintptr_t)*out)->pointer = file;
    return 0;
}

void output_buffer_fully(FILE *out)
{
    /* musl's own is 1 KiB. A command has one such stream, which may outlive any other memory. */
    static char buffer[32 * KIB];

    setvbuf(out, buffer, _IOFBF, sizeof(buffer));
}

/* stdio remembers that a write failed, but not why, and errno may have changed since. */
static int report_earlier_failure(const char *name, struct error *err)
{
    if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EPIPE || errno == EBADF)
        return error_os(err, errno, "write %s", name);
    error_set(err, EIO, "cannot write %s: a part of it was refused", name);
    return error_remedy(err, "Check that the disk has room.");
}

static const char *name_in_errors(const char *path)
{
    return path && strcmp(path, "-") != 0 ? path : "the output";
}

int output_flush(FILE *out, const char *path, struct error *err)
{
    struct staged_file *file = map_get(&files, (uintptr_t)out);
    const char *name = name_in_errors(path);

    if (fflush(out) != 0)
        return error_os(err, errno, "write %s", name);
    if (ferror(out))
        return report_earlier_failure(name, err);
    return file ? staged_file_commit(file, err) : 0;
}

int output_finish(FILE *out, const char *path, int status, struct error *err)
{
    if (status >= 0)
        status = output_flush(out, path, err) ?: status;
    if (out == stdout || out == stderr) {
        fflush(out);
        clearerr(out);
        return status;
    }

    AUTO_FREE struct staged_file *file = map_get(&files, (uintptr_t)out);

    map_remove(&files, (uintptr_t)out);
    if (fclose(out) != 0 && status >= 0)
        status = error_os(err, errno, "write %s", name_in_errors(path));
    if (file) {
        file->fd = -1; /* closed with the stream */
        staged_file_close(file);
    }
    return status;
}

int output_close(FILE *out, const char *path, struct error *err)
{
    return output_finish(out, path, 0, err);
}
