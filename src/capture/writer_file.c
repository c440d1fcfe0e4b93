#include "capture/writer_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

#define ELSEWHERE "Name another place with -o FILE, or stream the capture with -o -."

static void remove_temporary(void *context)
{
    const struct writer_file *file = context;

    if (file->temporary_path)
        unlink(file->temporary_path);
}

static int open_stream(struct writer_file *file, int fd, struct error *err)
{
    file->is_stream = true;
    file->fd = fd;
    if (fd < 0)
        return error_os(err, errno, "open %s", file->name);
    if (!isatty(fd))
        return 0;
    error_usage(err, "%s is a terminal, and a capture is binary", file->name);
    error_remedy(err, "Redirect it or pipe it. With ssh, leave out -t.");
    return -EINVAL;
}

static int open_temporary(struct writer_file *file, const char *path, struct error *err)
{
    /* A link, as to a larger disk, stays a link. */
    file->final_path = realpath(path, NULL);
    if (!file->final_path)
        file->final_path = string_copy(path);

    char *temporary_path = string_format("%s.XXXXXX", file->final_path);

    file->fd = mkostemp(temporary_path, O_CLOEXEC);
    if (file->fd < 0) {
        int status = error_os(err, errno, "create %s", path);

        error_remedy(err, ELSEWHERE);
        free(temporary_path);
        return status;
    }
    file->temporary_path = temporary_path;
    cleanup_register(&file->cleanup, remove_temporary, file);
    return 0;
}

int writer_file_open(struct writer_file *file, const char *path, struct error *err)
{
    struct stat old;

    *file = (struct writer_file){.name = path, .fd = -1};
    if (!path[0])
        return error_usage(err, "the name of the output is empty");
    if (strcmp(path, "-") == 0) {
        file->name = "standard output";
        return open_stream(file, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), err);
    }

    /* A file without a name, as in memory, cannot be replaced. */
    if (stat(path, &old) == 0 && (!S_ISREG(old.st_mode) || !old.st_nlink))
        return open_stream(file, open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY), err);
    return open_temporary(file, path, err);
}

static int take_final_name(struct writer_file *file, struct error *err)
{
    AUTO_FREE char *old_path = string_format("%s.old", file->final_path);
    struct stat old;

    if (stat(file->final_path, &old) == 0 && old.st_size && rename(file->final_path, old_path) != 0)
        return error_os(err, errno, "keep the previous capture as %s", old_path);
    if (rename(file->temporary_path, file->final_path) != 0)
        return error_os(err, errno, "create %s", file->name);
    free(file->temporary_path);
    file->temporary_path = NULL;
    return 0;
}

int writer_file_commit(struct writer_file *file, struct error *err)
{
    cleanup_hold();

    int status = file->temporary_path ? take_final_name(file, err) : 0;

    cleanup_release();
    return status;
}

int writer_file_error(const struct writer_file *file, int code, struct error *err)
{
    error_os(err, code, "write %s", file->name);
    if (code == ENOSPC || code == EDQUOT || code == EFBIG)
        error_remedy(err, ELSEWHERE " A lower -F makes it smaller, and --max-size bounds it.");
    return -code;
}

void writer_file_close(struct writer_file *file)
{
    cleanup_cancel(&file->cleanup);
    remove_temporary(file);
    if (file->fd >= 0)
        close(file->fd);
    free(file->temporary_path);
    free(file->final_path);
    *file = (struct writer_file){.fd = -1};
}
