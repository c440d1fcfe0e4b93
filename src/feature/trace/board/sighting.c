#include "feature/trace/board/sighting.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "feature/trace/syscall_kind.h"
#include "kernel/proc/process_memory.h"
#include "kernel/proc/procfs.h"

size_t sighting_size(const struct sighting *sighting)
{
    return ALIGN_UP(offsetof(struct sighting, text) + strlen(sighting->text) + 1, 8);
}

size_t sighting_queue(const struct sighting *sighting, struct order *queue)
{
    size_t size = sighting_size(sighting);

    memcpy(order_push(queue, sighting->end, size), sighting, size);
    return size;
}

static bool survives_exec(int tid, int fd)
{
    char text[128];

    sysfs_read("", text, sizeof(text), "/proc/%d/fdinfo/%d", tid, fd);

    const char *flags = procfs_find(text, "flags");

    return flags && !(strtoul(flags, NULL, 8) & O_CLOEXEC);
}

/* It reads only the link: a stat could hang on a dead file server. */
bool sighting_of_link(struct sighting *sighting, int32_t fd, bool wants_flags)
{
    sighting->start = clock_ns(CLOCK_MONOTONIC);

    ssize_t length = readlink(
        format_short(fd == AT_FDCWD ? "/proc/%d/cwd" : "/proc/%d/fd/%d", sighting->tid, fd).text,
        sighting->text, sizeof(sighting->text));

    if (length <= 0 || length == sizeof(sighting->text))
        return false;
    sighting->text[length] = '\0';
    sighting->fd = fd;
    sighting->argument = 0;
    sighting->survives_exec = wants_flags && (fd == AT_FDCWD || survives_exec(sighting->tid, fd));
    sighting->end = clock_ns(CLOCK_MONOTONIC);
    return true;
}

static bool read_socket_address(struct sighting *sighting, uint32_t length)
{
    union {
        struct sockaddr_in in;
        struct sockaddr_in6 in6;
        struct sockaddr_un un;
        char bytes[sizeof(struct sockaddr_un) + 1];
    } address = {.bytes = ""};
    char host[INET6_ADDRSTRLEN];
    size_t size = MIN(length, sizeof(address.un));

    if (process_memory_read(sighting->tid, sighting->address, &address, size) != size)
        return false;

    int family = address.un.sun_family;
    const char *path = address.bytes + offsetof(struct sockaddr_un, sun_path);

    if (family == AF_UNIX)
        return snprintf(sighting->text, sizeof(sighting->text), *path ? "%s" : "@%s",
                        path + !*path);
    return inet_ntop(family,
                     family == AF_INET ? (void *)&address.in.sin_addr : &address.in6.sin6_addr,
                     host, sizeof(host)) &&
           snprintf(sighting->text, sizeof(sighting->text), family == AF_INET ? "%s:%u" : "[%s]:%u",
                    host, ntohs(address.in.sin_port));
}

bool sighting_of_argument(struct sighting *sighting, char argument, uint64_t address,
                          uint32_t length)
{
    bool is_read;

    sighting->start = clock_ns(CLOCK_MONOTONIC);
    sighting->argument = argument;
    sighting->address = address;
    if (argument == ARGUMENT_PATH)
        is_read = memchr(
            sighting->text, '\0',
            process_memory_read(sighting->tid, address, sighting->text, sizeof(sighting->text)));
    else
        is_read = read_socket_address(sighting, length);
    sighting->end = clock_ns(CLOCK_MONOTONIC);
    return is_read;
}
