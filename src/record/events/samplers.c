#include "record/events/samplers.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "kernel/sysfs.h"

enum {
    /* Left free for the capture, mapped files and /proc. */
    SPARE_DESCRIPTORS = 8
};

#define READ_FORMAT (PERF_COUNT_FORMAT | PERF_FORMAT_ID | PERF_FORMAT_LOST)

/* Events start and stop one after another, so their times differ by up to this much anyway. */
#define TIME_TOLERANCE_NS (5 * NS_PER_MS)

struct sampler {
    int fd;
    int cpu;
    uint64_t id;
    const struct planned_event *planned; /* NULL for a tracking event */
    bool is_whole_cpu;                   /* so it dies when the CPU goes offline */
    bool is_member;                      /* of a group, whose leader starts and stops it */
    uint64_t early_ns;                   /* how long it ran before sampling began */
};

struct event_totals {
    struct perf_count count;
    uint64_t id;
    uint64_t lost; /* stays 0 if the kernel refused it */
};

static struct event_totals read_event(int fd)
{
    struct event_totals totals = {0};

    return read(fd, &totals, sizeof(totals)) < 0 ? (struct event_totals){0} : totals;
}

static bool has_threads(const struct target *target)
{
    return target->kind == TARGET_COMMAND || target->kind == TARGET_THREADS;
}

/* Returns a descriptor; -ESRCH for an ended thread or offline CPU. No `planned` means tracking. */
static int open_one(struct samplers *samplers, struct planned_event *planned,
                    const struct perf_request *request, struct error *err)
{
    struct perf_event_attr *attr = planned ? &planned->attr : &samplers->tracking_attr;
    const struct perf_place *place = &request->place;
    const struct cpu_ring *ring = planned && planned->own_rings
                                      ? ring_set_find(planned->own_rings, place->cpu, true)
                                      : ring_set_find(samplers->rings, place->cpu, !planned);
    struct sampler sampler = {.cpu = place->cpu,
                              .planned = planned,
                              .is_whole_cpu = place->pid == -1 || place->is_cgroup,
                              .is_member = request->group_fd >= 0};

    if (!ring)
        return -ESRCH;
    attr->disabled = !sampler.is_member;
    attr->inherit = !sampler.is_whole_cpu && samplers->target->inherit;
    attr->enable_on_exec = planned && attr->disabled && !sampler.is_whole_cpu &&
                           !samplers->is_enabled && samplers->awaits_exec;
    attr->use_clockid = samplers->rings->idle_attr.use_clockid;
    attr->clockid = samplers->rings->idle_attr.clockid;
    sampler.fd = perf_event_open(attr, request, &samplers->changes, err);
    if (sampler.fd < 0) {
        struct cpu_list online = sysfs_online_cpus("");

        return sampler.fd == -EMFILE || cpu_list_has(&online, place->cpu) ? sampler.fd : -ESRCH;
    }
    vec_push(&samplers->open, sampler);
    if (ioctl(sampler.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
        return error_os(err, errno, "connect %s to its ring", request->name);
    return sampler.fd;
}

/* `*leader_fd` is that of the place's group, or -1 until it has one. */
static int open_planned(struct samplers *samplers, struct planned_event *planned,
                        struct perf_place place, int *leader_fd, struct error *err)
{
    const struct event *event = planned->event;
    struct perf_request request = {
        .name = planned->name,
        .place = place,
        .group_fd = planned->is_grouped ? *leader_fd : -1,
        .refused = PERF_NO_CLOCKID | (event->needs_kernel ? PERF_USER_ONLY : 0),
    };

    if (!cpu_list_has(&planned->cpus, place.cpu))
        return 0;

    int fd = open_one(samplers, planned, &request, err);

    if (fd < 0)
        return fd == -ESRCH ? 0 : fd;
    if (event->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter) != 0) {
        error_os(err, errno, "filter %s with \"%s\"", planned->name, event->filter);
        return error_remedy(err, "A filter compares the event's fields, as in \"prev_pid == 12\".");
    }
    if (planned->is_grouped && *leader_fd < 0)
        *leader_fd = fd;
    vec_last(&samplers->open)->id = read_event(fd).id;
    drain_add_id(samplers->drain, vec_last(&samplers->open)->id,
                 (size_t)(planned - samplers->plan->items));
    return 0;
}

static int open_tracking(struct samplers *samplers, struct perf_place place, struct error *err)
{
    struct perf_request request = {.name = "dummy (which follows forks and mappings)",
                                   .place = place,
                                   .group_fd = -1,
                                   .refused = PERF_NO_CLOCKID};
    int fd = open_one(samplers, NULL, &request, err);

    if (fd >= 0)
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    return fd >= 0 || fd == -ESRCH ? 0 : fd;
}

static bool leads_sampling(const struct sampler *sampler)
{
    return sampler->planned && !sampler->is_member;
}

/* Enables the events from index `first` on, if they were opened in the midst of a recording. */
static void enable_from(struct samplers *samplers, size_t first)
{
    for (size_t i = first; samplers->is_enabled && i < samplers->open.count; i++) {
        if (leads_sampling(&samplers->open.items[i]))
            ioctl(samplers->open.items[i].fd, PERF_EVENT_IOC_ENABLE, 0);
    }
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
    size_t first = samplers->open.count;
    int status = samplers->tracks_all_tasks ? open_tracking(samplers, all_tasks, err) : 0;
    int leader_fd = -1;

    vec_each (planned, samplers->plan) {
        bool is_cgroup = target->kind == TARGET_CGROUP && !planned->on_all_tasks;

        if (!status && is_for_whole_cpus(samplers, planned))
            status =
                open_planned(samplers, planned, is_cgroup ? cgroup : all_tasks, &leader_fd, err);
    }
    enable_from(samplers, first);
    return status;
}

int samplers_add_thread(struct samplers *samplers, pid_t tid, struct error *err)
{
    size_t first = samplers->open.count;
    int status = 0;

    /* Tracking rings come first. So a child whose fork was not tracked has inherited nothing. */
    vec_each (ring, &samplers->rings->rings) {
        struct perf_place place = {tid, ring->cpu, false};
        int leader_fd = -1;

        if (!status && ring->is_tracking && !samplers->tracks_all_tasks)
            status = open_tracking(samplers, place, err);
        vec_each (planned, samplers->plan) {
            if (!status && !ring->is_tracking && !is_for_whole_cpus(samplers, planned))
                status = open_planned(samplers, planned, place, &leader_fd, err);
        }
    }
    enable_from(samplers, first);
    return status;
}

static void watch_for_hotplug(struct samplers *samplers)
{
    struct cpu_list cpus = {0};

    vec_each (ring, &samplers->rings->rings)
        cpu_list_add(&cpus, ring->cpu);
    hotplug_open(&samplers->hotplug, &cpus);
}

static int open_all(struct samplers *samplers, struct error *err)
{
    int spares[SPARE_DESCRIPTORS];
    int status = 0;

    vec_each (planned, samplers->plan)
        samplers->tracks_all_tasks |= is_for_whole_cpus(samplers, planned);
    for (size_t i = 0; i < COUNT_OF(spares); i++)
        spares[i] = fcntl(drain_fd(samplers->drain), F_DUPFD_CLOEXEC, 0);
    if (samplers->tracks_all_tasks)
        watch_for_hotplug(samplers);

    struct cpu_list online = sysfs_online_cpus("");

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
    tracking->read_format = PERF_COUNT_FORMAT;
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

/* Members first: without its leader, a member would start to sample by itself. */
void samplers_close(struct samplers *samplers)
{
    while (samplers->open.count)
        close(samplers->open.items[--samplers->open.count].fd);
    vec_free(&samplers->open);
    hotplug_close(&samplers->hotplug);
}

void samplers_enable(struct samplers *samplers)
{
    samplers->is_enabled = true;
    vec_each (sampler, &samplers->open) {
        if (leads_sampling(sampler) && (sampler->is_whole_cpu || !samplers->awaits_exec))
            ioctl(sampler->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    vec_each (sampler, &samplers->open) {
        if (!sampler->is_whole_cpu)
            sampler->early_ns = read_event(sampler->fd).count.running;
    }
}

void samplers_disable(struct samplers *samplers)
{
    samplers->is_enabled = false;
    vec_each (sampler, &samplers->open) {
        if (!sampler->is_member && (sampler->planned || !sampler->is_whole_cpu))
            ioctl(sampler->fd, PERF_EVENT_IOC_DISABLE, 0);
    }
}

void samplers_revive(struct samplers *samplers)
{
    vec_each (sampler, &samplers->open) {
        if (samplers->is_enabled && leads_sampling(sampler) && sampler->planned->attr.pinned)
            ioctl(sampler->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
}

static uint64_t losses_of(const struct sampler *sampler)
{
    return sampler->planned && !sampler->planned->own_rings ? read_event(sampler->fd).lost : 0;
}

static bool has_ended(const struct sampler *sampler)
{
    return poll(&(struct pollfd){.fd = sampler->fd}, 1, 0) > 0;
}

/* Closes the whole-CPU events of `cpu`; or, if it is -1, the events of threads that have ended. */
static void close_dead(struct samplers *samplers, int cpu)
{
    size_t kept = 0;

    vec_each (sampler, &samplers->open) {
        bool is_dead =
            sampler->is_whole_cpu ? sampler->cpu == cpu : cpu == -1 && has_ended(sampler);

        if (!is_dead) {
            samplers->open.items[kept++] = *sampler;
            continue;
        }
        samplers->lost_by_closed += losses_of(sampler);
        close(sampler->fd);
        drain_catch_up(samplers->drain);
        drain_remove_id(samplers->drain, sampler->id);
    }
    samplers->open.count = kept;
}

void samplers_close_ended(struct samplers *samplers)
{
    close_dead(samplers, -1);

    /* Polling an event uses up its ring's wake-up. */
    drain_catch_up(samplers->drain);
}

int samplers_reopen_cpu(struct samplers *samplers, int cpu, struct error *err)
{
    close_dead(samplers, cpu);
    return open_on_cpu(samplers, cpu, err);
}

uint64_t samplers_lost(const struct samplers *samplers)
{
    return samplers->lost_by_closed + vec_sum(sampler, &samplers->open, losses_of(sampler));
}

/*
 * A thread's event for one CPU counts as enabled while the thread is on any CPU, and not at all
 * once it is pinned and has lost its counters. So its time is compared with that of another event
 * on the same thread that needs no counter. NULL stands for the tracking event.
 */
static const struct planned_event *yardstick_of(const struct samplers *samplers)
{
    return vec_find(planned, samplers->plan,
                    samplers->tracks_all_tasks && !planned->on_all_tasks && !planned->cluster);
}

double samplers_counter_share(const struct samplers *samplers, const struct planned_event *planned)
{
    const struct planned_event *yardstick = yardstick_of(samplers);
    uint64_t ran_ns = 0, wanted_ns = 0;

    vec_each (sampler, &samplers->open) {
        bool is_yardstick = sampler->planned == yardstick && !sampler->is_whole_cpu &&
                            cpu_list_has(&planned->cpus, sampler->cpu) &&
                            ring_set_find(samplers->rings, sampler->cpu, false);

        if (sampler->planned != planned && !is_yardstick)
            continue;

        struct perf_count count = read_event(sampler->fd).count;

        *(is_yardstick ? &wanted_ns : &ran_ns) +=
            count.running - MIN(count.running, sampler->early_ns);
        wanted_ns += sampler->is_whole_cpu ? count.enabled : 0;
    }
    return ran_ns + TIME_TOLERANCE_NS < wanted_ns ? (double)ran_ns / (double)wanted_ns : 1;
}
