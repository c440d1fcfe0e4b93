#include "count/free_counters.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "event/event.h"

enum {
    GROUP_LIMIT = 40,
    /* On further CPUs of a cluster, other users show only once counting has begun. */
    TRIED_CPU_LIMIT = 8,
    FEWEST_USEFUL = 2
};

/* A group that waited longer than this was multiplexed with another user's events. */
#define START_DELAY_NS (200 * NS_PER_US)

static const struct perf_place own_thread = {.cpu = -1};

struct trial_group {
    int fds[GROUP_LIMIT];
    size_t count;
};

/* The kernel leaves a disabled event out of its check of a group, unless exec is to enable it. */
static int add_member(struct trial_group *group, struct perf_event_attr attr,
                      struct perf_place place)
{
    attr.disabled = attr.enable_on_exec = group->count == 0;
    attr.pinned = attr.precise_ip = attr.freq = 0;
    attr.sample_period = 0;
    attr.read_format = PERF_COUNT_FORMAT;

    int leader = group->count ? group->fds[0] : -1;
    int fd = group->count < GROUP_LIMIT ? perf_event_open_quietly(&attr, place, leader) : -EINVAL;

    if (fd >= 0)
        group->fds[group->count++] = fd;
    return MIN(fd, 0);
}

static void close_group(struct trial_group *group)
{
    while (group->count)
        close(group->fds[--group->count]);
}

bool free_counters_accept(const struct perf_event_attr *attrs, size_t count)
{
    struct trial_group group = {0};

    while (count > 1 && group.count < count && !add_member(&group, attrs[group.count], own_thread))
        continue;

    bool is_accepted = count <= 1 || group.count == count;

    close_group(&group);
    return is_accepted;
}

/* Opens as much of `room` as the kernel accepts. */
static int open_room(const struct free_counters *counters, struct counter_room room,
                     struct perf_place place, struct trial_group *group)
{
    int status = room.has_cycle_counter ? add_member(group, counters->cycles, place) : 0;

    for (size_t i = 0; !status && i < room.general; i++)
        status = add_member(group, counters->filler, place);
    return status;
}

/* 1 if a group of that size gets its counters at once, 0 if it does not, or -errno. */
static int try_room(const struct free_counters *counters, struct counter_room room,
                    struct perf_place place)
{
    struct trial_group group = {0};
    struct perf_count first = {0}, second = {0};
    int status = open_room(counters, room, place, &group);

    if (!status && group.count) {
        ioctl(group.fds[0], PERF_EVENT_IOC_ENABLE, 0);
        perf_event_read(group.fds[0], &first);
        perf_event_read(group.fds[0], &second);
    }
    close_group(&group);
    return status
               ?: second.enabled - second.running == first.enabled - first.running &&
                      second.enabled - second.running < START_DELAY_NS &&
                      (second.running || !second.enabled);
}

/* Cuts `*room` down to what is free at the place. */
static int narrow_room(const struct free_counters *counters, struct perf_place place,
                       struct counter_room *room)
{
    int fits = try_room(counters, *room, place);

    if (fits)
        return MIN(fits, 0);
    while (!try_room(counters, (struct counter_room){room->general, false}, place))
        room->general--;
    room->has_cycle_counter = room->has_cycle_counter && try_room(counters, *room, place);
    return 0;
}

static int probe_place(struct free_counters *counters, struct perf_place place)
{
    struct counter_room before = counters->free;
    int status = narrow_room(counters, place, &counters->free);

    /* Another perch may have been making this very trial. */
    if (counters->free.general < MIN(before.general, FEWEST_USEFUL)) {
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
        counters->free = before;
        status = narrow_room(counters, place, &counters->free);
    }
    return status;
}

static void measure_pmu(const struct event_list *trial_events, size_t cluster,
                        struct free_counters *counters)
{
    bool is_arm = trial_events->topology->clusters[cluster].core.is_arm;
    struct trial_group group = {0};

    /* Intel counts instructions on a fixed counter. */
    counters->cycles = trial_events->events.items[0].encodings.items[cluster].attr;
    counters->filler = trial_events->events.items[is_arm ? 1 : 2].encodings.items[cluster].attr;
    open_room(counters, (struct counter_room){GROUP_LIMIT, true}, own_thread, &group);
    if (group.count > 1)
        counters->all = counters->free = (struct counter_room){group.count - 1, true};
    close_group(&group);
    counters->needs_cycle_counter =
        is_arm && counters->all.general &&
        !free_counters_accept((struct perf_event_attr[]){counters->cycles, counters->cycles}, 2);
}

/* False for want of permission. */
static bool probe_cpus(struct free_counters *counters, const struct cpu_list *cpus)
{
    size_t tried = 0;

    cpu_list_each (cpu, cpus) {
        if (tried++ < TRIED_CPU_LIMIT &&
            probe_place(counters, (struct perf_place){.pid = -1, .cpu = cpu}) == -EACCES)
            return false;
    }
    return true;
}

static void probe_own_thread(const struct topology *topology, struct free_counters *found)
{
    int cpu = sched_getcpu();
    struct free_counters *here = found;

    for (size_t i = 0; i < topology->cluster_count; i++)
        here = cpu_list_has(&topology->clusters[i].cpus, cpu) ? &found[i] : here;
    probe_place(here, own_thread);

    /* On another cluster, the trial's events would never have run. */
    if (!cpu_list_has(&topology->clusters[here - found].cpus, sched_getcpu()))
        here->free = here->all;

    size_t held = here->all.general - here->free.general;

    for (size_t i = 0; here->all.general && i < topology->cluster_count; i++) {
        found[i].free.general = found[i].all.general - MIN(held, found[i].all.general);
        found[i].free.has_cycle_counter &= here->free.has_cycle_counter;
    }
}

void free_counters_find(const struct topology *topology, const struct cpu_list *cpus,
                        struct free_counters *found)
{
    AUTO_FREE_WITH(event_list_free) struct event_list trial_events = {.topology = topology};
    struct cpu_list online = cpu_list_intersection(cpus, &topology->online);
    struct error ignored;
    bool may_count_cpus = true;

    event_list_parse(&trial_events, "cycles,instructions,branch-misses", &ignored);
    for (size_t i = 0; i < topology->cluster_count; i++) {
        struct cpu_list tried = cpu_list_intersection(&online, &topology->clusters[i].cpus);

        found[i] = (struct free_counters){0};
        if (topology->clusters[i].pmu_name)
            measure_pmu(&trial_events, i, &found[i]);
        may_count_cpus = may_count_cpus && probe_cpus(&found[i], &tried);
    }
    if (!may_count_cpus)
        probe_own_thread(topology, found);
}

size_t free_counters_held(const struct free_counters *counters)
{
    return counters->all.general - counters->free.general +
           (counters->all.has_cycle_counter && !counters->free.has_cycle_counter);
}
