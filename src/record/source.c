#include "record/source.h"

#include <sys/param.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "capture/note.h"
#include "kernel/sysfs.h"
#include "record/facts.h"
#include "record/samplers.h"
#include "record/tracker.h"

#define PUMP_SLICE_NS (50 * NS_PER_MS)
#define HOTPLUG_INTERVAL_NS (500 * NS_PER_MS)

enum {
    RECORDS_PER_CLOCK_LOOK = 64,
    ATTACH_ROUNDS = 16,
    PAUSE_MS = 240,
    PATIENT_PAUSE_MS = 400,
};

struct source_parts {
    struct target *target;
    struct symbol_sources symbols;
    plan_vec plan;
    struct ring_set rings;
    struct tracker tracker;
    struct drain *drain;
    struct samplers samplers;

    struct map followed; /* the target's threads, if the samplers are filtered */
    uint64_t last_time;
    uint64_t last_stack_gap;
    uint64_t delivered_losses;
    uint64_t hotplug_due_ns;
};

/* Whether the record is the target's, when whole CPUs are sampled in its stead. */
static bool passes_filter(struct source_parts *parts, const struct record *record)
{
    if (record->type == PERF_RECORD_FORK && parts->target->inherit &&
        map_find(&parts->followed, (uint32_t)record->other.tid))
        map_put(&parts->followed, (uint32_t)record->tid);

    bool is_followed = map_find(&parts->followed, (uint32_t)record->tid);

    if (record->type == PERF_RECORD_EXIT)
        map_remove(&parts->followed, (uint32_t)record->tid);
    if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        return is_followed;
    return is_followed || record->type != PERF_RECORD_SAMPLE ||
           parts->plan.items[record->event->index].on_all_tasks;
}

/* A read gives an untouched page the kernel's shared page of zeros, so it costs no memory. */
static void fill_stack_gap(struct source *source, int tid)
{
    struct source_parts *parts = source->parts;
    size_t page_size = ring_page_size();
    uint64_t start, end;

    if (!unwinder_untouched_range(source->unwinder, &start, &end) || end > UINTPTR_MAX)
        return;

    /* The samples that are still queued show the same gap. */
    uint64_t gap = hash_mix(map_pair((uint32_t)tid, (uint32_t)start)) + end;

    if (gap == parts->last_stack_gap)
        return;
    parts->last_stack_gap = gap;
    for (uint64_t page = start - start % page_size; page < end; page += page_size) {
        char byte;
        struct iovec local = {&byte, 1};
        struct iovec remote = {(void *)(uintptr_t)page, 1}; // NOLINT(performance-no-int-to-ptr)

        process_vm_readv(tid, &local, 1, &remote, 1, 0);
    }
}

static void reduce_sample(struct source *source, struct record *sample, struct delivery *delivery)
{
    struct stack_top top;

    delivery->thread = machine_thread(&source->machine, sample->pid, sample->tid);
    delivery->stack = unwinder_reduce(source->unwinder, delivery->thread, sample);
    fill_stack_gap(source, sample->tid);
    if (unwinder_stack_top(source->unwinder, &top))
        drain_set_stack_top(source->parts->drain, sample->tid, &top);
    stack_quality_add(&source->quality, &source->machine, delivery->thread, &delivery->stack);
    source->totals.samples++;
}

/* `sink` is NULL while the source opens. */
static int deliver(struct source *source, const struct queued_record *queued, struct sink *sink,
                   struct error *err)
{
    struct source_parts *parts = source->parts;
    struct record record;
    struct delivery delivery = {.record = &record, .machine = &source->machine};
    int status = record_decode(&source->capture, &queued->header, &record, err);

    if (status || (parts->samplers.is_filtered && !passes_filter(parts, &record)))
        return status;
    parts->last_time = MAX(parts->last_time, record.time);
    if (record.type == PERF_RECORD_SAMPLE)
        reduce_sample(source, &record, &delivery);
    else if (record.type == PERF_RECORD_LOST)
        parts->delivered_losses += sink ? record.lost : 0;
    else
        status = tracker_apply(&parts->tracker, &record, queued->file, err);
    return status || !sink ? status : sink->take(sink, &delivery, err);
}

static int deliver_ready(struct source *source, struct sink *sink, uint64_t deadline_ns,
                         struct error *err)
{
    struct drain *drain = source->parts->drain;
    const struct queued_record *queued;

    for (size_t count = 1; (queued = drain_next(drain)); count++) {
        int status = deliver(source, queued, sink, err);

        if (status)
            return status;
        if (count % RECORDS_PER_CLOCK_LOOK == 0 && clock_ns(CLOCK_MONOTONIC) > deadline_ns) {
            drain_notify(drain);
            break;
        }
    }
    return 0;
}

static void count_losses(struct source *source, uint64_t lost_by_events)
{
    struct drain_losses losses = drain_losses(source->parts->drain);
    uint64_t lost = MAX(losses.in_rings, lost_by_events) + losses.in_queue;

    source->totals = (struct source_totals){source->totals.samples, lost, losses.tracking,
                                            losses.shortened, losses.throttles};
}

/* Those that no record followed on their CPU. */
static int deliver_last_losses(struct source *source, struct sink *sink, struct error *err)
{
    count_losses(source, samplers_lost(&source->parts->samplers));

    struct record record = {
        .type = PERF_RECORD_LOST,
        .event = source->capture.events.items[0],
        .time = source->parts->last_time,
        .cpu = -1,
        .pid = -1,
        .tid = -1,
        .lost = source->totals.lost - source->parts->delivered_losses,
    };

    if (!record.lost)
        return 0;
    return sink->take(sink, &(struct delivery){.record = &record, .machine = &source->machine},
                      err);
}

static void add_capture_events(struct source *source)
{
    struct capture *capture = &source->capture;

    vec_each (planned, &source->parts->plan) {
        struct perf_event_attr attr = planned->attr;

        /* In the capture, tracking records belong to the first event. */
        if (!capture->events.count)
            attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
        attr.read_format = PERF_FORMAT_ID;

        struct capture_event *event = capture_add_event(capture, &attr, sizeof(attr));

        capture_add_event_id(capture, event, capture_id_of(event->index));
        event->name = planned->name;
        event->canonical = planned->canonical;
        event->trace_system = planned->event->tracepoint.system;
        event->trace_format = planned->event->tracepoint.format;
        if (planned->cluster) {
            event->pmu = planned->cluster->pmu_name;
            event->core = planned->cluster->core.id;
        }
    }
}

static void remark_on_samplers(struct capture *capture, const struct samplers *samplers)
{
    /* The others cost the user nothing. */
    unsigned told = PERF_NO_CONTEXT_SWITCH | PERF_NO_PRECISION | PERF_ALL_MODES | PERF_USER_ONLY;

    for (unsigned left = samplers->changes & told; left; left &= left - 1)
        capture_add_fact(capture, FACT_REMARK, "%s", perf_change_text(left & -left));
    if (!samplers->rings->idle_attr.use_clockid)
        capture_add_fact(capture, FACT_REMARK, "%s, so wall-clock times are approximate",
                         perf_change_text(PERF_NO_CLOCKID));
    if (samplers->is_filtered)
        capture_add_fact(capture, FACT_REMARK,
                         "there are too few descriptors for each of %zu threads, so whole CPUs are "
                         "sampled and other tasks left out: raise ulimit -n to avoid that cost",
                         samplers->target->threads.count);
}

static void add_all_processes(struct source_parts *parts)
{
    struct arena arena = {0};
    string_vec processes = {0}, threads = {0};

    sysfs_list("", &arena, &processes, "/proc");
    vec_each (process, &processes) {
        int pid = atoi(*process);

        threads.count = 0;
        if (pid <= 0 || !sysfs_list("", &arena, &threads, "/proc/%d/task", pid) || !threads.count)
            continue;
        vec_each (thread, &threads)
            tracker_add_thread(&parts->tracker, pid, atoi(*thread));

        /* Through its last thread, since a leader that has ended has no mappings. */
        tracker_add_mappings(&parts->tracker, pid, atoi(*vec_last(&threads)));
        drain_finish(parts->drain);
    }
    vec_free(&processes);
    vec_free(&threads);
    arena_free(&arena);
}

static void add_target_thread(struct source *source, const struct target_thread *thread)
{
    struct source_parts *parts = source->parts;

    if (parts->samplers.is_filtered)
        map_put(&parts->followed, (uint32_t)thread->tid);
    if (parts->target->kind == TARGET_COMMAND) {
        tracker_name_thread(&parts->tracker, thread->pid, thread->tid, thread->comm);

        /* Sampling starts a moment before the kernel tells of the exec. */
        machine_thread(&source->machine, thread->pid, thread->tid)->space->is_from_exec = true;
        return;
    }
    tracker_add_thread(&parts->tracker, thread->pid, thread->tid);
    if (!machine_thread(&source->machine, thread->pid, thread->tid)->space->mappings.count) {
        tracker_add_thread(&parts->tracker, thread->pid, thread->pid);
        tracker_add_mappings(&parts->tracker, thread->pid, thread->tid);
    }
}

/* A thread that started before its parent's events were open has inherited none. */
static int add_missed_threads(struct source *source, struct error *err)
{
    struct source_parts *parts = source->parts;
    struct target *target = parts->target;
    bool has_missed = true;
    int status = 0;

    for (int round = 0; has_missed && !status && round < ATTACH_ROUNDS; round++) {
        size_t known = target->threads.count;

        if (target->kind == TARGET_THREADS && target->inherit)
            target_add_new_threads(target);
        drain_finish(parts->drain);
        status = deliver_ready(source, NULL, UINT64_MAX, err);
        has_missed = false;
        for (size_t i = known; !status && i < target->threads.count; i++) {
            const struct target_thread *thread = &target->threads.items[i];

            if (!parts->samplers.is_filtered &&
                map_find(&source->machine.threads, (uint32_t)thread->tid))
                continue;
            has_missed = true;
            status = samplers_add_thread(&parts->samplers, thread->tid, err);
            add_target_thread(source, thread);
        }
    }
    return status;
}

static int open_rings(struct source *source, const struct source_options *options,
                      struct error *err)
{
    struct source_parts *parts = source->parts;
    struct cpu_list sampled = {0}, tracked;

    vec_each (planned, &parts->plan) {
        cpu_list_each (cpu, &planned->cpus) {
            if (!parts->target->cpus_chosen || cpu_list_has(&parts->target->cpus, cpu))
                cpu_list_add(&sampled, cpu);
        }
    }
    if (!cpu_list_count(&sampled))
        return error_usage(err, "%s does not exist on those CPUs", parts->plan.items[0].name);

    /* A process maps its code on one CPU, and runs it on another. */
    if (!sysfs_read_cpus("", &tracked, "/sys/devices/system/cpu/present"))
        tracked = options->events->topology->online;
    return ring_set_open(&parts->rings, &sampled, &tracked, options->ring_size, &parts->plan,
                         &source->capture, err)
               ?: drain_create(&parts->rings, &parts->plan, &parts->tracker.files, &parts->drain,
                               err);
}

static bool samples_kernel(const plan_vec *plan)
{
    vec_each (planned, plan) {
        if (!planned->attr.exclude_kernel)
            return true;
    }
    return false;
}

static int open_events(struct source *source, const struct source_options *options,
                       struct error *err)
{
    struct source_parts *parts = source->parts;
    int status =
        plan_events(options->events, &options->sampling, &source->capture, &parts->plan, err)
            ?: open_rings(source, options, err);

    if (status)
        return status;
    tracker_add_kernel(&parts->tracker, samples_kernel(&parts->plan));
    parts->samplers = (struct samplers){.target = parts->target,
                                        .plan = &parts->plan,
                                        .rings = &parts->rings,
                                        .drain = parts->drain};
    return samplers_open(&parts->samplers, err);
}

int source_open(struct source *source, const struct source_options *options, struct error *err)
{
    struct source_parts *parts = memory_alloc(1, sizeof(*parts));

    *source = (struct source){.parts = parts, .capture.note_version = NOTE_VERSION};
    source->machine.modules = &source->capture.modules;
    source->capture.modules.defers_jit = true;
    parts->target = options->target;
    if (options->symbols)
        parts->symbols = *options->symbols;
    parts->symbols.is_live = true;
    parts->tracker = (struct tracker){.capture = &source->capture, .machine = &source->machine};
    parts->tracker.is_urgent = options->is_urgent;
    tracker_init(&parts->tracker);
    facts_add_board(&source->capture, options->events->topology, options->command_line);

    int status = symbolizer_create(&parts->symbols, &source->capture, &source->symbolizer, err);

    parts->tracker.symbolizer = source->symbolizer;
    if (status || (status = open_events(source, options, err)))
        return status;
    add_capture_events(source);
    remark_on_samplers(&source->capture, &parts->samplers);
    source->unwinder = unwinder_create(source->symbolizer, &source->capture);
    if (parts->samplers.tracks_all_tasks)
        add_all_processes(parts);
    vec_each (thread, &parts->target->threads)
        add_target_thread(source, thread);
    return add_missed_threads(source, err)
               ?: drain_start(parts->drain, options->is_patient ? PATIENT_PAUSE_MS : PAUSE_MS, err);
}

void source_close(struct source *source)
{
    struct source_parts *parts = source->parts;

    if (!parts)
        return;
    drain_destroy(parts->drain);
    samplers_close(&parts->samplers);
    ring_set_close(&parts->rings);
    tracker_free(&parts->tracker);
    stack_quality_free(&source->quality);
    unwinder_destroy(source->unwinder);
    symbolizer_destroy(source->symbolizer);
    machine_free(&source->machine);
    capture_free(&source->capture);
    map_free(&parts->followed);
    vec_free(&parts->plan);
    free(parts);
    source->parts = NULL;
}

void source_start(struct source *source)
{
    samplers_enable(&source->parts->samplers);
}

int source_fd(const struct source *source)
{
    return drain_fd(source->parts->drain);
}

int source_pump(struct source *source, struct sink *sink, struct error *err)
{
    struct source_parts *parts = source->parts;
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    drain_acknowledge(parts->drain);
    if (now >= parts->hotplug_due_ns) {
        samplers_follow_hotplug(&parts->samplers);
        parts->hotplug_due_ns = now + HOTPLUG_INTERVAL_NS;
    }

    int status = deliver_ready(source, sink, now + PUMP_SLICE_NS, err);

    count_losses(source, 0);
    return status || !sink->tick ? status : sink->tick(sink, err);
}

int source_stop(struct source *source, struct sink *sink, struct error *err)
{
    struct source_parts *parts = source->parts;

    samplers_disable(&parts->samplers);
    drain_finish(parts->drain);
    return deliver_ready(source, sink, UINT64_MAX, err) ?: deliver_last_losses(source, sink, err);
}

void source_print_remarks(const struct source *source)
{
    vec_each (fact, &source->capture.facts) {
        if (strcmp(fact->key, FACT_REMARK) == 0 || strcmp(fact->key, FACT_KERNEL_NAMES_HIDDEN) == 0)
            warning_print("%s", fact->value);
    }
}
