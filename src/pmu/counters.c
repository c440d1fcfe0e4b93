/* Starts, stops and reads the open counters. */
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/clock.h"
#include "kernel/proc_cpu.h"
#include "pmu/counter.h"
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

static bool is_busy_time(const struct counter *counter)
{
    return counter->fd < 0 && counter->place.cpu >= 0;
}

/* For how long a CPU has not been idle since boot. `stat` is /proc/stat, read at first use. */
static uint64_t busy_time(struct buffer *stat, int cpu)
{
    struct proc_cpu times = {0};
    uint64_t ticks = 0;

    if (!stat->size)
        sysfs_read_all("", stat, "/proc/stat");
    proc_cpu_parse(buffer_text(stat), procfs_path("cpu%d", cpu).text, &times);
    for (int mode = 0; mode < CPU_MODE_COUNT; mode++) {
        if (mode != CPU_MODE_IDLE && mode != CPU_MODE_IOWAIT && mode != CPU_MODE_STEAL)
            ticks += times.ticks[mode];
    }
    return ticks * PROCFS_TICK_NS;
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
    /* It is read after its clocks, and the next interval must not miss what it gained meanwhile. */
    if (counter->clock_count)
        return MAX(span, count->running);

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

        /* A task that exits can lose its counters some time before its clocks. */
        tally.span = MIN(tally.span, (double)(counter->now.count.enabled - from.count.enabled));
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
