#include "record/samplers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "kernel/sysfs.h"

enum {
    /* Left free for the capture, mapped files and /proc. */
    SPARE_DESCRIPTORS = 8
};

#define READ_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID | PERF_FORMAT_LOST)

struct reading {
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t id;
    uint64_t lost; /* stays 0 if the kernel refused it */
};

static struct reading read_event(int fd)
{
    struct reading reading = {0};

    return read(fd, &reading, sizeof(reading)) < 0 ? (struct reading){0} : reading;
}

static bool has_threads(const struct target *target)
{
    return target->kind == TARGET_COMMAND || target->kind == TARGET_THREADS;
}

/* A thread that has ended, or a CPU that is offline, is no failure. */
static int open_one(struct samplers *samplers, struct perf_event_attr *attr,
                    const struct perf_request *request, bool is_tracking, struct error *err)
{
    const struct perf_place *place = &request->place;
    const struct cpu_ring *ring = ring_set_find(samplers->rings, place->cpu, is_tracking);
    bool is_whole_cpu = place->pid == -1 || place->is_cgroup;

    if (!ring)
        return -ESRCH;
    attr->disabled = 1;
    attr->inherit = !is_whole_cpu && samplers->target->inherit;
    attr->enable_on_exec =
        !is_whole_cpu && !is_tracking && samplers->target->kind == TARGET_COMMAND;
    attr->use_clockid = samplers->rings->idle_attr.use_clockid;
    attr->clockid = samplers->rings->idle_attr.clockid;

    int fd = perf_event_open(attr, request, &samplers->changes, err);

    if (fd < 0) {
        struct cpu_list online = sysfs_online_cpus("");

        return fd == -EMFILE || cpu_list_has(&online, place->cpu) ? fd : -ESRCH;
    }
    vec_push(&samplers->open,
             (struct sampler){fd, place->cpu, is_whole_cpu, is_tracking, attr->enable_on_exec, 0});
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
        return error_os(err, errno, "connect %s to its ring", request->name);
    return fd;
}

static int open_planned(struct samplers *samplers, struct planned_event *planned,
                        struct perf_place place, struct error *err)
{
    const struct event *event = planned->event;
    struct perf_request request = {
        .name = planned->name,
        .place = place,
        .group_fd = -1,
        .refused = PERF_NO_CLOCKID | (event->needs_kernel ? PERF_USER_ONLY : 0),
    };

    if (!cpu_list_has(&planned->cpus, place.cpu))
        return 0;

    int fd = open_one(samplers, &planned->attr, &request, false, err);

    if (fd < 0)
        return fd == -ESRCH ? 0 : fd;
    if (event->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter) != 0) {
        int status = error_os(err, errno, "filter %s with \"%s\"", planned->name, event->filter);

        error_remedy(err, "A filter compares the event's fields, as in \"prev_pid == 12\".");
        return status;
    }
    drain_add_id(samplers->drain, read_event(fd).id, (size_t)(planned - samplers->plan->items));
    if (samplers->is_enabled)
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    return 0;
}

static int open_tracking(struct samplers *samplers, struct perf_place place, struct error *err)
{
    struct perf_request request = {.name = "dummy (which follows forks and mappings)",
                                   .place = place,
                                   .group_fd = -1,
                                   .refused = PERF_NO_CLOCKID};
    int fd = open_one(samplers, &samplers->tracking_attr, &request, true, err);

    if (fd >= 0)
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    return fd >= 0 || fd == -ESRCH ? 0 : fd;
}

static bool is_for_whole_cpus(const struct samplers *samplers, const struct planned_event *planned)
{
    return !has_threads(samplers->target) || samplers->is_filtered || planned->on_all_tasks;
}

static int open_on_cpu(struct samplers *samplers, int cpu, struct error *err)
{
    const struct target *target = samplers->target;
    struct perf_place all_tasks = {-1, cpu, false};
    struct perf_place cgroup = {target->cgroup_fd, cpu, true};
    int status = 0;

    vec_each (planned, samplers->plan) {
        bool is_cgroup = target->kind == TARGET_CGROUP && !planned->on_all_tasks;

        if (!status && is_for_whole_cpus(samplers, planned))
            status = open_planned(samplers, planned, is_cgroup ? cgroup : all_tasks, err);
    }
    if (!status && samplers->tracks_all_tasks)
        status = open_tracking(samplers, all_tasks, err);
    cpu_list_add(&samplers->live_cpus, cpu);
    return status;
}

int samplers_add_thread(struct samplers *samplers, pid_t tid, struct error *err)
{
    int status = 0;

    /* Tracking rings come first. So a child whose fork was not tracked has inherited nothing. */
    vec_each (ring, &samplers->rings->rings) {
        struct perf_place place = {tid, ring->cpu, false};

        if (!status && ring->is_tracking && !samplers->tracks_all_tasks)
            status = open_tracking(samplers, place, err);
        vec_each (planned, samplers->plan) {
            if (!status && !ring->is_tracking && !is_for_whole_cpus(samplers, planned))
                status = open_planned(samplers, planned, place, err);
        }
    }
    return status;
}

static int open_all(struct samplers *samplers, struct error *err)
{
    struct cpu_list online = sysfs_online_cpus("");
    int spares[SPARE_DESCRIPTORS];
    int status = 0;

    vec_each (planned, samplers->plan)
        samplers->tracks_all_tasks |= is_for_whole_cpus(samplers, planned);
    for (size_t i = 0; i < COUNT_OF(spares); i++)
        spares[i] = fcntl(drain_fd(samplers->drain), F_DUPFD_CLOEXEC, 0);
    cpu_list_each (cpu, &online)
        status = status ?: open_on_cpu(samplers, cpu, err);
    vec_each (thread, &samplers->target->threads)
        status = status ?: samplers_add_thread(samplers, thread->tid, err);
    for (size_t i = 0; i < COUNT_OF(spares) && spares[i] >= 0; i++)
        close(spares[i]);
    return status;
}

int samplers_open(struct samplers *samplers, struct error *err)
{
    struct perf_event_attr *tracking = &samplers->tracking_attr;
    struct error second_failure;

    *tracking = samplers->rings->idle_attr;
    tracking->sample_type = COMMON_SAMPLE_FIELDS;
    tracking->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    tracking->sample_id_all = tracking->task = 1;
    tracking->mmap = tracking->mmap2 = tracking->comm = tracking->comm_exec = 1;
    vec_each (planned, samplers->plan)
        planned->attr.read_format = READ_FORMAT;

    int status = open_all(samplers, err);

    if (status == -EMFILE && samplers->target->threads.count > 1) {
        samplers_close(samplers);
        samplers->is_filtered = true;
        status = open_all(samplers, &second_failure) ? -EMFILE : 0;
    }
    if (!status && !samplers->open.count)
        return error_set(err, ESRCH, "the target ended before it could be sampled");
    return status;
}

void samplers_close(struct samplers *samplers)
{
    vec_each (sampler, &samplers->open)
        close(sampler->fd);
    vec_free(&samplers->open);
}

void samplers_enable(struct samplers *samplers)
{
    samplers->is_enabled = true;
    vec_each (sampler, &samplers->open) {
        if (!sampler->is_tracking && !sampler->starts_at_exec)
            ioctl(sampler->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
}

void samplers_disable(struct samplers *samplers)
{
    samplers->is_enabled = false;
    vec_each (sampler, &samplers->open) {
        if (!sampler->is_tracking)
            ioctl(sampler->fd, PERF_EVENT_IOC_DISABLE, 0);
    }
}

/* The clock of a CPU's events stops for good once it has been offline, however briefly. */
static bool has_stalled(struct samplers *samplers, int cpu)
{
    vec_each (sampler, &samplers->open) {
        if (sampler->cpu != cpu || !sampler->is_tracking)
            continue;

        uint64_t before = sampler->enabled_ns;

        sampler->enabled_ns = read_event(sampler->fd).enabled_ns;
        return sampler->enabled_ns == before;
    }
    return true;
}

static void close_on_cpu(struct samplers *samplers, int cpu)
{
    for (size_t i = samplers->open.count; i--;) {
        const struct sampler *sampler = &samplers->open.items[i];

        if (sampler->cpu == cpu && sampler->is_whole_cpu) {
            close(sampler->fd);
            vec_remove(&samplers->open, i);
        }
    }
}

void samplers_follow_hotplug(struct samplers *samplers)
{
    struct error ignored;

    /* A thread's own events come back by themselves. */
    if (!samplers->tracks_all_tasks)
        return;

    struct cpu_list online = sysfs_online_cpus("");

    samplers->live_cpus = cpu_list_intersection(&samplers->live_cpus, &online);
    cpu_list_each (cpu, &online) {
        /* Reading an event interrupts its CPU, so those that are not sampled are left in peace. */
        bool is_sampled = ring_set_find(samplers->rings, cpu, false);

        if (cpu_list_has(&samplers->live_cpus, cpu) && !(is_sampled && has_stalled(samplers, cpu)))
            continue;
        close_on_cpu(samplers, cpu);
        open_on_cpu(samplers, cpu, &ignored);
    }
}

uint64_t samplers_lost(const struct samplers *samplers)
{
    uint64_t lost = 0;

    vec_each (sampler, &samplers->open)
        lost += sampler->is_tracking ? 0 : read_event(sampler->fd).lost;
    return lost;
}
