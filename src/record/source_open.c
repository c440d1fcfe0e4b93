/* Opening and closing the source. */

#include "base/number.h"
#include "capture/format/note.h"
#include "kernel/proc/memory_room.h"
#include "kernel/proc/procfs.h"
#include "record/facts.h"
#include "record/source.h"
#include "record/source_parts.h"
#include "record/waits/wait_sample.h"

enum {
    ATTACH_ROUNDS = 16,
    PAUSE_MS = 240,
    BATCHED_PAUSE_MS = 400,
};

static void add_capture_events(struct source *source)
{
    struct capture *capture = &source->capture;

    vec_each (planned, &source->parts->plan) {
        struct perf_event_attr attr = planned->attr;

        /* In the capture, tracking records belong to the first event. */
        if (!capture->events.count)
            attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
        attr.read_format = PERF_FORMAT_ID;
        attr.context_switch |= planned->makes_switch_records;

        struct capture_event *event = capture_add_event(capture, &attr, sizeof(attr));

        capture_add_event_id(capture, event, capture_id_of(event->index));
        event->name = planned->name;
        event->canonical = planned->canonical;
        event->trace_system = planned->event->tracepoint.system;
        event->trace_format = planned->event->tracepoint.format;
        if (event->trace_format && strstr(event->trace_format, "field:const char *") &&
            !capture_fact(capture, FACT_TRACE_STRINGS))
            trace_strings_add(capture, tracefs_constant_strings(&capture->arena));
        if (planned->cluster) {
            event->pmu = planned->cluster->pmu_name;
            event->core = planned->cluster->core.id;
        }
    }
}

static void remark_on_samplers(struct capture *capture, const struct samplers *samplers)
{
    /* The other fallbacks make no difference to the user. */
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
    AUTO_CLOSEDIR DIR *processes = procfs_processes();

    for (int pid; (pid = procfs_next_numbered(processes, "")) > 0;) {
        /* A held command is still a copy of perch, none of which will be sampled. */
        if (!parts->samplers.awaits_exec || pid != parts->target->threads.items[0].pid)
            process_scan_add(&parts->tracker, pid);
        drain_catch_up(parts->drain);
    }
}

static void add_target_thread(struct source *source, const struct target_thread *thread)
{
    struct source_parts *parts = source->parts;

    if (parts->samplers.tracks_all_tasks)
        map_put(&parts->followed, (uint32_t)thread->tid);
    if (parts->samplers.awaits_exec) {
        tracker_synthesize(&parts->tracker, (struct record){.type = PERF_RECORD_COMM,
                                                            .pid = thread->pid,
                                                            .tid = thread->tid,
                                                            .comm = thread->comm});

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
        status = source_catch_up(source, NULL, err);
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
    struct cpu_list sampled = {0};

    vec_each (planned, &parts->plan)
        cpu_list_add_all(&sampled, &planned->cpus);
    if (parts->target->cpus_chosen)
        sampled = cpu_list_intersection(&sampled, &parts->target->cpus);
    if (!cpu_list_count(&sampled))
        return error_usage(err, "%s does not exist on those CPUs", parts->plan.items[0].name);

    /* A process maps its code on one CPU, and runs it on another. */
    struct cpu_list tracked = sysfs_present_cpus("");

    return ring_set_open(&parts->rings, &sampled, &tracked, options->ring_size, &source->budget,
                         &parts->plan, &source->capture, err)
               ?: drain_create(&parts->rings, &source->capture, &parts->tracker.files,
                               source->budget.queue, &parts->drain, err);
}

static void add_kernel(struct source *source, bool defers_names)
{
    struct source_parts *parts = source->parts;
    bool samples_kernel = vec_any(planned, &parts->plan, !planned->attr.exclude_kernel);

    if (samples_kernel && !source->budget.has_room_for_kernel_names) {
        parts->symbols.skips_running_kernel = true;
        capture_add_fact(&source->capture, FACT_REMARK,
                         "only %s of memory is available, too little to name kernel functions "
                         "here: give perch-host --kallsyms or --vmlinux",
                         format_size(source->budget.available).text);
    }
    tracker_add_kernel(&parts->tracker, samples_kernel);

    /* In the midst of sampling, reading the list would empty the caches that are being measured. */
    if (samples_kernel && !defers_names)
        symbolizer_prepare_kernel(source->symbolizer);
}

static int open_events(struct source *source, const struct source_options *options,
                       struct error *err)
{
    struct source_parts *parts = source->parts;
    int status = plan_events(options->events, parts->target, &options->sampling, &source->capture,
                             &parts->plan, err)
                     ?: open_rings(source, options, err);

    if (status)
        return status;
    add_kernel(source, options->defers_kernel_names);
    parts->samplers = (struct samplers){.target = parts->target,
                                        .plan = &parts->plan,
                                        .rings = &parts->rings,
                                        .drain = parts->drain,
                                        .awaits_exec = parts->target->kind == TARGET_COMMAND &&
                                                       !options->is_past_exec};
    status = samplers_open(&parts->samplers, err);
    if (parts->target->threads.count && !parts->samplers.is_filtered)
        drain_check_exits(parts->drain);
    return status;
}

int source_open_bare(struct source *source, const struct source_options *options, struct error *err)
{
    struct source_parts *parts = memory_alloc(1, sizeof(*parts));

    *source = (struct source){.parts = parts, .capture.note_version = NOTE_VERSION};
    source->machine.modules = &source->capture.modules;
    source->capture.modules.defers_jit = true;
    parts->target = options->target;
    parts->has_default_events = options->events->is_default;
    if (options->symbols)
        parts->symbols = *options->symbols;
    parts->symbols.is_live = true;
    parts->formats.are_trusted = true;
    facts_add_board(&source->capture, options->events->topology, options->command_line);
    memory_volunteer_for_oom();

    int status =
        memory_budget_make(&source->budget, err)
            ?: symbolizer_create(&parts->symbols, &source->capture, &source->symbolizer, err);

    if (status)
        return status;
    parts->tracker = (struct tracker){
        .capture = &source->capture, .machine = &source->machine, .symbolizer = source->symbolizer};
    source->tracker = &parts->tracker;
    source->unwinder = unwinder_create(source->symbolizer, &source->capture);
    return tracker_open(&parts->tracker, source->unwinder, source->budget.file_copies, err);
}

int source_open(struct source *source, const struct source_options *options, struct error *err)
{
    int status = source_open_bare(source, options, err) ?: open_events(source, options, err);
    struct source_parts *parts = source->parts;

    if (status)
        return status;
    parts->tracker.held.may_suspend = true;
    if (options->keeps_names) {
        parts->names = memory_alloc(1, sizeof(*parts->names));
        parts->names->symbolizer = source->symbolizer;
    }
    add_capture_events(source);
    if (options->dumps_stacks && parts->target->kind == TARGET_THREADS)
        wait_sample_add_event(&source->capture);
    if (options->describe)
        options->describe(&source->capture);
    remark_on_samplers(&source->capture, &parts->samplers);
    if (parts->samplers.tracks_all_tasks)
        add_all_processes(parts);
    vec_each (thread, &parts->target->threads)
        add_target_thread(source, thread);
    drain_set_thread_count(parts->drain, source->machine.threads.count);
    return add_missed_threads(source, err)
               ?: drain_start(parts->drain, options->batches_records ? BATCHED_PAUSE_MS : PAUSE_MS,
                              err);
}

void source_close(struct source *source)
{
    struct source_parts *parts = source->parts;

    if (!parts)
        return;
    drain_destroy(parts->drain);
    samplers_close(&parts->samplers);
    ring_set_close(&parts->rings);
    tracker_close(&parts->tracker);
    if (parts->names)
        names_free(parts->names);
    free(parts->names);
    unwinder_destroy(source->unwinder);
    symbolizer_destroy(source->symbolizer);
    machine_free(&source->machine);
    capture_free(&source->capture);
    map_free(&parts->followed);
    trace_formats_free(&parts->formats);
    vec_free(&parts->plan);
    free(parts);
    source->parts = NULL;
}
