#include "feature/trace/descriptor_calls.h"

#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/text.h"

/* O_TMPFILE includes O_DIRECTORY, which differs between ABIs. The other constants used do not. */
#define TMPFILE_BIT 020000000
#define SOCKET_TYPE_MASK 0xf
#define RANGE_UNSHARE 2

static bool is_steady(const struct descriptor_table *table, const struct descriptor *descriptor,
                      int32_t fd)
{
    return !descriptor->is_changing && !(fd == AT_FDCWD && table->has_foreign_folder);
}

static uint32_t file_of(struct file_list *files, struct descriptor_table *table, int32_t fd)
{
    if (fd < 0 && fd != AT_FDCWD)
        return NO_FILE;

    struct descriptor *descriptor = descriptor_table_get(table, fd);

    if (!is_steady(table, descriptor, fd))
        return file_list_add(files, NULL, false);
    if (!descriptor->file)
        descriptor->file = file_list_add(files, NULL, false);
    return descriptor->file;
}

/* The descriptor that the call closes or replaces, or NULL. */
static struct descriptor *replaced_by(struct descriptor_table *table, const struct syscall *call)
{
    switch (call->kind->role) {
    case ROLE_CLOSE:
        return descriptor_table_get(table, (int32_t)call->arguments[0]);
    case ROLE_DUP_TO:
        if (call->arguments[0] == call->arguments[1])
            return NULL;
        return descriptor_table_get(table, (int32_t)call->arguments[1]);
    case ROLE_CHDIR:
        return descriptor_table_get(table, AT_FDCWD);
    default:
        return NULL;
    }
}

/* For the calls that change many descriptors at moments that the trace does not show. */
static void forget_affected(struct descriptor_table *table, const struct syscall *call,
                            uint64_t time)
{
    if (call->kind->role == ROLE_IO_URING)
        descriptor_table_forget(table, 0, INT32_MAX, time);
    if (call->kind->role == ROLE_CLOSE_RANGE)
        descriptor_table_forget(table, (uint32_t)call->arguments[0],
                                (uint32_t)MIN(call->arguments[1], INT32_MAX), time);
}

void descriptor_calls_enter(struct file_list *files, struct descriptor_table *table,
                            struct syscall *call)
{
    const struct syscall_kind *kind = call->kind;

    for (size_t i = 0; kind->arguments[i]; i++) {
        char argument = kind->arguments[i];

        if (argument == ARGUMENT_FD && !(kind->role == ROLE_MAP && call->arguments[3] & MAP_ANON))
            call->file = file_of(files, table, (int32_t)call->arguments[i]);
        else if (argument == ARGUMENT_SOURCE_FD || argument == ARGUMENT_FOLDER_FD)
            call->source_file = file_of(files, table, (int32_t)call->arguments[i]);
        else if (argument == ARGUMENT_PATH && !i)
            call->source_file = file_of(files, table, AT_FDCWD);
    }
    if (!syscall_kind_changes_descriptors(kind))
        return;

    struct descriptor *replaced = replaced_by(table, call);

    if (replaced)
        replaced->is_changing = true;
    forget_affected(table, call, call->time.start);
}

/* Keeps "..": after a symbolic link, it does not undo the part before it. */
static void append_path(struct buffer *name, const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length > 1 || (length && *path != '.'))
            buffer_print(name, "/%.*s", (int)length, path);
    }
}

static uint32_t add_path(struct file_list *files, const struct syscall *call)
{
    const char *folder =
        call->text && *call->text == '/' ? "/" : file_list_name_of(files, call->source_file);
    AUTO_FREE struct buffer name = {0};

    if (!call->text || !folder || *folder != '/' || strlen(folder) >= PATH_MAX)
        return file_list_add(files, NULL, false);
    append_path(&name, folder);
    append_path(&name, call->text);
    if (syscall_argument(call, ARGUMENT_FLAGS, 0) & TMPFILE_BIT)
        buffer_put_text(&name, "/(temporary file)");
    return file_list_add(files, name.size ? buffer_text(&name) : "/", false);
}

static const char *socket_name(const struct syscall *call)
{
    uint64_t family = call->arguments[0], type = call->arguments[1] & SOCKET_TYPE_MASK;
    bool is_inet = family == AF_INET || family == AF_INET6;
    uint64_t protocol = call->arguments[2];

    if (is_inet && type == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP))
        return "TCP socket";
    if (is_inet && type == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP))
        return "UDP socket";
    return family == AF_UNIX      ? "Unix socket"
           : family == AF_NETLINK ? "netlink socket"
           : family == AF_CAN     ? "CAN socket"
                                  : "socket";
}

/* As /proc names them. */
static const char *special_name(const char *call)
{
    return text_starts_with(call, "eventfd")    ? "anon_inode:[eventfd]"
           : text_starts_with(call, "epoll")    ? "anon_inode:[eventpoll]"
           : text_starts_with(call, "timerfd")  ? "anon_inode:[timerfd]"
           : text_starts_with(call, "signalfd") ? "anon_inode:[signalfd]"
                                                : NULL;
}

/* The connections of one listener count as one file: there may be millions. */
static uint32_t add_accepted(struct file_list *files, const struct syscall *call)
{
    const char *listener = file_list_name_of(files, call->file);
    AUTO_FREE char *name = string_format("%.200s (accepted)", listener ?: "socket");

    return file_list_add(files, name, false);
}

/* A bound socket keeps its own address, and a datagram socket may be connected again. */
static void name_socket(struct file_list *files, struct descriptor_table *table,
                        struct syscall *call)
{
    const char *old = file_list_name_of(files, call->file) ?: "socket";
    const char *peer = strstr(old, " to ");
    size_t kept = peer ? (size_t)(peer - old) : strlen(old);
    struct descriptor *descriptor = descriptor_table_get(table, (int32_t)call->arguments[0]);

    if (!call->file || descriptor->file != call->file)
        return;
    if (text_starts_with(old, "TCP socket") || text_starts_with(old, "UDP socket"))
        kept = strlen("TCP");

    AUTO_FREE char *name =
        string_format("%.*s %s%s", (int)MIN(kept, 200), old,
                      call->kind->role == ROLE_CONNECT ? "to " : "", call->text ?: "");

    if (call->text && !peer)
        file_list_set_name(files, call->file, name, call->time.end);
    if (peer || (call->text && strcmp(file_list_name_of(files, call->file), name) != 0))
        descriptor->file = call->file = file_list_add(files, call->text ? name : NULL, false);
}

static void install(struct descriptor_table *table, int64_t fd, uint32_t file, bool survives_exec,
                    const struct syscall *call)
{
    *descriptor_table_get(table, (int32_t)fd) =
        (struct descriptor){file, survives_exec, false, call->time.end};
}

static void set_survival(struct descriptor_table *table, const struct syscall *call, bool survives)
{
    struct descriptor *descriptor = descriptor_table_get(table, (int32_t)call->arguments[0]);

    descriptor->survives_exec = survives;
    descriptor->changed_ns = call->time.end;
}

static void unshare_table(struct descriptor_table **table, uint64_t time, bool is_for_exec,
                          bool shares_folder)
{
    bool has_foreign_folder = (*table)->has_foreign_folder || shares_folder;

    (*table)->has_foreign_folder = has_foreign_folder;
    descriptor_table_use(table, descriptor_table_create(*table, time, is_for_exec));
    (*table)->has_foreign_folder = has_foreign_folder;
}

static void follow_success(struct file_list *files, struct descriptor_table **user,
                           struct syscall *call)
{
    struct descriptor_table *table = *user;
    uint64_t flags = syscall_argument(call, ARGUMENT_FLAGS, 0), command = call->arguments[1];

    switch (call->kind->role) {
    case ROLE_OPEN:
        call->file = add_path(files, call);
        install(table, call->result, call->file, !(flags & O_CLOEXEC), call);
        break;
    case ROLE_CREATE:
        call->file = file_list_add(files, special_name(call->kind->name), false);
        install(table, call->result, call->file, false, call);
        break;
    case ROLE_SOCKET:
        call->file = file_list_add(files, socket_name(call), true);
        install(table, call->result, call->file, !(flags & SOCK_CLOEXEC), call);
        break;
    case ROLE_ACCEPT:
        install(table, call->result, add_accepted(files, call), false, call);
        break;
    case ROLE_DUP:
    case ROLE_DUP_TO:
        if (call->result != (int32_t)call->arguments[0])
            install(table, call->result, call->file, !(flags & O_CLOEXEC), call);
        break;
    case ROLE_FCNTL:
        if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
            install(table, call->result, call->file, command == F_DUPFD, call);
        if (command == F_SETFD)
            set_survival(table, call, !(call->arguments[2] & FD_CLOEXEC));
        break;
    case ROLE_IOCTL:
        if (command == FIOCLEX || command == FIONCLEX)
            set_survival(table, call, command == FIONCLEX);
        break;
    case ROLE_CHDIR:
        install(table, AT_FDCWD, call->file ?: add_path(files, call), true, call);
        break;
    case ROLE_EXEC:
        unshare_table(user, call->time.end, true, false);
        break;
    case ROLE_CLOSE_RANGE:
        if (flags & RANGE_UNSHARE)
            unshare_table(user, call->time.start, false, table->users > 1);
        break;
    case ROLE_UNSHARE:
        /* A new mount or user namespace implies CLONE_FS. */
        if (table->users > 1 && flags & (CLONE_FILES | CLONE_FS | CLONE_NEWNS | CLONE_NEWUSER))
            table->has_foreign_folder = true;
        if (flags & CLONE_FILES)
            unshare_table(user, call->time.start, false, false);
        break;
    default:
        break;
    }
}

void descriptor_calls_exit(struct file_list *files, struct descriptor_table **table,
                           struct syscall *call)
{
    char role = call->kind->role;

    /* C libraries do fstat with a descriptor and an empty path. */
    if (call->text && !*call->text)
        call->file = call->source_file;
    if (call->result == -EBADF)
        call->file = call->source_file = NO_FILE;
    if (!syscall_kind_changes_descriptors(call->kind))
        return;

    struct descriptor *replaced = replaced_by(*table, call);
    bool has_succeeded = !call->is_unfinished && call->result >= 0;

    /* A close that fails still closes. Another thread may have the number again by now. */
    if (replaced && replaced->is_changing) {
        if (role == ROLE_CLOSE || call->is_unfinished)
            *replaced = (struct descriptor){0};
        replaced->is_changing = false;
        replaced->changed_ns = call->time.end;
    }
    forget_affected(*table, call, call->time.end);
    if ((role == ROLE_BIND || role == ROLE_CONNECT) &&
        (has_succeeded || call->result == -EINPROGRESS))
        name_socket(files, *table, call);
    else if (has_succeeded)
        follow_success(files, table, call);
}

void descriptor_calls_fork(struct descriptor_table *parent, const struct syscall *call,
                           bool is_thread, uint64_t time, struct descriptor_table **child)
{
    uint64_t flags = is_thread ? CLONE_FILES | CLONE_FS : 0;

    if (call && call->kind->role == ROLE_CLONE) {
        flags = syscall_argument(call, ARGUMENT_FLAGS, flags);
        time = call->time.start;
    }
    descriptor_table_use(child, flags & CLONE_FILES ? parent
                                                    : descriptor_table_create(parent, time, false));
    if (!(flags & CLONE_FILES) != !(flags & CLONE_FS))
        parent->has_foreign_folder = (*child)->has_foreign_folder = true;
}

void descriptor_calls_see_link(struct file_list *files, struct descriptor_table *table, int32_t fd,
                               const char *link, bool survives_exec, struct interval time)
{
    struct descriptor *descriptor = descriptor_table_get(table, fd);

    if ((fd < 0 && fd != AT_FDCWD) || !is_steady(table, descriptor, fd) ||
        MAX(descriptor->changed_ns, table->forgotten_ns) > time.start)
        return;
    file_list_set_name(files, file_of(files, table, fd), link, time.end);
    descriptor->survives_exec |= survives_exec;
}
