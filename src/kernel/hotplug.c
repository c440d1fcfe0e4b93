#include "kernel/hotplug.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "kernel/perf_event.h"
#include "kernel/sysfs.h"

/*
 * Two signs show that a CPU was briefly offline. Newer kernels break up the CPU's event groups,
 * even if the firmware then refuses to stop the CPU. Every kernel removes its topology files.
 */
enum {
    GROUP_LEADER,
    GROUP_MEMBER,
    TOPOLOGY_FILE,
    DESCRIPTOR_COUNT
};

struct watched_cpu {
    int cpu;
    bool is_online;
    int fds[DESCRIPTOR_COUNT]; /* while it is online; negative for one that did not open */
};

/* It stays disabled, so it costs the CPU nothing, and reading it sends no interrupt. */
static int open_idle_event(int cpu, int group_fd)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .disabled = 1, .read_format = PERF_FORMAT_GROUP};

    return perf_event_open_quietly(&attr, (struct perf_place){-1, cpu, false}, group_fd);
}

static void stop_watching(struct watched_cpu *watched)
{
    for (size_t i = 0; watched->is_online && i < DESCRIPTOR_COUNT; i++)
        file_close_at(&watched->fds[i]);
    watched->is_online = false;
}

static void start_watching(struct watched_cpu *watched)
{
    int *fds = watched->fds;
    char path[64];

    snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology/core_id", watched->cpu);
    fds[TOPOLOGY_FILE] = open(path, O_RDONLY | O_CLOEXEC);
    fds[GROUP_LEADER] = open_idle_event(watched->cpu, -1);
    fds[GROUP_MEMBER] =
        fds[GROUP_LEADER] < 0 ? -1 : open_idle_event(watched->cpu, fds[GROUP_LEADER]);
    watched->is_online = true;

    /* The CPU is in the middle of going online or offline. */
    if (fds[GROUP_LEADER] == -ENODEV || fds[GROUP_MEMBER] == -ENODEV)
        stop_watching(watched);
}

static bool has_been_offline(const struct watched_cpu *watched)
{
    const int *fds = watched->fds;
    uint64_t group[3]; /* the number of events, and their counts */
    char digit;

    if (fds[GROUP_MEMBER] >= 0 && read(fds[GROUP_LEADER], group, sizeof(group)) > 0 && group[0] < 2)
        return true;
    return fds[TOPOLOGY_FILE] >= 0 && pread(fds[TOPOLOGY_FILE], &digit, 1, 0) < 0 &&
           errno == ENODEV;
}

static int listen_for_uevents(void)
{
    struct sockaddr_nl kernel_events = {.nl_family = AF_NETLINK, .nl_groups = 1};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);

    if (fd >= 0 && bind(fd, (struct sockaddr *)&kernel_events, sizeof(kernel_events)) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

void hotplug_open(struct hotplug *hotplug, const struct cpu_list *cpus)
{
    uint64_t since_ns;

    *hotplug = (struct hotplug){.fd = -1};
    cpu_list_each (cpu, cpus)
        vec_push(&hotplug->cpus, (struct watched_cpu){.cpu = cpu});
    if (hotplug->cpus.count)
        hotplug->fd = listen_for_uevents();
    hotplug_look(hotplug, &since_ns);
}

void hotplug_close(struct hotplug *hotplug)
{
    if (hotplug->cpus.count && hotplug->fd >= 0)
        close(hotplug->fd);
    vec_each (watched, &hotplug->cpus)
        stop_watching(watched);
    vec_free(&hotplug->cpus);
    hotplug->fd = -1;
}

struct cpu_list hotplug_look(struct hotplug *hotplug, uint64_t *since_ns)
{
    struct cpu_list returned = {0}, online = {0};
    char uevent;

    *since_ns = hotplug->last_look_ns;
    hotplug->last_look_ns = clock_ns(CLOCK_MONOTONIC);
    while (hotplug->cpus.count && hotplug->fd >= 0 &&
           (recv(hotplug->fd, &uevent, 1, 0) >= 0 || errno == ENOBUFS))
        continue;
    vec_each (watched, &hotplug->cpus) {
        if (watched->is_online && !has_been_offline(watched))
            continue;
        stop_watching(watched);
        if (!cpu_list_count(&online))
            online = sysfs_online_cpus("");
        if (cpu_list_has(&online, watched->cpu))
            start_watching(watched);
        if (watched->is_online)
            cpu_list_add(&returned, watched->cpu);
    }
    return returned;
}
