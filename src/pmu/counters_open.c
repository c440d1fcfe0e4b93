/* Opens a plan's events on each thread or CPU of a target, and closes them. */
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "pmu/counter.h"

static bool is_on_threads(const struct target *target)
{
    return target->kind == TARGET_COMMAND || target->kind == TARGET_THREADS;
}

static struct perf_event_attr leader_attr(const struct counters *counters,
                                          struct perf_event_attr attr,
                                          const struct perf_place *place, bool is_leader)
{
    bool is_thread = place->pid != -1 && !place->is_cgroup;

    attr.disabled = is_leader;
    attr.pinned &= is_leader;
    attr.enable_on_exec = is_leader && starts_at_exec(counters, place);
    attr.inherit = is_thread && counters->target->inherit;
    return attr;
}

static struct counter *add_counter(struct counters *counters, int fd, size_t event, int cluster,
                                   struct perf_place place)
{
    return vec_push(
        &counters->items,
        (struct counter){
            .fd = fd, .is_leader = true, .event = event, .cluster = cluster, .place = place});
}

static int open_clocks(struct counters *counters, int cluster, const struct perf_place *place,
                       struct error *err)
{
    const struct cluster *cores = &counters->plan->list.topology->clusters[cluster];
    const struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                          .config = PERF_COUNT_SW_CPU_CLOCK,
                                          .read_format = PERF_COUNT_FORMAT};

    cpu_list_each (cpu, &cores->cpus) {
        struct perf_request request = {.name = "cpu-clock", .place = *place, .group_fd = -1};
        struct perf_event_attr attr = leader_attr(counters, clock, place, true);
        unsigned changes = 0;

        if (place->cpu >= 0 && place->cpu != cpu)
            continue;
        request.place.cpu = cpu;

        int fd = perf_event_open(&attr, &request, &changes, err);

        if (fd < 0)
            return fd;
        add_counter(counters, fd, TALLY_CLOCK, cluster, request.place);
    }
    return 0;
}

static bool is_fatal(int status)
{
    return status == -EMFILE || status == -ENFILE || status == -ENOMEM || status == -ENOSYS;
}

/* Returns the descriptor, or -errno. `may_pin` is false in a group that takes turns. */
static int open_counter(struct counters *counters, size_t index, int cluster,
                        const struct perf_place *place, int leader, bool may_pin, struct error *err)
{
    struct plan *plan = counters->plan;
    const struct event *event = &plan->list.events.items[index];
    struct event_encoding *encoding = plan_encoding(plan, index, cluster);
    struct perf_request request = {.place = *place, .group_fd = leader};

    if (encoding->unsupported)
        return -ENOENT;

    struct perf_event_attr attr = leader_attr(counters, encoding->attr, place, leader < 0);

    attr.pinned &= may_pin;

    int fd = plan_open_event(plan, event, encoding, &request, attr, err);

    if (fd >= 0)
        add_counter(counters, fd, index, cluster, *place)->is_leader = leader < 0;
    return fd;
}

static int open_group(struct counters *counters, size_t group, int cluster,
                      const struct perf_place *place, struct error *err)
{
    const plan_group *members = &counters->plan->groups.items[group];
    bool is_pinned = plan_group_is_pinned(counters->plan, members);
    int leader = -1;

    vec_each (member, members) {
        if (member->cluster != cluster)
            continue;

        int fd = open_counter(counters, member->event, cluster, place, leader, is_pinned, err);

        if (is_fatal(fd))
            return fd;
        if (fd >= 0)
            vec_last(&counters->items)->group = group;
        if (fd >= 0 && leader < 0)
            leader = fd;
    }
    return 0;
}

static int open_place(struct counters *counters, size_t only_group, int cluster,
                      const struct perf_place *place, struct error *err)
{
    const struct plan *plan = counters->plan;
    bool is_thread = is_on_threads(counters->target);
    size_t first_clock = counters->items.count;
    int status = 0;

    if (plan->list.topology->cluster_count > 1 || (is_thread && place->cpu >= 0))
        status = open_clocks(counters, cluster, place, err);
    if (status < 0)
        return status == -ESRCH ? 0 : status;

    size_t first_event = counters->items.count;

    /* The time on each cluster is that of the first pass. */
    for (size_t i = first_clock; only_group != ALL_GROUPS && i < first_event; i++)
        counters->items.items[i].group = only_group;
    for (size_t group = 0; !status && group < plan->groups.count; group++) {
        if (only_group == ALL_GROUPS || only_group == group)
            status = open_group(counters, group, cluster, place, err);
    }
    for (size_t i = first_event; is_thread && i < counters->items.count; i++) {
        counters->items.items[i].first_clock = first_clock;
        counters->items.items[i].clock_count = first_event - first_clock;
    }
    return status;
}

static int open_cluster(struct counters *counters, size_t group, int index, struct error *err)
{
    const struct cluster *cluster = &counters->plan->list.topology->clusters[index];
    place_vec places = {0};
    int status = 0;

    target_places(counters->target, &cluster->cpus, counters->per_cpu || cluster->shares_pmu,
                  &places);
    for (size_t i = 0; !status && i < places.count; i++)
        status = open_place(counters, group, index, &places.items[i], err);
    vec_free(&places);
    return status;
}

static int open_other(struct counters *counters, size_t index, struct error *err)
{
    const struct event *event = &counters->plan->list.events.items[index];
    const struct event_encoding *encoding = event->encodings.items;
    place_vec places = {0};
    int status = 0;

    if (encoding->attr.type == EVENT_DURATION_TYPE) {
        add_counter(counters, -1, index, NO_CLUSTER, (struct perf_place){.pid = -1, .cpu = -1});
    } else if (event->kind == EVENT_UNCORE) {
        cpu_list_each (cpu, &encoding->cpus)
            vec_push(&places, (struct perf_place){.pid = -1, .cpu = cpu});
    } else {
        target_places(counters->target, &encoding->cpus, counters->per_cpu, &places);
    }
    for (size_t i = 0; !status && i < places.count; i++) {
        if (encoding->attr.type == PLAN_BUSY_TIME_TYPE) {
            add_counter(counters, -1, index, NO_CLUSTER, places.items[i]);
            continue;
        }

        int fd = open_counter(counters, index, NO_CLUSTER, &places.items[i], -1, true, err);

        if (is_fatal(fd))
            status = fd;
        else if (fd >= 0 && event->filter &&
                 ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter) < 0)
            status = error_os(err, errno, "filter %s by '%s'", event->name, event->filter);
    }
    vec_free(&places);
    return status;
}

/* With nothing to show for it, a refusal is the whole story. */
static int check_permission(const struct counters *counters, struct error *err)
{
    const struct plan *plan = counters->plan;
    const char *refusal = NULL;

    vec_each (counter, &counters->items) {
        if (counter->event != TALLY_CLOCK && counter->fd >= 0 &&
            !plan_encoding(plan, counter->event, counter->cluster)->unsupported)
            return 0;
    }
    vec_each (event, &plan->list.events) {
        vec_each (encoding, &event->encodings)
            refusal = !refusal && encoding->is_refused ? encoding->unsupported : refusal;
    }
    return refusal ? error_set(err, EACCES, "%s", refusal) : 0;
}

int counters_open(struct counters *counters, size_t group, struct error *err)
{
    const struct plan *plan = counters->plan;
    bool is_first = group == ALL_GROUPS || group == 0;
    int status = 0;

    counters->first_open = counters->items.count;
    counters->takes_turns = group == ALL_GROUPS && plan_count_unpinned(plan) > 1;
    for (size_t i = 0; !status && plan->groups.count && i < plan->list.topology->cluster_count; i++)
        status = open_cluster(counters, group, (int)i, err);
    for (size_t i = 0; !status && is_first && i < plan->list.events.count; i++) {
        if (plan->list.events.items[i].kind != EVENT_CORE)
            status = open_other(counters, i, err);
    }
    return !status && is_first ? check_permission(counters, err) : status;
}

void counters_end_pass(struct counters *counters)
{
    /* Members go before their leaders, or the kernel would first make each a group of its own. */
    for (size_t i = counters->items.count; i-- > counters->first_open;) {
        struct counter *counter = &counters->items.items[i];

        if (counter->fd >= 0)
            close(counter->fd);
        counter->fd = -1;
    }
    counters->first_open = counters->items.count;
}

void counters_close(struct counters *counters)
{
    counters_end_pass(counters);
    vec_free(&counters->items);
    counters->first_open = 0;
}
