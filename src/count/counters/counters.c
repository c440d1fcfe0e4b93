#include "count/counters/counters.h"

#include <sys/ioctl.h>
#include <unistd.h>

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

static struct counter new_counter(const struct counters *counters, size_t event, int cluster,
                                  struct perf_place place)
{
    return (struct counter){.fd = -1,
                            .spare_fd = -1,
                            .leader = counters->items.count,
                            .event = event,
                            .cluster = cluster,
                            .place = place};
}

static void close_counter(struct counter *counter)
{
    if (counter->spare_fd >= 0)
        close(counter->spare_fd);
    if (counter->fd >= 0)
        close(counter->fd);
    counter->fd = counter->spare_fd = -1;
}

/* Opens a disabled copy on a general counter, in case another user takes ARMv7's cycle counter. */
static void open_spare(struct plan *plan, struct counter *counter, struct perf_request request,
                       struct perf_event_attr attr)
{
    const struct cluster *cluster = &plan->list.topology->clusters[counter->cluster];
    struct event_encoding scratch = {0};
    struct error ignored;

    if (!cluster->has_armv7_driver ||
        !plan_takes_cycle_counter(plan, (struct plan_member){counter->event, counter->cluster}))
        return;
    cluster_use_general_counter(cluster, &attr);
    attr.disabled = true;
    attr.enable_on_exec = false;

    int fd = plan_open_event(plan, &plan->list.events.items[counter->event], &scratch, &request,
                             attr, &ignored);

    counter->spare_fd = MAX(fd, -1);
}

static int open_clock(const struct counters *counters, struct counter *counter, struct error *err)
{
    const struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                          .config = PERF_COUNT_SW_CPU_CLOCK,
                                          .read_format = PERF_COUNT_FORMAT};
    struct perf_request request = {.name = "cpu-clock", .place = counter->place, .group_fd = -1};
    struct perf_event_attr attr = leader_attr(counters, clock, &counter->place, true);
    unsigned changes = 0;
    int fd = perf_event_open(&attr, &request, &changes, err);

    counter->fd = MAX(fd, -1);
    return MIN(fd, 0);
}

/* `leader` is NULL for a leader. A failure is recorded in the plan only if `is_first`. */
static int open_descriptors(struct counters *counters, struct counter *counter,
                            const struct counter *leader, bool is_first, struct error *err)
{
    struct plan *plan = counters->plan;

    if (counter->event == CPU_TIME_CLOCK)
        return open_clock(counters, counter, err);

    const struct event *event = &plan->list.events.items[counter->event];
    struct event_encoding *encoding = plan_encoding(plan, counter->event, counter->cluster);
    struct event_encoding scratch = *encoding;
    struct perf_request request = {.place = counter->place, .group_fd = leader ? leader->fd : -1};
    struct perf_event_attr attr = leader_attr(counters, encoding->attr, &counter->place, !leader);

    if (leader && leader->fd < 0)
        return -ENODEV;
    /* A pinned event may also be a member of a multiplexed group, and is not pinned there. */
    if (event->kind == EVENT_CORE)
        attr.pinned &= plan_group_is_pinned(plan, &plan->groups.items[counter->group]);

    int fd = plan_open_event(plan, event, is_first ? encoding : &scratch, &request, attr, err);

    if (fd < 0)
        return fd;
    counter->fd = fd;
    if (event->kind == EVENT_CORE)
        open_spare(plan, counter, request, attr);
    if (!event->filter || ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter) == 0)
        return 0;
    error_os(err, errno, "filter %s by '%s'", event->name, event->filter);
    close_counter(counter);
    return -EBADMSG;
}

bool counter_reopen(struct counters *counters, struct counter *counter)
{
    const struct counter *leader = counter_leader(counters, counter);
    struct error ignored;

    close_counter(counter);
    counter->carried = counter->now.count;
    counter->uses_spare = false;
    counter->shedding.level = 0;
    counter->shedding.shed = 0;

    int status =
        open_descriptors(counters, counter, leader == counter ? NULL : leader, false, &ignored);

    /* A CPU that has gone offline again is retried when it returns. */
    return !status || (status == -ENODEV && counter_kind(counters, counter) != EVENT_UNCORE);
}

/* Keeps the counter if it opens or its CPU is offline. Fails only if counting cannot go on. */
static int add_counter(struct counters *counters, struct counter counter, struct error *err)
{
    bool is_leader = counter.leader == counters->items.count;
    bool is_clock = counter.event == CPU_TIME_CLOCK;

    if (!is_clock && plan_encoding(counters->plan, counter.event, counter.cluster)->unsupported)
        return 0;

    int status = open_descriptors(counters, &counter,
                                  is_leader ? NULL : counter_leader(counters, &counter), true, err);

    if (!status || (status == -ENODEV && is_on_whole_cpu(&counter.place))) {
        vec_push(&counters->items, counter);
        return 0;
    }
    return is_clock || status == -EMFILE || status == -ENFILE || status == -ENOMEM ||
                   status == -ENOSYS || status == -EBADMSG
               ? status
               : 0;
}

static int open_clocks(struct counters *counters, int cluster, const struct perf_place *place,
                       struct error *err)
{
    int status = 0;

    cpu_list_each (cpu, &counters->plan->list.topology->clusters[cluster].cpus) {
        struct counter clock = new_counter(counters, CPU_TIME_CLOCK, cluster, *place);

        clock.place.cpu = cpu;
        if (!status && (place->cpu < 0 || place->cpu == cpu))
            status = add_counter(counters, clock, err);
    }
    return status;
}

/* A leader cannot be shed, so it is the most important event that can go on any counter. */
static size_t choose_leader(const struct plan *plan, const plan_group *group, int cluster)
{
    vec_each (bundle, &plan->bundles) {
        vec_each (member, bundle) {
            if (member->cluster == cluster && plan_member_bit(group, member->event, cluster) &&
                !plan_takes_cycle_counter(plan, *member))
                return member->event;
        }
    }
    return SIZE_MAX;
}

static int open_group(struct counters *counters, size_t group, int cluster,
                      const struct perf_place *place, struct error *err)
{
    const plan_group *members = &counters->plan->groups.items[group];
    size_t first = choose_leader(counters->plan, members, cluster);
    size_t leader = counters->items.count;
    int status = 0;

    for (int is_rest = 0; is_rest < 2; is_rest++) {
        vec_each (member, members) {
            struct counter counter = new_counter(counters, member->event, cluster, *place);

            counter.leader = leader;
            counter.group = group;
            counter.bit = plan_member_bit(members, member->event, cluster);
            if (!status && member->cluster == cluster && (member->event != first) == is_rest)
                status = add_counter(counters, counter, err);
        }
    }
    return status;
}

/* Unless -C has chosen CPUs, those that are offline now are counted when they come. */
static struct target widened_target(const struct counters *counters)
{
    struct target target = *counters->target;

    cpu_list_each (cpu, &counters->plan->list.topology->offline) {
        if (!target.cpus_chosen)
            cpu_list_add(&target.cpus, cpu);
    }
    return target;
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

    /* Clocks carry their pass's group, so that only those of the first pass are reported. */
    for (size_t i = first_clock; only_group != ALL_GROUPS && i < first_event; i++)
        counters->items.items[i].group = only_group;
    for (size_t group = 0; !status && group < plan->groups.count; group++) {
        if (only_group == ALL_GROUPS || only_group == group)
            status = open_group(counters, group, cluster, place, err);
    }
    for (size_t i = first_clock; i < counters->items.count; i++) {
        counters->items.items[i].first_clock = first_clock;
        if (is_thread && i >= first_event)
            counters->items.items[i].clock_count = first_event - first_clock;
    }
    return status;
}

static int open_cluster(struct counters *counters, size_t group, int index, struct error *err)
{
    const struct cluster *cluster = &counters->plan->list.topology->clusters[index];
    struct target target = widened_target(counters);
    AUTO_FREE place_vec places = {0};
    int status = 0;

    target_places(&target, &cluster->cpus, counters->per_cpu || cluster->shares_pmu, &places);
    for (size_t i = 0; !status && i < places.count; i++)
        status = open_place(counters, group, index, &places.items[i], err);
    return status;
}

static int open_other(struct counters *counters, size_t index, struct error *err)
{
    const struct event *event = &counters->plan->list.events.items[index];
    const struct event_encoding *encoding = event->encodings.items;
    enum counter_source source = encoding->attr.type == EVENT_DURATION_TYPE   ? SOURCE_DURATION
                                 : encoding->attr.type == PLAN_BUSY_TIME_TYPE ? SOURCE_BUSY_TIME
                                                                              : SOURCE_KERNEL;
    struct target target = widened_target(counters);
    AUTO_FREE place_vec places = {0};
    int status = 0;

    if (source == SOURCE_DURATION) {
        vec_push(&places, (struct perf_place){.pid = -1, .cpu = -1});
    } else if (event->kind == EVENT_UNCORE) {
        cpu_list_each (cpu, &encoding->cpus)
            vec_push(&places, (struct perf_place){.pid = -1, .cpu = cpu});
    } else {
        target_places(&target, &target.cpus, counters->per_cpu, &places);
    }
    for (size_t i = 0; !status && i < places.count; i++) {
        struct counter counter = new_counter(counters, index, NO_CLUSTER, places.items[i]);

        counter.source = source;
        counter.first_clock = counter.leader;
        if (source == SOURCE_KERNEL)
            status = add_counter(counters, counter, err);
        else
            vec_push(&counters->items, counter);
    }
    return status;
}

/* If no event opened at all, the first refusal becomes the error. */
static int check_permission(const struct counters *counters, struct error *err)
{
    const struct plan *plan = counters->plan;

    vec_each (counter, &counters->items) {
        if (counter->event != CPU_TIME_CLOCK && counter->fd >= 0 &&
            !plan_encoding(plan, counter->event, counter->cluster)->unsupported)
            return 0;
    }
    vec_each (event, &plan->list.events) {
        vec_each (encoding, &event->encodings) {
            if (encoding->is_refused)
                return error_set(err, EACCES, "%s", encoding->unsupported);
        }
    }
    return 0;
}

int counters_open(struct counters *counters, size_t group, struct error *err)
{
    const struct plan *plan = counters->plan;
    bool is_first = group == ALL_GROUPS || group == 0;
    int status = 0;

    counters->first_open = counters->items.count;
    if (!is_on_threads(counters->target)) {
        struct target target = widened_target(counters);

        hotplug_open(&counters->hotplug, &target.cpus);
    }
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
    for (size_t i = counters->items.count; i-- > counters->first_open;)
        close_counter(&counters->items.items[i]);
    hotplug_close(&counters->hotplug);
    counters->first_open = counters->items.count;
}

void counters_close(struct counters *counters)
{
    counters_end_pass(counters);
    vec_each (counter, &counters->items)
        vec_free(&counter->partials);
    vec_free(&counters->items);
    counters->first_open = 0;
}
