#include "feature/trace/board/link_poll.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "feature/trace/board/sighting.h"
#include "kernel/proc/proc_net.h"

#define SOCKET_LINK "socket:["

enum {
    WANTED_LIMIT = 65536 /* past it, most are of processes that have ended */
};

static void want_process(struct link_poll *poll, int32_t pid, int32_t tid)
{
    AUTO_CLOSEDIR DIR *descriptors = opendir(format_short("/proc/%d/fd", tid).text);

    link_poll_want(poll, pid, tid, AT_FDCWD);
    for (int fd; (fd = procfs_next_numbered(descriptors, "")) >= 0;)
        link_poll_want(poll, pid, tid, fd);
}

void link_poll_want_all(struct link_poll *poll, const struct target *target)
{
    AUTO_CLOSEDIR DIR *processes = target->threads.count ? NULL : procfs_processes();

    for (int pid; (pid = procfs_next_numbered(processes, "")) > 0;) {
        if (pid != getpid())
            want_process(poll, pid, pid);
    }
    vec_each (thread, &target->threads) {
        if (target_starts_process(target, thread))
            want_process(poll, thread->pid, thread->tid);
    }
}

static uint64_t inode_of(const struct sighting *socket)
{
    return procfs_number(socket->text + strlen(SOCKET_LINK));
}

/* The tables of a network namespace may be long, so each is read once. */
static void name_sockets(struct link_poll *poll, const struct buffer *sockets, struct map *names)
{
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE_WITH(map_free) struct map namespaces = {0};
    struct sighting socket;

    for (size_t done = 0, size; done < sockets->size; done += size) {
        struct stat namespace = {0};

        size = sighting_size((const void *)(sockets->bytes + done));
        memcpy(&socket, sockets->bytes + done, size);
        stat(format_short("/proc/%d/ns/net", socket.tid).text, &namespace);
        if (!map_put(&namespaces, namespace.st_ino)->number++)
            proc_sockets_describe(socket.tid, false, &arena, names);

        const char *name = map_get(names, inode_of(&socket));

        if (name)
            snprintf(socket.text, sizeof(socket.text), "%s", name);
        sighting_queue(&socket, poll->sightings);
    }
}

void link_poll_run(struct link_poll *poll, bool awaits_exec)
{
    AUTO_FREE struct buffer sockets = {0};
    AUTO_FREE_WITH(map_free) struct map names = {0};
    struct sighting link;

    map_each (entry, &poll->wanted) {
        link.pid = (int32_t)(entry->key >> 32);
        link.tid = (int32_t)entry->number;
        entry->number = 0;
        if (!link.tid || !sighting_of_link(&link, (int32_t)entry->key, true) ||
            (awaits_exec && !link.survives_exec))
            continue;
        if (awaits_exec)
            link.start = link.end = 0;
        if (text_starts_with(link.text, SOCKET_LINK)) {
            map_put(&names, inode_of(&link));
            buffer_put(&sockets, &link, sighting_size(&link));
        } else {
            sighting_queue(&link, poll->sightings);
        }
    }
    name_sockets(poll, &sockets, &names);
    if (poll->is_stale || poll->wanted.count > WANTED_LIMIT)
        map_free(&poll->wanted);
    poll->is_stale = false;
}
