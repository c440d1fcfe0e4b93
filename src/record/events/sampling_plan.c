#include "record/events/sampling_plan.h"

#include <inttypes.h>

#include "hardware/cluster.h"
#include "kernel/sysfs.h"
#include "record/events/core_group.h"
#include "record/events/pmu_check.h"

enum {
    /* For sizing rings when the rate is not known. */
    ASSUMED_PERIODIC_RATE = 4000,
    ASSUMED_TRACE_RATE = 200000,
    ASSUMED_RAW_SIZE = 64,
    ASSUMED_CHAIN_SIZE = 1024,
};

struct obstacle {
    const char *cause; /* NULL if there is none */
    const char *remedy;
};

struct planner {
    const struct topology *topology;
    const struct target *target;
    const struct sampling_options *options;
    struct capture *capture;
    plan_vec *plan;
    struct cpu_list present;
    uint64_t frequency;
    bool has_ratios; /* there are several core events */
    bool has_checked_registers, lacks_registers;
    bool has_checked_pmu;
    struct obstacle pmu_obstacle;
};

static void choose_frequency(struct planner *planner)
{
    bool needs_headroom = planner->has_ratios && planner->options->frequency != UINT64_MAX;
    int64_t limit;

    planner->frequency = planner->options->frequency ?: DEFAULT_FREQUENCY;
    if (planner->options->period ||
        !sysfs_read_i64("", &limit, "/proc/sys/kernel/perf_event_max_sample_rate") || limit < 1)
        return;

    /* An event that overshoots the limit is paused, which spoils its ratios. */
    if (needs_headroom)
        limit = (limit + 1) / 2;
    if (planner->frequency <= (uint64_t)limit)
        return;
    planner->frequency = (uint64_t)limit;
    if (planner->options->frequency != UINT64_MAX)
        capture_add_fact(planner->capture, FACT_REMARK,
                         "sampling at %" PRId64 " Hz, %s that "
                         "kernel.perf_event_max_sample_rate allows",
                         limit, needs_headroom ? "half of the most" : "the most");
}

static void set_rate(const struct planner *planner, struct planned_event *planned)
{
    const struct sampling_options *options = planner->options;
    struct perf_event_attr *attr = &planned->attr;

    if (attr->sample_period)
        return;
    if (options->period) {
        attr->sample_period = options->period;
    } else if (planned->event->kind == EVENT_TRACE && !options->frequency) {
        attr->sample_period = 1;
    } else {
        attr->freq = 1;
        attr->sample_freq = planner->frequency;
    }
}

/* ARM kernels as old as 3.10 know the attribute, but cannot take a task's registers. */
static bool lacks_registers(struct planner *planner)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .sample_type = PERF_SAMPLE_REGS_USER,
                                   .sample_regs_user = arch_running_kernel()->sampled_registers};

    if (planner->has_checked_registers)
        return planner->lacks_registers;

    int status = perf_event_try(&attr, (struct perf_place){.cpu = -1}, 0);

    planner->has_checked_registers = true;
    planner->lacks_registers = status == -ENOSYS || status == -E2BIG;
    if (planner->lacks_registers && planner->options->call_graph == CALL_GRAPH_UNWIND)
        capture_add_fact(planner->capture, FACT_REMARK,
                         "this kernel cannot copy user stacks (it lacks CONFIG_HAVE_PERF_REGS), so "
                         "they follow frame pointers: build with %s",
                         arch_running_kernel()->frame_pointer_flags);
    return planner->lacks_registers;
}

static void set_stack_fields(struct planner *planner, struct planned_event *planned)
{
    const struct arch_ops *kernel = arch_running_kernel();
    struct perf_event_attr *attr = &planned->attr;

    if (planned->call_graph == CALL_GRAPH_UNWIND && lacks_registers(planner))
        planned->call_graph = CALL_GRAPH_FRAME_POINTERS;
    if (planned->call_graph != CALL_GRAPH_NONE)
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (planned->call_graph == CALL_GRAPH_UNWIND) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = kernel->sampled_registers;
        attr->sample_stack_user = planned->stack_size ?: STACK_COPY_LIMIT;
    } else if (planned->call_graph == CALL_GRAPH_FRAME_POINTERS && kernel->chain_registers &&
               !attr->exclude_callchain_user && !lacks_registers(planner)) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER;
        attr->sample_regs_user = kernel->chain_registers;
    }
}

static void add_planned(struct planner *planner, struct planned_event planned)
{
    const struct sampling_options *options = planner->options;
    struct perf_event_attr *attr = &planned.attr;

    planned.call_graph = options->call_graph;
    planned.stack_size = options->stack_size;
    set_rate(planner, &planned);
    if (options->tune)
        options->tune(options->tune_context, &planned);

    attr->sample_type = COMMON_SAMPLE_FIELDS;
    attr->sample_id_all = 1;

    /* With this field, the kernel would sample every software event, whatever the fixed period. */
    if (attr->freq || attr->sample_period == 1)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    if (planned.event->kind == EVENT_TRACE && attr->type != PERF_TYPE_BREAKPOINT)
        attr->sample_type |= PERF_SAMPLE_RAW;
    set_stack_fields(planner, &planned);
    vec_push(planner->plan, planned);
}

static bool is_partly_unsupported(const struct event *event)
{
    return vec_any(encoding, &event->encodings, encoding->unsupported);
}

static struct obstacle check_pmu(const struct topology *topology)
{
    struct cpu_list covered = {0};

    topology_each (cluster, topology) {
        if (cluster->pmu_name)
            cpu_list_add_all(&covered, &cluster->cpus);
    }
    switch (pmu_check(&covered)) {
    case PMU_NO_INTERRUPT:
        return (struct obstacle){"the PMU counts, but its interrupt never comes",
                                 "Correct the interrupts of the device tree's pmu node."};
    case PMU_BLOCKED:
        return (struct obstacle){"the PMU is blocked: its counters stay at zero",
                                 "The firmware has to allow non-invasive debug."};
    default:
        return (struct obstacle){0};
    }
}

static struct obstacle find_obstacle(struct planner *planner, const struct event *event)
{
    const struct topology *topology = planner->topology;

    if (event->kind == EVENT_UNCORE)
        return (struct obstacle){"its PMU can only count", "Count it with `perch stat -a`."};
    if (event->kind == EVENT_CORE && !topology->pmu_count)
        return (struct obstacle){NO_PMU_CAUSE, topology_no_pmu_remedy(topology)};
    if (event->unsupported)
        return (struct obstacle){event->unsupported, "`perch list` shows the events here."};
    if (event->kind != EVENT_CORE)
        return (struct obstacle){0};
    if (!planner->has_checked_pmu)
        planner->pmu_obstacle = check_pmu(topology);
    planner->has_checked_pmu = true;
    return planner->pmu_obstacle;
}

static bool is_cycles(const struct event *event)
{
    const struct perf_event_attr *attr = &event->encodings.items[0].attr;

    if (attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES)
        return true;
    return event->kind == EVENT_CORE && event->canonical &&
           (strcmp(event->canonical, "cpu_cycles") == 0 || strcmp(event->canonical, "cycles") == 0);
}

static void add_clock_instead(struct planner *planner, const struct event *event,
                              struct obstacle obstacle)
{
    struct planned_event clock = {
        .event = event,
        .name = arena_format(&planner->capture->arena, "cpu-clock%s%s",
                             event->modifiers[0] ? ":" : "", event->modifiers),
        .cpus = planner->present,
        .attr = event->encodings.items[0].attr,
    };

    clock.attr.type = PERF_TYPE_SOFTWARE;
    clock.attr.config = PERF_COUNT_SW_CPU_CLOCK;
    clock.attr.config1 = clock.attr.config2 = 0;
    clock.attr.precise_ip = 0;
    add_planned(planner, clock);
    capture_add_fact(planner->capture, FACT_REMARK, "sampling on cpu-clock instead of %s: %s. %s",
                     event->name, obstacle.cause, obstacle.remedy);
}

/* A CPU that comes online later gets the first encoding whose PMU covers it. */
static void add_offline_cpus(const struct planner *planner, struct planned_event *planned,
                             struct cpu_list *taken)
{
    struct cpu_list covered;

    if (!planned->cluster || !sysfs_read_cpus(planner->topology->root, &covered,
                                              PMU_DIRECTORY "/%s/cpus", planned->cluster->pmu_name))
        covered = planner->present;
    cpu_list_each (cpu, &covered) {
        if (cpu_list_has(taken, cpu) || !cpu_list_has(&planner->present, cpu))
            continue;
        cpu_list_add(&planned->cpus, cpu);
        cpu_list_add(taken, cpu);
    }
}

/*
 * A cluster that is wholly offline is not in the topology. On a given CPU, a generic or raw event
 * goes to that CPU's PMU, and Arm's common events have the same number on every core.
 */
static void add_absent_clusters(struct planner *planner, const struct event *event,
                                const struct cpu_list *taken)
{
    const struct event_encoding *model = event->encodings.items;
    struct planned_event planned = {
        .event = event, .name = event->name, .canonical = model->canonical, .attr = model->attr};

    cpu_list_each (cpu, &planner->present) {
        if (!cpu_list_has(taken, cpu))
            cpu_list_add(&planned.cpus, cpu);
    }
    if (event->kind != EVENT_CORE || !cpu_list_count(&planned.cpus) ||
        is_partly_unsupported(event) || event->encodings.count < planner->topology->cluster_count)
        return;
    if (is_cycles(event)) {
        planned.attr.type = PERF_TYPE_HARDWARE;
        planned.attr.config = PERF_COUNT_HW_CPU_CYCLES;
    } else if (planner->topology->clusters[0].core.is_arm &&
               model->attr.config < ARM_FIRST_OPTIONAL_EVENT) {
        planned.attr.type = PERF_TYPE_RAW;
    } else {
        capture_add_fact(planner->capture, FACT_REMARK,
                         "%s will not be sampled on CPU %d and its cluster, which are offline now",
                         event->name, cpu_list_next(&planned.cpus, -1));
        return;
    }
    add_planned(planner, planned);
}

static void add_encodings(struct planner *planner, const struct event *event)
{
    struct cpu_list taken = planner->topology->online;

    vec_each (encoding, &event->encodings) {
        struct planned_event planned = {
            .event = event,
            .name = event->name,
            .canonical = encoding->canonical,
            .cpus = encoding->cpus,
            .attr = encoding->attr,
        };

        if (encoding->cluster != NO_CLUSTER)
            planned.cluster = &planner->topology->clusters[encoding->cluster];
        if (encoding->unsupported) {
            capture_add_fact(planner->capture, FACT_REMARK, "%s is not sampled on CPUs %s: %s",
                             event->name, planned.cluster ? planned.cluster->cpus_text : "",
                             encoding->unsupported);
            continue;
        }
        add_offline_cpus(planner, &planned, &taken);
        add_planned(planner, planned);
    }
    add_absent_clusters(planner, event, &taken);
}

static int plan_event(struct planner *planner, const struct event *event, struct error *err)
{
    struct obstacle obstacle = find_obstacle(planner, event);

    if (is_cycles(event) && !obstacle.cause && is_partly_unsupported(event))
        obstacle = (struct obstacle){"the PMU does not cover every CPU",
                                     "Give the device tree's pmu node an interrupt for each."};
    if (!obstacle.cause) {
        add_encodings(planner, event);
    } else if (is_cycles(event)) {
        add_clock_instead(planner, event, obstacle);
    } else {
        error_set(err, ENOENT, "cannot sample %s: %s", event->name, obstacle.cause);
        return error_remedy(err, "%s Sampling with -e cpu-clock always works.", obstacle.remedy);
    }
    return 0;
}

static int plan_each(struct planner *planner, const struct event_list *events, struct error *err)
{
    int status = 0;

    planner->plan->count = 0;
    vec_each (event, &events->events)
        status = status ?: plan_event(planner, event, err);
    return status;
}

static enum group_fit arrange_groups(struct planner *planner)
{
    enum group_fit worst = GROUP_FITS;

    topology_each (cluster, planner->topology) {
        enum group_fit fit = core_group_arrange(planner->plan, cluster, planner->target);

        worst = worst ?: fit;
    }
    vec_each (planned, planner->plan) {
        bool is_of_absent_cluster = planned->event->kind == EVENT_CORE && !planned->cluster &&
                                    planned->attr.type != PERF_TYPE_SOFTWARE;

        planned->is_grouped |= is_of_absent_cluster && worst == GROUP_FITS;
    }
    return worst;
}

/* Multiplexed events get unequal times on the counters, and their samples do not say how long. */
static int fit_counters(struct planner *planner, const struct event_list *events, struct error *err)
{
    enum group_fit fit = arrange_groups(planner);
    const char *cause = fit == GROUP_IS_TOO_LARGE
                            ? "more events than the core has counters"
                            : "more events than other users of the PMU leave counters for";

    if (fit == GROUP_FITS)
        return 0;
    if (!planner->has_ratios) {
        planner->pmu_obstacle = (struct obstacle){
            "other users of the PMU hold the counters that it needs",
            "Stop the other profiler, or the watchdog: sysctl kernel.nmi_watchdog=0."};
        return plan_each(planner, events, err);
    }
    if (planner->options->needs_ratios) {
        error_set(err, ENOSPC, "these metrics need %s", cause);
        return error_remedy(err,
                            "Give -M fewer, and record again for the rest. stat takes any number.");
    }
    capture_add_fact(planner->capture, FACT_EVENTS_TAKE_TURNS, "1");
    capture_add_fact(planner->capture, FACT_REMARK,
                     "there are %s, so they take turns: their shares hold, but their totals are "
                     "too low",
                     cause);
    return 0;
}

int plan_events(const struct event_list *events, const struct target *target,
                const struct sampling_options *options, struct capture *capture, plan_vec *plan,
                struct error *err)
{
    struct planner planner = {.topology = events->topology,
                              .present = sysfs_present_cpus(events->topology->root),
                              .target = target,
                              .options = options,
                              .capture = capture,
                              .plan = plan};

    planner.has_ratios = vec_sum(event, &events->events, event->kind == EVENT_CORE) > 1;
    choose_frequency(&planner);
    return plan_each(&planner, events, err) ?: fit_counters(&planner, events, err);
}

static uint64_t expected_rate(const struct perf_event_attr *attr)
{
    if (attr->freq)
        return attr->sample_freq;
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK)
        return NS_PER_S / attr->sample_period + 1;
    return attr->sample_period == 1 && !attr->sample_stack_user ? ASSUMED_TRACE_RATE
                                                                : ASSUMED_PERIODIC_RATE;
}

static size_t expected_size(const struct planned_event *planned)
{
    struct sample_layout layout;

    sample_layout_init(&layout, &planned->attr);
    return MIN(layout.reserved_size + ASSUMED_RAW_SIZE + planned->attr.sample_stack_user +
                   (planned->call_graph == CALL_GRAPH_NONE ? 0 : ASSUMED_CHAIN_SIZE),
               RECORD_SIZE_LIMIT);
}

struct plan_load plan_load(const plan_vec *plan)
{
    struct plan_load load = {0};
    const struct event *counted = NULL;

    vec_each (planned, plan) {
        const struct perf_event_attr *attr = &planned->attr;
        size_t size = expected_size(planned);

        /* A CPU has only one of an event's encodings. */
        if (planned->event == counted || planned->own_rings)
            continue;
        counted = planned->event;
        load.bytes_per_s += expected_rate(attr) * size;
        load.stack_copies_per_s += attr->sample_stack_user ? expected_rate(attr) : 0;
        load.largest_sample = MAX(load.largest_sample, size);
    }
    return load;
}
