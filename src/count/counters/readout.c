#include "count/counters/readout.h"

#include <sys/ioctl.h>

#include "base/clock.h"
#include "kernel/proc/proc_cpu.h"

/* A cycle or instruction counter cannot stay at zero for this long. */
#define SIGN_OF_LIFE_NS (100 * NS_PER_US)

/*
 * Clocks and counters start, stop and are read moments apart. Without multiplexing, a shortfall
 * within these bounds is such skew, and not time lost to another user of the PMU.
 */
#define SKEW_SHARE 0.01
#define SKEW_NS (200.0 * NS_PER_US)

/* Longer than a tick, since some kernels advance an event's times only at ticks. */
#define HALT_NS (20 * NS_PER_MS)

/* For how long a CPU has not been idle since boot. `stat` is /proc/stat, read at first use. */
static uint64_t busy_time(struct buffer *stat, int cpu)
{
    struct proc_cpu times = {0};
    uint64_t ticks = 0;

    if (!stat->size)
        sysfs_read_all("", stat, "/proc/stat");
    proc_cpu_parse(buffer_text(stat), format_short("cpu%d", cpu).text, &times);
    for (int mode = 0; mode < CPU_MODE_COUNT; mode++) {
        if (mode != CPU_MODE_IDLE && mode != CPU_MODE_IOWAIT && mode != CPU_MODE_STEAL)
            ticks += times.ticks[mode];
    }
    return ticks * PROCFS_TICK_NS;
}

static void switch_leaders(struct counters *counters, bool clocks, int request)
{
    counters_each_open (counter, counters) {
        bool waits_for_exec =
            request == PERF_EVENT_IOC_ENABLE && starts_at_exec(counters, &counter->place);

        if (counter == counter_leader(counters, counter) && counter->fd >= 0 &&
            (counter->event == CPU_TIME_CLOCK) == clocks && !waits_for_exec)
            ioctl(counter->fd, request, 0);
    }
}

void counters_start(struct counters *counters)
{
    AUTO_FREE struct buffer stat = {0};

    counters_each_open (counter, counters) {
        if (counter->source == SOURCE_BUSY_TIME)
            counter->last_busy = busy_time(&stat, counter->place.cpu);
    }
    counters->is_counting = true;
    counters->start_ns = counters->read_ns = clock_ns(CLOCK_MONOTONIC);
    switch_leaders(counters, false, PERF_EVENT_IOC_ENABLE);
    switch_leaders(counters, true, PERF_EVENT_IOC_ENABLE);
}

void counters_stop(struct counters *counters)
{
    counters->is_counting = false;
    counters->stop_ns = clock_ns(CLOCK_MONOTONIC);
    switch_leaders(counters, true, PERF_EVENT_IOC_DISABLE);
    switch_leaders(counters, false, PERF_EVENT_IOC_DISABLE);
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

/* Any count proves that an event works. If cycles or instructions stay at 0, no 0 is trusted. */
static void detect_blocked_pmus(struct counters *counters)
{
    struct plan *plan = counters->plan;
    bool is_blocked[CLUSTER_LIMIT] = {0};

    vec_each (counter, &counters->items) {
        if (counter->event != CPU_TIME_CLOCK && counter->now.count.value) {
            struct event_encoding *encoding = plan_encoding(plan, counter->event, counter->cluster);

            encoding->has_counted = true;
            encoding->doubt = NULL;
        }
    }
    vec_each (counter, &counters->items) {
        if (counter->event == CPU_TIME_CLOCK || counter->cluster == NO_CLUSTER)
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
                encoding->doubt = cluster_blocked_reason;
        }
    }
}

static uint64_t eligible_time(const struct counters *counters, const struct counter *counter)
{
    const struct perf_count *count = &counter->now.count;
    enum event_kind kind = counter_kind(counters, counter);
    uint64_t eligible = 0;

    for (size_t i = 0; i < counter->clock_count; i++)
        eligible += counters->items.items[counter->first_clock + i].now.count.running;
    /* A counter is read after its clocks, so it may have run for longer than they show. */
    if (counter->clock_count)
        return MAX(eligible, count->running);

    /* Other kinds never wait for a counter: enabled but not running means on another CPU. */
    return kind == EVENT_CORE || kind == EVENT_UNCORE ? count->enabled : count->running;
}

static struct perf_count add_counts(struct perf_count left, struct perf_count right)
{
    return (struct perf_count){left.value + right.value, left.enabled + right.enabled,
                               left.running + right.running};
}

static void add_timed_count(struct timed_count *sum, struct timed_count gain)
{
    *sum = (struct timed_count){add_counts(sum->count, gain.count), sum->eligible + gain.eligible};
}

static void read_busy_time(struct counter *counter, struct buffer *stat, uint64_t wall)
{
    uint64_t busy = busy_time(stat, counter->place.cpu);
    uint64_t value = counter->now.count.value;

    if (counter->last_busy && busy > counter->last_busy)
        value += busy - counter->last_busy;
    counter->last_busy = MAX(counter->last_busy, busy);
    counter->now.count = (struct perf_count){value, wall, wall};
}

/* A live event's time moves on between any two readings. */
static bool stands_still(int fd, struct perf_count count)
{
    uint64_t enabled = count.enabled;

    return fd < 0 || (perf_event_read(fd, &count) && count.enabled == enabled);
}

static void read_event(const struct counters *counters, struct counter *counter, uint64_t wall)
{
    struct perf_count *count = &counter->now.count;
    struct perf_count own = {0}, spare = {0};
    uint64_t enabled = count->enabled + (wall - counter->wall);

    if (counter->fd >= 0 && !perf_event_read(counter->fd, &own)) {
        count->enabled = enabled;
        return;
    }
    if (counter->spare_fd >= 0)
        perf_event_read(counter->spare_fd, &spare);
    *count = add_counts(counter->carried, add_counts(own, spare));

    /* Uncore traffic goes on while the event's CPU is offline, so that time counts as enabled. */
    if (counter_kind(counters, counter) == EVENT_UNCORE && count->enabled + HALT_NS < enabled &&
        stands_still(counter->fd, own)) {
        counter->is_halted = true;
        counter->carried.enabled += enabled - count->enabled;
        count->enabled = enabled;
    }
}

static void record_gain(const struct counters *counters, struct counter *counter,
                        struct timed_count before)
{
    const struct counter *leader = counter_leader(counters, counter);
    const struct perf_count *now = &counter->now.count;
    uint64_t shed = leader->shedding.shed;

    counter->gain =
        (struct timed_count){{now->value - before.count.value, now->enabled - before.count.enabled,
                              now->running - before.count.running},
                             counter->now.eligible - before.eligible};
    /* The kernel's times stand still for an event that is switched off. */
    if (shed & counter->bit)
        counter->gain =
            (struct timed_count){{.enabled = leader->gain.count.enabled}, leader->gain.eligible};
    struct partial_count *partial =
        vec_find(known, &counter->partials, known->shed == shed)
            ?: vec_push(&counter->partials, (struct partial_count){.shed = shed});
    add_timed_count(&partial->total, counter->gain);
    add_timed_count(&partial->recent, counter->gain);
}

void counters_read(struct counters *counters)
{
    uint64_t now = counters->is_counting ? clock_ns(CLOCK_MONOTONIC) : counters->stop_ns;
    uint64_t wall = now - counters->start_ns;
    AUTO_FREE struct buffer stat = {0};

    counters_each_open (counter, counters) {
        struct timed_count before = counter->now;

        if (counter->source == SOURCE_BUSY_TIME)
            read_busy_time(counter, &stat, wall);
        else if (counter->source == SOURCE_DURATION)
            counter->now.count = (struct perf_count){wall, wall, wall};
        else
            read_event(counters, counter, wall);
        counter->now.eligible = eligible_time(counters, counter);
        counter->wall = wall;
        record_gain(counters, counter, before);
    }
    detect_blocked_pmus(counters);
    counters->read_ns = now;
}

static struct counter_value value_of(const struct counters *counters, const struct counter *counter,
                                     const struct timed_count *counted)
{
    struct counter_value value = {
        .event = counter->event,
        .group = counter->group,
        .cluster = counter->cluster,
        .tid = counter->place.is_cgroup ? -1 : counter->place.pid,
        .cpu = counter->place.cpu,
        .count = (double)counted->count.value,
        .running = (double)counted->count.running,
        /* A task that exits can lose its counters some time before its clocks. */
        .eligible = (double)MIN(counted->eligible, counted->count.enabled),
    };

    if (counter->clock_count && !counters->takes_turns &&
        value.running >= value.eligible * (1 - SKEW_SHARE) - SKEW_NS && value.running > 0)
        value.eligible = value.running;
    return value;
}

static void collect_values(const struct counters *counters, bool since_mark,
                           counter_value_vec *values)
{
    values->count = 0;
    vec_each (counter, &counters->items) {
        vec_each (partial, &counter->partials) {
            struct counter_value value =
                value_of(counters, counter, since_mark ? &partial->recent : &partial->total);

            value.wall = (double)(counter->wall - (since_mark ? counter->wall_at_mark : 0));
            value.shed = partial->shed;
            value.continues = partial > counter->partials.items;
            if (counter->event != CPU_TIME_CLOCK || counter->group == 0)
                vec_push(values, value);
        }
    }
}

void counters_total(const struct counters *counters, counter_value_vec *values)
{
    collect_values(counters, false, values);
}

void counters_interval(struct counters *counters, counter_value_vec *values)
{
    collect_values(counters, true, values);
    vec_each (counter, &counters->items) {
        counter->wall_at_mark = counter->wall;
        vec_each (partial, &counter->partials)
            partial->recent = (struct timed_count){0};
    }
}
