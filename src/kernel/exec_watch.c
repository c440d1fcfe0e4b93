#include "kernel/exec_watch.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/io/file.h"
#include "kernel/proc/proc_task.h"

/* About 50 short processes. */
#define RING_BYTES (32 * KIB)

/* With less room than this, the kernel may have had to leave a record out. */
#define LONGEST_RECORD (4 * KIB + 128)

/* Each thread needs an event on each CPU. */
#define EVENT_LIMIT 1024

/* The longest that an exec is taken to last. */
#define EXEC_NS (50 * NS_PER_MS)

const char exec_watch_cause[] = "the kernel stops measuring a process that executes a set-user-ID, "
                                "set-group-ID, file-capability or unreadable program";
const char exec_watch_remedy[] =
    "As root, name that program itself as the command, attach to it "
    "with -p once it runs, or measure whole CPUs (-a) or a cgroup (-G).";

struct exec_record {
    uint32_t type;
    struct dropped_task task;
    uint64_t time;
    bool has_mapped; /* of an exec */
};

static int open_event(struct exec_watch *watch, const struct target *target, pid_t tid, int cpu)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .read_format = PERF_COUNT_FORMAT,
                                   .sample_type = PERF_SAMPLE_TIME,
                                   .sample_id_all = 1,
                                   .inherit = target->inherit,
                                   .exclude_kernel = 1,
                                   .comm = 1,
                                   .comm_exec = 1,
                                   .mmap = 1,
                                   .task = 1,
                                   .watermark = 1,
                                   .wakeup_watermark = RING_BYTES / 4};
    int fd = perf_event_open_quietly(&attr, (struct perf_place){.pid = tid, .cpu = cpu}, -1);

    if (fd >= 0) {
        vec_push(&watch->fds, fd);
        watch->marks_exec = attr.comm_exec;
    }
    return fd;
}

static bool watch_cpu(struct exec_watch *watch, const struct target *target, int cpu)
{
    int ring_fd = -1;

    vec_each (thread, &target->threads) {
        int fd = open_event(watch, target, thread->tid, cpu);

        if (fd == -ESRCH)
            continue;
        if (fd < 0 || (ring_fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) < 0))
            return false;
        if (ring_fd < 0) {
            struct ring *ring = vec_push(&watch->rings, (struct ring){0});

            ring_fd = fd;
            if (ring_map(ring, fd, MAX(RING_BYTES, SYSTEM_PAGE_SIZE)) < 0)
                return false;
        }
        /* By edge, since the event of a thread that has ended stays ready for ever. */
        epoll_ctl(watch->fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN | EPOLLET});
    }
    return true;
}

static void close_events(struct exec_watch *watch)
{
    vec_each (ring, &watch->rings)
        ring_unmap(ring);
    vec_each (fd, &watch->fds)
        close(*fd);
    vec_free(&watch->rings);
    vec_free(&watch->fds);
    file_close_at(&watch->fd);
    watch->fd = -1;
}

void exec_watch_open(struct exec_watch *watch, const struct target *target,
                     const struct cpu_list *cpus)
{
    bool is_open =
        target->threads.count && target->threads.count * cpu_list_count(cpus) <= EVENT_LIMIT;

    *watch = (struct exec_watch){.fd = is_open ? epoll_create1(EPOLL_CLOEXEC) : -1};
    cpu_list_each (cpu, cpus)
        is_open = is_open && watch_cpu(watch, target, cpu);
    if (!is_open || !exec_watch_is_open(watch))
        close_events(watch);
}

void exec_watch_close(struct exec_watch *watch)
{
    if (exec_watch_is_open(watch))
        close_events(watch);
    map_free_with_values(&watch->execs);
    vec_free(&watch->records);
    vec_free(&watch->dropped);
}

/* Each record begins with a pid, and ends with its time. */
static void take_record(struct exec_watch *watch, const struct ring *ring,
                        struct perf_event_header header)
{
    struct exec_record record = {.type = header.type,
                                 .time = ring_word(ring, header.size - sizeof(uint64_t))};
    uint32_t ids[3];
    size_t name_offset = sizeof(header) + 2 * sizeof(*ids);

    ring_copy(ring, sizeof(header), sizeof(ids), ids);
    record.task.pid = (pid_t)ids[0];
    if (header.type == PERF_RECORD_COMM && ids[1] == ids[0] &&
        (!watch->marks_exec || header.misc & PERF_RECORD_MISC_COMM_EXEC))
        ring_copy(ring, name_offset, MIN(sizeof(record.task.comm) - 1, header.size - name_offset),
                  record.task.comm);
    else if (header.type != PERF_RECORD_MMAP &&
             !(header.type == PERF_RECORD_EXIT && ids[2] == ids[0]))
        return;
    vec_push(&watch->records, record);
}

/* Returns the latest time that it has seen. */
static uint64_t drain_rings(struct exec_watch *watch)
{
    uint64_t latest = 0;

    vec_each (ring, &watch->rings) {
        struct perf_event_header header;

        ring_refresh(ring);
        /* The times of lost records are unknown, so trust only records after this look. */
        if (ring->head - ring->tail > ring->size - LONGEST_RECORD)
            watch->complete_from = UINT64_MAX;
        for (; ring_peek(ring, &header); ring_consume(ring, header.size)) {
            take_record(watch, ring, header);
            if (header.type == PERF_RECORD_LOST)
                watch->complete_from = UINT64_MAX;
        }
    }
    vec_each (record, &watch->records)
        latest = MAX(latest, record->time);
    return latest;
}

/* Before Linux 4.8 the program is mapped first, so the only sign is that the task still runs. */
static bool was_dropped(const struct exec_watch *watch, const struct exec_record *exec,
                        uint64_t exit_time)
{
    if (!exec->has_mapped && watch->marks_exec && exec->time > watch->complete_from)
        return true;
    return exit_time - exec->time < EXEC_NS && proc_process_is_running(exec->task.pid);
}

static void follow(struct exec_watch *watch, const struct exec_record *record)
{
    pid_t pid = record->task.pid;
    struct exec_record *exec = map_get(&watch->execs, (uint64_t)pid);

    if (record->type == PERF_RECORD_COMM) {
        exec = exec ?: memory_alloc(1, sizeof(*exec));
        *exec = *record;
        map_put(&watch->execs, (uint64_t)pid)->pointer = exec;
    } else if (exec && record->type == PERF_RECORD_MMAP) {
        exec->has_mapped = true;
    } else if (exec) {
        if (was_dropped(watch, exec, record->time))
            vec_push(&watch->dropped, exec->task);
        free(exec);
        map_remove(&watch->execs, (uint64_t)pid);
    }
}

/* A coarse clock gives several records one time: exec, then mappings, then exit. */
static int compare_records(const void *left, const void *right)
{
    static const int order[] = {[PERF_RECORD_MMAP] = 1, [PERF_RECORD_EXIT] = 2};
    const struct exec_record *one = left, *other = right;

    return COMPARE(one->time, other->time) ?: order[one->type] - order[other->type];
}

void exec_watch_look(struct exec_watch *watch)
{
    struct epoll_event ready[16];

    if (!exec_watch_is_open(watch))
        return;
    while (epoll_wait(watch->fd, ready, COUNT_OF(ready), 0) == COUNT_OF(ready))
        continue;

    /* Tasks move between CPUs. A second drain gets all records older than the first's latest. */
    uint64_t settled = drain_rings(watch);
    uint64_t latest = drain_rings(watch);
    size_t kept = 0;

    vec_sort(&watch->records, compare_records);
    vec_each (record, &watch->records) {
        if (record->time <= settled)
            follow(watch, record);
        else
            watch->records.items[kept++] = *record;
    }
    watch->records.count = kept;
    if (watch->complete_from == UINT64_MAX && latest)
        watch->complete_from = latest;
}

bool exec_watch_has_living(const struct exec_watch *watch)
{
    /* The task that was dropped last is the likeliest to be running. */
    for (size_t i = watch->dropped.count; i-- > 0;) {
        if (proc_process_is_running(watch->dropped.items[i].pid))
            return true;
    }
    return false;
}

uint64_t exec_watch_measured_ns(const struct exec_watch *watch)
{
    uint64_t total = 0;

    vec_each (fd, &watch->fds) {
        struct perf_count count = {0};

        perf_event_read(*fd, &count);
        total += count.running;
    }
    return total;
}
