#include "base/io/staged_file.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/io/memory_file.h"
#include "base/io/stall.h"
#include "base/memory.h"
#include "base/number.h"

enum {
    MOST_LINKS = 40,
    PRIVATE_MODE = 0600,
    SHARED_MODE = 0666,
    COPY_SIZE = 16 * 1024
};

/* The files that have had a named draft. A signal handler reads these. */
static struct staged_file *volatile drafted_files;
static volatile pid_t drafting_process;

static void remove_draft(void *context)
{
    const struct staged_file *file = context;

    if (file->draft)
        unlink(file->draft);
}

static void remove_drafts_and_die(int signal_number)
{
    for (struct staged_file *file = drafted_files; file && getpid() == drafting_process;
         file = file->next)
        remove_draft(file);
    cleanup_die(signal_number);
}

static void remove_draft_at_exit(struct staged_file *file)
{
    static const int fatal_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXFSZ};

    file->next = drafted_files;
    drafted_files = file;
    drafting_process = getpid();
    cleanup_register(&file->cleanup, remove_draft, file);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction action;

        if (sigaction(fatal_signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = remove_drafts_and_die},
                      NULL);
    }
}

static void forget_draft(struct staged_file *file)
{
    char *draft = file->draft;

    file->draft = NULL;
    free(draft);
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static char *path_beside(const char *path, const char *name)
{
    return string_format("%.*s%s", (int)(path_name(path) - path), path, name);
}

/* N if `link` is /proc/self/fd/N under any name, or else -1. */
static int own_descriptor(const char *link)
{
    AUTO_FREE char *folder = path_beside(link, ".");
    struct stat found, own;
    uint64_t number;

    return number_parse_u64(path_name(link), &number) && stat(folder, &found) == 0 &&
                   stat("/proc/self/fd", &own) == 0 && is_same_file(&found, &own)
               ? (int)number
               : -1;
}

/* Unlike realpath, this also follows a link whose target does not exist yet. */
static char *follow_links(const char *path, int *descriptor)
{
    char *target = string_copy(path);
    char link[PATH_MAX];
    ssize_t size;

    *descriptor = -1;
    for (int i = 0; i < MOST_LINKS && (size = readlink(target, link, sizeof(link) - 1)) > 0; i++) {
        AUTO_FREE char *followed = target;

        link[size] = '\0';
        if (*descriptor < 0)
            *descriptor = own_descriptor(followed);
        target = link[0] == '/' ? string_copy(link) : path_beside(followed, link);
    }
    return target;
}

static int create_draft(struct staged_file *file, mode_t mode)
{
    static unsigned serial;

    do {
        char name[48];

        snprintf(name, sizeof(name), ".perch-%d-%u.part", getpid(), serial++);
        forget_draft(file);
        file->draft = path_beside(file->target, name);
        file->fd = open(file->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (file->fd < 0 && errno == EEXIST);

    int status = file->fd < 0 ? -errno : 0;

    if (status)
        forget_draft(file);
    else
        remove_draft_at_exit(file);
    return status;
}

/* Gives the draft the owner and mode of `old`. False if a rename would still lose something. */
static bool take_identity(const struct staged_file *file, const struct stat *old)
{
    static const char acl[] = "system.posix_acl_access";

    /* The folder's default ACL must not open the file to more users. */
    fremovexattr(file->fd, acl);
    return old->st_nlink == 1 && getxattr(file->target, acl, NULL, 0) <= 0 &&
           fchown(file->fd, old->st_uid, old->st_gid) == 0 &&
           fchmod(file->fd, old->st_mode & ~(mode_t)S_IFMT) == 0;
}

static int draft_replacement(struct staged_file *file, const struct stat *old)
{
    if (faccessat(AT_FDCWD, file->target, W_OK, 0) < 0)
        return -errno;

    int status = create_draft(file, PRIVATE_MODE);

    if (status) {
        /* A file that we may write can lie in a folder that we may not. */
        file->fd = memory_file_create("draft");
        return file->fd < 0 ? status : 0;
    }
    if (!take_identity(file, old)) {
        remove_draft(file);
        forget_draft(file);
    }
    return 0;
}

static int open_stream(struct staged_file *file, int descriptor, struct error *err)
{
    free(file->target);
    file->target = NULL;
    file->is_stream = true;
    file->fd = descriptor >= 0 ? fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                               : stall_open_output(file->name, 0);
    if (file->fd < 0)
        return error_os(err, errno, "open %s", file->name);
    if (file->kind != OUTPUT_CAPTURE || !isatty(file->fd))
        return 0;
    error_usage(err, "%s is a terminal, and a capture is binary", file->name);
    return error_remedy(err, "Redirect it or pipe it. With ssh, leave out -t.");
}

/* A new capture moves the older one to FILE.old, so the file that it destroys is FILE.old. */
static int check_losses(const struct staged_file *file, struct error *err)
{
    AUTO_FREE char *backup = string_format("%s.old", file->target);
    struct stat old;
    bool loses_backup = file->kind == OUTPUT_CAPTURE && stat(file->target, &old) == 0 &&
                        old.st_size && lstat(backup, &old) == 0 && S_ISREG(old.st_mode);
    int status = protected_files_check(file->name, file->kind, err);

    if (!status && loses_backup && (status = protected_files_check(backup, file->kind, err)))
        error_context(err, "cannot keep the older %s", file->name);
    return status;
}

static int open_file(struct staged_file *file, struct error *err)
{
    bool is_capture = file->kind == OUTPUT_CAPTURE;
    struct stat old, named;
    bool exists = stat(file->name, &old) == 0;
    int descriptor;

    /* Such as a loop of links, or a link that the kernel will not follow for this user. */
    if (!exists && errno != ENOENT)
        return error_os(err, errno, "create %s", file->name);
    file->target = follow_links(file->name, &descriptor);

    int status = check_losses(file, err);

    if (status)
        return status;
    if (exists && (!S_ISREG(old.st_mode) || stat(file->target, &named) < 0 ||
                   !is_same_file(&old, &named) || (descriptor >= 0 && !is_capture)))
        return open_stream(file, descriptor, err);
    status = exists && !is_capture ? draft_replacement(file, &old)
                                   : create_draft(file, is_capture ? PRIVATE_MODE : SHARED_MODE);
    return status ? error_os(err, -status, "create %s", file->name) : 0;
}

int staged_file_open(struct staged_file *file, const char *path, enum output_kind kind,
                     struct error *err)
{
    *file = (struct staged_file){.name = path, .kind = kind, .fd = -1};
    if (!path[0])
        return error_usage(err, "the name of the output is empty");
    if (strcmp(path, "-") != 0)
        return open_file(file, err);
    file->name = "standard output";
    return open_stream(file, STDOUT_FILENO, err);
}

static int copy_contents(int from, int to)
{
    char bytes[COPY_SIZE];
    off_t size = lseek(from, 0, SEEK_END), done = 0;

    /* A full disk must show before the first old byte is lost. */
    if (size > 0 && fallocate(to, FALLOC_FL_KEEP_SIZE, 0, size) < 0 &&
        (errno == ENOSPC || errno == EDQUOT))
        return -errno;
    for (ssize_t count; (count = pread(from, bytes, sizeof(bytes), done)) != 0; done += count) {
        int status = count < 0 ? -errno : file_write_all(to, bytes, (size_t)count);

        if (status)
            return status;
    }
    return ftruncate(to, done) < 0 ? -errno : 0;
}

/* For a file that a new one cannot stand in for: one with hard links, an ACL or another owner. */
static int copy_into_target(struct staged_file *file, struct error *err)
{
    AUTO_CLOSE int fd = open(file->target, O_WRONLY | O_CREAT | O_CLOEXEC, PRIVATE_MODE);
    int status = fd < 0 ? -errno : copy_contents(file->fd, fd);

    if (!status && dup3(fd, file->fd, O_CLOEXEC) < 0)
        status = -errno;
    return status ? error_os(err, -status, "write %s", file->name) : 0;
}

static int replace_target(struct staged_file *file, const char *backup, struct error *err)
{
    struct stat old;

    if (file->kind == OUTPUT_CAPTURE && stat(file->target, &old) == 0 && old.st_size &&
        rename(file->target, backup) < 0)
        return error_os(err, errno, "keep the previous capture as %s", backup);
    if (file->draft && rename(file->draft, file->target) == 0) {
        forget_draft(file);
        return 0;
    }
    /* EBUSY: the file is a mount point, as in a container. */
    return !file->draft || errno == EBUSY ? copy_into_target(file, err)
                                          : error_os(err, errno, "create %s", file->name);
}

int staged_file_commit(struct staged_file *file, struct error *err)
{
    if (!file->target)
        return 0;

    AUTO_FREE char *backup = string_format("%s.old", file->target);
    /* Again, since the command has read more files by now. */
    int status = check_losses(file, err);

    cleanup_hold();
    status = status ?: replace_target(file, backup, err);
    cleanup_release();
    if (status)
        return status;
    free(file->target);
    file->target = NULL;
    return 0;
}

void staged_file_close(struct staged_file *file)
{
    remove_draft(file);
    cleanup_cancel(&file->cleanup);
    for (struct staged_file *volatile *link = &drafted_files; *link; link = &(*link)->next) {
        if (*link == file) {
            *link = file->next;
            break;
        }
    }
    if (file->name && file->fd >= 0)
        close(file->fd);
    free(file->draft);
    free(file->target);
    *file = (struct staged_file){0};
}

int staged_file_check(const char *path, struct error *err)
{
    struct staged_file file;
    struct stat old;

    if (!path || strcmp(path, "-") == 0)
        return 0;
    /* To open and close a FIFO would end its reader's input. */
    if (stat(path, &old) == 0 && !S_ISREG(old.st_mode) && !S_ISDIR(old.st_mode))
        return access(path, W_OK) == 0 ? 0 : error_os(err, errno, "write %s", path);

    int status = staged_file_open(&file, path, OUTPUT_RESULT, err);

    staged_file_close(&file);
    return status;
}
