#include "pmu/counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "kernel/sysfs.h"
#include "pmu/support.h"

#define WRAP_READ_PERIOD_NS (400 * NS_PER_MS)

/* A cycle or instruction counter cannot stay at zero for this long. */
#define SIGN_OF_LIFE_NS (100 * NS_PER_US)

/*
 * Clocks and counters start, stop and are read moments apart. When no group takes turns, a
 * shortfall within these bounds is that, and not time lost to another user of the PMU.
 */
#define SKEW_SHARE 0.01
#define SKEW_NS (200.0 * NS_PER_US)

/* Longer than a tick, for a kernel whose event times move only with that. */
#define HALT_NS (20 * NS_PER_MS)

struct reading {
    struct perf_count count;
    uint64_t span;
    uint64_t wall;
};

struct counter {
    int fd; /* -1 for the busy time and the duration, and once closed */
    bool is_leader;
    size_t event; /* or TALLY_CLOCK */
    size_t group;
    int cluster;
    struct perf_place place;

    /*
     * A thread's event is "enabled" wherever the thread runs, so time on another cluster would look
     * like multiplexing. These clocks, one for each CPU that it can count on, tell its true span.
     */
    size_t first_clock;
    size_t clock_count;

    struct reading now;
    struct reading mark; /* at the end of the last interval */
    uint64_t busy_at_start;
};

static bool is_on_threads(const struct target *target)
{
    return target->kind == TARGET_COMMAND || target->kind == TARGET_THREADS;
}

static bool starts_at_exec(const struct counters *counters, const struct perf_place *place)
{
    return counters->target->kind == TARGET_COMMAND && place->pid != -1 && !counters->starts_late;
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

static bool is_busy_time(const struct counter *counter)
{
    return counter->fd < 0 && counter->place.cpu >= 0;
}

/* The time for which a CPU has not been idle since boot. `stat` is /proc/stat, read at first use.
 */
static uint64_t busy_time(struct buffer *stat, int cpu)
{
    enum {
        IDLE_COLUMN = 3,
        IOWAIT_COLUMN = 4,
        COLUMNS = 7
    };
    AUTO_FREE char *label = string_format("\ncpu%d ", cpu);
    uint64_t ticks = 0;

    if (!stat->size)
        sysfs_read_all("", stat, "/proc/stat");

    char *next = strstr(buffer_text(stat), label);

    next = next ? next + strlen(label) : NULL;
    for (int column = 0; next && column < COLUMNS; column++) {
        uint64_t value = strtoull(next, &next, 10);

        ticks += column == IDLE_COLUMN || column == IOWAIT_COLUMN ? 0 : value;
    }
    return ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

static void switch_leaders(struct counters *counters, bool clocks, int request)
{
    for (size_t i = counters->first_open; i < counters->items.count; i++) {
        const struct counter *counter = &counters->items.items[i];
        bool waits_for_exec =
            request == PERF_EVENT_IOC_ENABLE && starts_at_exec(counters, &counter->place);

        if (counter->is_leader && counter->fd >= 0 && (counter->event == TALLY_CLOCK) == clocks &&
            !waits_for_exec)
            ioctl(counter->fd, request, 0);
    }
}

void counters_start(struct counters *counters)
{
    struct buffer stat = {0};

    for (size_t i = counters->first_open; i < counters->items.count; i++) {
        struct counter *counter = &counters->items.items[i];

        if (is_busy_time(counter))
            counter->busy_at_start = busy_time(&stat, counter->place.cpu);
    }
    buffer_free(&stat);
    counters->stop_ns = 0;
    counters->start_ns = clock_ns(CLOCK_MONOTONIC);
    switch_leaders(counters, false, PERF_EVENT_IOC_ENABLE);
    switch_leaders(counters, true, PERF_EVENT_IOC_ENABLE);
}

void counters_stop(struct counters *counters)
{
    counters->stop_ns = clock_ns(CLOCK_MONOTONIC);
    switch_leaders(counters, true, PERF_EVENT_IOC_DISABLE);
    switch_leaders(counters, false, PERF_EVENT_IOC_DISABLE);
}

uint64_t counters_read_period(const struct counters *counters)
{
    const struct plan *plan = counters->plan;

    return plan->groups.count && plan->list.topology->clusters[0].core.is_arm ? WRAP_READ_PERIOD_NS
                                                                              : UINT64_MAX;
}

static bool must_count(const struct counters *counters, const struct counter *counter,
                       const struct event_encoding *encoding)
{
    const struct core *core = &counters->plan->list.topology->clusters[counter->cluster].core;
    const struct core_event *row = core_find_event(core, encoding->canonical);

    /* There may be no guest, and a sleeping CPU or a kernel thread has nothing in one mode. */
    return !encoding->attr.exclude_user && !encoding->attr.exclude_host &&
           (counters->target->kind == TARGET_COMMAND || !encoding->attr.exclude_kernel) &&
           (row == core_find_event(core, "cycles") || row == core_find_event(core, "instructions"));
}

/* One count settles that an event works. A dead cycle or instruction counter taints every zero. */
static void judge_counters(struct counters *counters)
{
    struct plan *plan = counters->plan;
    bool is_blocked[CLUSTER_LIMIT] = {0};

    vec_each (counter, &counters->items) {
        if (counter->event != TALLY_CLOCK && counter->now.count.value) {
            struct event_encoding *encoding = plan_encoding(plan, counter->event, counter->cluster);

            encoding->has_counted = true;
            encoding->doubt = NULL;
        }
    }
    vec_each (counter, &counters->items) {
        if (counter->event == TALLY_CLOCK || counter->cluster == NO_CLUSTER)
            continue;

        const struct event_encoding *encoding =
            plan_encoding(plan, counter->event, counter->cluster);

        is_blocked[counter->cluster] |= !encoding->has_counted &&
                                        counter->now.count.running > SIGN_OF_LIFE_NS &&
                                        must_count(counters, counter, encoding);
    }
    vec_each (event, &plan->list.events) {
        vec_each (encoding, &event->encodings) {
            if (encoding->cluster != NO_CLUSTER && is_blocked[encoding->cluster] &&
                !encoding->has_counted)
                encoding->doubt = support_blocked_reason;
        }
    }
}

static uint64_t span_of(const struct counters *counters, const struct counter *counter)
{
    const struct perf_count *count = &counter->now.count;
    uint64_t span = 0;

    for (size_t i = 0; i < counter->clock_count; i++)
        span += counters->items.items[counter->first_clock + i].now.count.running;
    if (counter->clock_count)
        return span;

    /* The others never wait for a counter: enabled but not running means on another CPU. */
    enum event_kind kind = counter->event == TALLY_CLOCK
                               ? EVENT_SOFTWARE
                               : counters->plan->list.events.items[counter->event].kind;

    return kind == EVENT_CORE || kind == EVENT_UNCORE ? count->enabled : count->running;
}

void counters_read(struct counters *counters)
{
    uint64_t now = counters->stop_ns ? counters->stop_ns : clock_ns(CLOCK_MONOTONIC);
    uint64_t wall = now - counters->start_ns;
    struct buffer stat = {0};

    for (size_t i = counters->first_open; i < counters->items.count; i++) {
        struct counter *counter = &counters->items.items[i];
        struct perf_count *count = &counter->now.count;

        if (is_busy_time(counter)) {
            uint64_t busy = busy_time(&stat, counter->place.cpu);

            *count = (struct perf_count){
                busy > counter->busy_at_start ? busy - counter->busy_at_start : count->value, wall,
                wall};
        } else if (counter->fd < 0) {
            *count = (struct perf_count){wall, wall, wall};
        } else if (!perf_event_read(counter->fd, count)) {
            count->enabled = wall;
        }
        counter->now.span = span_of(counters, counter);
        counter->now.wall = wall;
    }
    buffer_free(&stat);
    judge_counters(counters);
}

void counters_find_halted(const struct counters *counters, struct cpu_list *cpus)
{
    for (size_t i = counters->first_open; i < counters->items.count; i++) {
        const struct counter *counter = &counters->items.items[i];
        struct perf_count later;

        /* A live event's time moves on between any two readings. */
        if (counter->place.pid == -1 && counter->is_leader && counter->fd >= 0 &&
            perf_event_read(counter->fd, &later)) {
            uint64_t enabled = later.enabled;

            if (perf_event_read(counter->fd, &later) && later.enabled == enabled &&
                enabled + HALT_NS < clock_ns(CLOCK_MONOTONIC) - counters->start_ns)
                cpu_list_add(cpus, counter->place.cpu);
        }
    }
}

static void tally_since(const struct counters *counters, bool since_mark, tally_vec *tallies)
{
    tallies->count = 0;
    vec_each (counter, &counters->items) {
        struct reading from = since_mark ? counter->mark : (struct reading){0};
        struct tally tally = {
            .event = counter->event,
            .group = counter->group,
            .cluster = counter->cluster,
            .tid = counter->place.is_cgroup ? -1 : counter->place.pid,
            .cpu = counter->place.cpu,
            .count = (double)(counter->now.count.value - from.count.value),
            .running = (double)(counter->now.count.running - from.count.running),
            .span = (double)(counter->now.span - from.span),
            .wall = (double)(counter->now.wall - from.wall),
        };

        if (counter->clock_count && !counters->takes_turns &&
            tally.running >= tally.span * (1 - SKEW_SHARE) - SKEW_NS && tally.running > 0)
            tally.span = tally.running;
        if (counter->event != TALLY_CLOCK || counter->group == 0)
            vec_push(tallies, tally);
    }
}

void counters_total(const struct counters *counters, tally_vec *tallies)
{
    tally_since(counters, false, tallies);
}

void counters_interval(struct counters *counters, tally_vec *tallies)
{
    tally_since(counters, true, tallies);
    vec_each (counter, &counters->items)
        counter->mark = counter->now;
}
