#include "base/io/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io/protected_files.h"
#include "base/memory.h"
#include "base/number.h"

static int read_to_end(int fd, size_t limit, struct buffer *contents)
{
    for (contents->size = 0; contents->size <= limit;) {
        size_t wanted = 4096 + contents->size / 2;
        ssize_t got = read(fd, buffer_extend(contents, wanted), wanted);

        contents->size -= wanted - (got > 0 ? (size_t)got : 0);
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return -errno;
    }
    return -EFBIG;
}

int file_read(const char *path, size_t limit, struct buffer *contents, struct error *err)
{
    bool is_stdin = strcmp(path, "-") == 0;
    int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return error_os(err, errno, "open %s", path);
    protect_input(fd);

    int status = read_to_end(fd, limit, contents);

    if (!is_stdin)
        close(fd);
    if (status == -EFBIG)
        return error_set(err, EFBIG, "%s is larger than the limit of %s", path,
                         format_size(limit).text);
    return status ? error_os(err, -status, "read %s", path) : 0;
}

int file_write_all(int fd, const void *bytes, size_t size)
{
    for (const char *next = bytes; size;) {
        ssize_t written = write(fd, next, size);

        if (written < 0 && errno != EINTR)
            return -errno;
        if (written > 0) {
            next += written;
            size -= (size_t)written;
        }
    }
    return 0;
}

void file_make_parents(const char *path, mode_t mode)
{
    AUTO_FREE char *parent = string_copy(path);

    for (char *slash = parent; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(parent, mode);
    }
}

void file_close_at(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

void file_close_stream_at(FILE **stream)
{
    if (*stream)
        fclose(*stream);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash && slash[1] ? slash + 1 : path;
}
