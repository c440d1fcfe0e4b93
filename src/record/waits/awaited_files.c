#include "record/waits/awaited_files.h"

#include <poll.h>
#include <unistd.h>

#include "base/text.h"
#include "kernel/proc/proc_net.h"
#include "kernel/proc/process_memory.h"

enum {
    DESCRIPTORS_SHOWN = 4,
    DESCRIPTORS_READ = 1024,
    TEXT_LIMIT = 256,
};

static void read_sockets(struct thread_waits *waits, int tid)
{
    AUTO_CLOSEDIR DIR *descriptors = opendir(format_short("/proc/%d/fd", tid).text);
    char line[TEXT_LIMIT];

    for (int fd; (fd = procfs_next_numbered(descriptors, "")) >= 0;) {
        ssize_t length = readlinkat(dirfd(descriptors), format_short("%d", fd).text, line, 32);

        line[MAX(length, 0)] = '\0';
        if (text_starts_with(line, "socket:["))
            map_put(&waits->sockets, procfs_number(line + strlen("socket:[")));
    }
    proc_sockets_describe(tid, true, &waits->arena, &waits->sockets);
}

/* It reads only the link: a stat would hang on the same dead file server as the thread. */
static const char *describe_descriptor(struct thread_waits *waits, int tid, int fd,
                                       enum wait_kind *kind)
{
    char link[TEXT_LIMIT] = "";

    *kind = WAIT_FILE;
    if (readlink(format_short("/proc/%d/fd/%d", tid, fd).text, link, sizeof(link) - 1) < 0)
        return "a closed file";
    if (text_starts_with(link, "pipe:["))
        *kind = WAIT_PIPE;
    if (!text_starts_with(link, "socket:["))
        return arena_string(&waits->arena, link);
    *kind = WAIT_SOCKET;
    if (!waits->sockets.count)
        read_sockets(waits, tid);
    return map_get(&waits->sockets, procfs_number(link + strlen("socket:[")))
               ?: arena_string(&waits->arena, link);
}

struct watched {
    int first[DESCRIPTORS_SHOWN];
    size_t count;
};

static void watch(struct watched *watched, int fd)
{
    if (fd >= 0 && watched->count++ < DESCRIPTORS_SHOWN)
        watched->first[watched->count - 1] = fd;
}

static void list_polled(const struct thread_wait *wait, struct watched *watched)
{
    struct pollfd polled[DESCRIPTORS_READ];
    size_t size = MIN((uint32_t)wait->arguments[1], DESCRIPTORS_READ) * sizeof(*polled);

    size = process_memory_read(wait->tid, wait->arguments[0], polled, size);
    for (size_t i = 0; i < size / sizeof(*polled); i++)
        watch(watched, polled[i].fd);
}

static void list_selected(const struct thread_wait *wait, struct watched *watched)
{
    uint8_t sets[3][DESCRIPTORS_READ / 8] = {0};
    unsigned count = MIN((uint32_t)wait->arguments[0], DESCRIPTORS_READ);

    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        if (wait->arguments[i + 1])
            process_memory_read(wait->tid, wait->arguments[i + 1], sets[i], (count + 7) / 8);
    }
    for (unsigned fd = 0; fd < count; fd++) {
        if ((sets[0][fd / 8] | sets[1][fd / 8] | sets[2][fd / 8]) >> fd % 8 & 1)
            watch(watched, (int)fd);
    }
}

static void list_epolled(const struct thread_wait *wait, struct watched *watched)
{
    AUTO_FREE struct procfs files = {.root = ""};

    procfs_each_line (
        line, procfs_read(&files, "/proc/%d/fdinfo/%d", wait->tid, (int)wait->arguments[0])) {
        if (text_starts_with(line, "tfd:"))
            watch(watched, (int)procfs_field(line, "tfd"));
    }
}

static void describe_poll(struct thread_waits *waits, struct thread_wait *wait,
                          enum blocking_kind kind)
{
    AUTO_FREE struct buffer text = {0};
    struct watched watched = {0};

    (kind == BLOCKS_IN_POLL     ? list_polled
     : kind == BLOCKS_IN_SELECT ? list_selected
                                : list_epolled)(wait, &watched);
    for (size_t i = 0; i < MIN(watched.count, DESCRIPTORS_SHOWN); i++)
        buffer_print(&text, "%s%s (fd %d)", i ? ", " : "",
                     describe_descriptor(waits, wait->tid, watched.first[i], &wait->kind),
                     watched.first[i]);
    if (watched.count > DESCRIPTORS_SHOWN)
        buffer_put_text(&text, " and more");
    wait->detail = arena_string(&waits->arena, buffer_text(&text));

    /* A poll of no descriptors is how programs sleep, and how arm64 does pause(). */
    wait->kind = watched.count || kind == BLOCKS_IN_EPOLL ? WAIT_POLL : WAIT_SLEEP;
}

/* In /proc/locks, each lock is followed by the requests that it blocks, marked with an arrow. */
static void find_lock_holder(const struct thread_waits *waits, struct thread_wait *wait)
{
    AUTO_FREE struct procfs files = {.root = ""};
    uint64_t inode =
        procfs_field(procfs_read(&files, "/proc/%d/fdinfo/%d", wait->tid, wait->descriptor), "ino");
    int holder = 0;

    procfs_each_line (line, procfs_read(&files, "/proc/locks")) {
        char *words[7];

        procfs_split(line, words, COUNT_OF(words));
        if (strcmp(words[1], "->") != 0) {
            holder = MAX((int)procfs_number(words[4]), 0);
        } else if ((int)procfs_number(words[5]) == waits->pid &&
                   (inode == PROCFS_MISSING ||
                    inode == procfs_number((strrchr(words[6], ':') ?: ":") + 1))) {
            /* Before Linux 5.14, the requests of two threads cannot be told apart. */
            if (wait->owner && wait->owner != holder) {
                wait->owner = 0;
                return;
            }
            wait->owner = holder;
        }
    }
}

void awaited_files_describe(struct thread_waits *waits, struct thread_wait *wait,
                            enum blocking_kind kind)
{
    char path[TEXT_LIMIT] = "";

    if (kind == BLOCKS_ON_DESCRIPTOR || kind == BLOCKS_ON_FILE_LOCK) {
        wait->descriptor = (int)wait->arguments[0];
        wait->detail = describe_descriptor(waits, wait->tid, wait->descriptor, &wait->kind);
    }
    if (kind == BLOCKS_ON_FILE_LOCK) {
        wait->kind = WAIT_FILE_LOCK;
        find_lock_holder(waits, wait);
    } else if (kind == BLOCKS_ON_PATH || kind == BLOCKS_ON_PATH_AT) {
        process_memory_read(wait->tid, wait->arguments[kind == BLOCKS_ON_PATH_AT], path,
                            sizeof(path) - 1);
        wait->kind = WAIT_FILE;
        wait->detail = arena_string(&waits->arena, path);
    } else if (kind >= BLOCKS_IN_POLL && kind <= BLOCKS_IN_EPOLL) {
        describe_poll(waits, wait, kind);
    }
}
