#include "record/source.h"

#include <sys/uio.h>

#include "base/clock.h"
#include "record/source_parts.h"

#define PUMP_SLICE_NS (50 * NS_PER_MS)
#define CHECK_INTERVAL_NS (200 * NS_PER_MS)

/* Events whose shares of time on the counters differ by more than this give no valid ratios. */
#define LARGEST_TURN_DIFFERENCE 0.03

enum {
    RECORDS_PER_CLOCK_LOOK = 64,
    LONGEST_WAIT_MS = 1000,
};

bool source_follows(const struct source_parts *parts, int32_t tid)
{
    return map_find(&parts->followed, (uint32_t)tid) ||
           items_find(exited, parts->recent_exits, MIN(parts->exit_count, RECENT_EXIT_COUNT),
                      *exited == tid);
}

/* A task that gains privileges seems to exit, and then maps its program. */
static void follow_tasks(struct source_parts *parts, const struct record *record)
{
    uint32_t tid = (uint32_t)record->tid;

    if (record->type == PERF_RECORD_FORK) {
        if (parts->target->inherit && map_find(&parts->followed, (uint32_t)record->other.tid))
            map_put(&parts->followed, tid);
    } else if (record->type == PERF_RECORD_EXIT && map_find(&parts->followed, tid)) {
        map_remove(&parts->followed, tid);
        parts->recent_exits[parts->exit_count++ % RECENT_EXIT_COUNT] = record->tid;
    } else if (record->type == PERF_RECORD_MMAP2 && parts->samplers.is_filtered &&
               source_follows(parts, record->tid)) {
        map_put(&parts->followed, tid);
    }
}

/* Whether the record is another task's, when whole CPUs are sampled in the target's stead. */
static bool is_filtered_out(const struct source_parts *parts, const struct record *record)
{
    bool is_of_a_task = record->type == PERF_RECORD_SWITCH_CPU_WIDE ||
                        (record->type == PERF_RECORD_SAMPLE &&
                         !parts->plan.items[record->event->index].on_all_tasks);

    return parts->samplers.is_filtered && is_of_a_task &&
           !map_find(&parts->followed, (uint32_t)record->tid);
}

/* Faults in the stack pages at which the kernel's copy stopped. Zero pages cost no memory. */
static void fill_stack_gap(struct source *source, int tid)
{
    struct source_parts *parts = source->parts;
    uint64_t start, end;

    if (!unwinder_untouched_range(source->unwinder, &start, &end) || end > UINTPTR_MAX)
        return;

    /* The samples that are still queued show the same gap. */
    uint64_t gap = hash_mix(map_pair((uint32_t)tid, (uint32_t)start)) + end;
    size_t page_size = SYSTEM_PAGE_SIZE;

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

static void learn_stack_top(struct source *source, const struct thread *thread)
{
    uint64_t stack = map_pair((uint32_t)thread->tid, (uint32_t)thread->space->generation);
    struct stack_top top;

    if (stack == source->parts->last_top_key || !unwinder_stack_top(source->unwinder, &top))
        return;
    source->parts->last_top_key = stack;
    drain_set_stack_top(source->parts->drain, thread->tid, &top);
}

/* False if the sample was overwritten meanwhile. */
static bool reduce_sample(struct source *source, struct record *sample, struct delivery *delivery)
{
    delivery->thread = machine_thread(&source->machine, sample->pid, sample->tid);
    delivery->stack = unwinder_reduce(source->unwinder, delivery->thread, sample);
    if (!drain_confirm(source->parts->drain))
        return false;
    fill_stack_gap(source, sample->tid);
    learn_stack_top(source, delivery->thread);
    if (source->parts->names)
        names_carry_new(source->parts->names, delivery);
    source->totals.samples++;
    return true;
}

int source_pass_on(struct source *source, struct record *record, struct sink *sink,
                   struct error *err)
{
    struct source_parts *parts = source->parts;
    struct delivery delivery = {.record = record, .machine = &source->machine};

    if (record->type == PERF_RECORD_EXIT)
        source_note_exit(source, record);
    if (parts->followed.count || parts->exit_count)
        follow_tasks(parts, record);
    if (is_filtered_out(parts, record))
        return 0;
    parts->last_time = MAX(parts->last_time, record->time);
    if (record->type == PERF_RECORD_SAMPLE && !reduce_sample(source, record, &delivery))
        return 0;
    if (record->type == PERF_RECORD_LOST)
        parts->delivered_losses += sink ? record->lost : 0;
    return sink ? sink->take(sink, &delivery, err) : 0;
}

static bool is_of_target(const struct source_parts *parts, int32_t tid)
{
    return tid > 0 && (!parts->target->threads.count || map_find(&parts->followed, (uint32_t)tid));
}

/* For old kernels: makes PERF_RECORD_SWITCH records for the target from a sched_switch sample. */
static int pass_on_switch(struct source *source, struct record *sample, struct sink *sink,
                          struct error *err)
{
    struct source_parts *parts = source->parts;
    const struct trace_format *format = trace_format_of(&parts->formats, sample->event);
    int32_t next = (int32_t)trace_field_number(trace_format_field(format, "next_pid"), sample);
    struct record record = {.type = PERF_RECORD_SWITCH,
                            .misc = PERF_RECORD_MISC_SWITCH_OUT,
                            .event = sample->event,
                            .time = sample->time,
                            .cpu = sample->cpu,
                            .pid = sample->pid,
                            .tid = sample->tid};
    int status = 0;

    if (is_of_target(parts, sample->tid))
        status =
            source_pass_on(source, sample, sink, err) ?: source_pass_on(source, &record, sink, err);
    if (status || !is_of_target(parts, next))
        return status;
    record.misc = 0;
    record.pid = machine_thread(&source->machine, -1, next)->pid;
    record.tid = next;
    return source_pass_on(source, &record, sink, err);
}

/*
 * A counter's interrupt may come after the CPU has left the mode that it counts in, and would blame
 * the wrong code. Linux drops such samples only for `:u`, and only since 4.12.
 */
static bool is_in_excluded_mode(const struct record *sample)
{
    const struct perf_event_attr *attr = &sample->event->attr;

    return record_in_kernel(sample) ? attr->exclude_kernel : attr->exclude_user;
}

static int deliver(struct source *source, struct record *record, uint64_t file_request,
                   struct sink *sink, struct error *err)
{
    if (record->type != PERF_RECORD_SAMPLE)
        return tracker_apply(&source->parts->tracker, record, file_request, err)
                   ?: source_pass_on(source, record, sink, err);
    if (source->parts->plan.items[record->event->index].makes_switch_records)
        return pass_on_switch(source, record, sink, err);
    return is_in_excluded_mode(record) ? 0 : source_pass_on(source, record, sink, err);
}

/* Stops at the deadline, or once a record is later than `newest_time`. */
static int deliver_ready(struct source *source, struct sink *sink, uint64_t deadline_ns,
                         uint64_t newest_time, struct error *err)
{
    struct drain *drain = source->parts->drain;
    struct record record;
    uint64_t file_request;
    int status;

    held_files_drop_overwritten(&source->parts->tracker.held);
    for (size_t count = 1; (status = drain_next(drain, &record, &file_request, err)) > 0; count++) {
        status = deliver(source, &record, file_request, sink, err);
        drain_confirm(drain);
        if (status)
            return status;
        held_files_suspend_excess(&source->parts->tracker.held);
        if (source->parts->last_time > newest_time ||
            (count % RECORDS_PER_CLOCK_LOOK == 0 && clock_ns(CLOCK_MONOTONIC) > deadline_ns)) {
            drain_notify(drain);
            break;
        }
    }
    return status;
}

int source_catch_up(struct source *source, struct sink *sink, struct error *err)
{
    uint64_t newest_time = drain_catch_up(source->parts->drain);

    /* Later samples wait, since the caller may be about to add what names them. */
    return deliver_ready(source, sink, UINT64_MAX, MAX(newest_time, source->parts->last_time), err);
}

static void count_losses(struct source *source, uint64_t lost_by_events)
{
    struct queue_losses losses = drain_losses(source->parts->drain);
    struct source_totals *totals = &source->totals;

    totals->lost = MAX(losses.in_rings, lost_by_events) + losses.in_queue;
    totals->lost_tracking = losses.tracking;
    totals->shortened = losses.shortened;
    totals->throttles = losses.throttles;
}

/* Reports the losses that have no LOST record yet, because no later record came on their CPU. */
static int deliver_last_losses(struct source *source, struct sink *sink, struct error *err)
{
    struct record record = loss_record(&source->capture, source->parts->last_time, -1,
                                       source->totals.lost - source->parts->delivered_losses);

    if (!record.lost)
        return 0;
    return sink->take(sink, &(struct delivery){.record = &record, .machine = &source->machine},
                      err);
}

static void measure_turns(struct source *source)
{
    const plan_vec *plan = &source->parts->plan;
    struct source_totals *totals = &source->totals;
    AUTO_FREE double *shares = memory_alloc(plan->count, sizeof(*shares));

    for (size_t i = 0; i < plan->count; i++) {
        const struct planned_event *planned = &plan->items[i];

        if (!planned->is_grouped)
            continue;
        shares[i] = samplers_counter_share(&source->parts->samplers, planned);
        if (shares[i] <
            (totals->crowded_event ? totals->counter_share : 1 - LARGEST_TURN_DIFFERENCE)) {
            totals->crowded_event = planned->name;
            totals->counter_share = shares[i];
        }
        for (size_t other = 0; other < i; other++)
            totals->has_unequal_turns |=
                plan->items[other].is_grouped && plan->items[other].cluster == planned->cluster &&
                MIN(shares[i], shares[other]) <
                    MAX(shares[i], shares[other]) * (1 - LARGEST_TURN_DIFFERENCE);
    }
}

void source_start(struct source *source)
{
    samplers_enable(&source->parts->samplers);
    source->start_ns = clock_ns(CLOCK_MONOTONIC);
}

int source_hurry_fd(const struct source *source)
{
    return drain_hurry_fd(source->parts->drain);
}

void source_wait(const struct source *source, struct pollfd *others, size_t count,
                 uint64_t longest_ns)
{
    const struct source_parts *parts = source->parts;
    const struct hotplug *hotplug = &parts->samplers.hotplug;
    struct pollfd watched[2 + SOURCE_WAIT_LIMIT] = {
        {.fd = parts->drain ? drain_fd(parts->drain) : -1, .events = POLLIN},
        {.fd = hotplug->cpus.count ? hotplug->fd : -1, .events = POLLIN}};

    if (hotplug->cpus.count || parts->has_unused_files)
        longest_ns = MIN(longest_ns, HOTPLUG_INTERVAL_NS);
    memcpy(watched + 2, others, count * sizeof(*others));
    poll(watched, 2 + count, (int)MIN(longest_ns / NS_PER_MS + 1, LONGEST_WAIT_MS));
    memcpy(others, watched + 2, count * sizeof(*others));
}

static int end_batch(struct source *source, struct sink *sink, uint64_t now, struct error *err)
{
    struct source_parts *parts = source->parts;

    if (now >= parts->checks_due_ns) {
        parts->checks_due_ns = now + CHECK_INTERVAL_NS;
        samplers_revive(&parts->samplers);
        source->is_short_of_memory = memory_is_nearly_out(&source->budget, now);
        if (source->is_short_of_memory)
            return SINK_NO_MEMORY;
    }
    return sink->tick ? sink->tick(sink, err) : 0;
}

int source_pump(struct source *source, struct sink *sink, struct error *err)
{
    struct source_parts *parts = source->parts;

    if (!parts->drain) {
        if (clock_ns(CLOCK_MONOTONIC) < parts->checks_due_ns)
            return 0;
        held_files_drop_overwritten(&parts->tracker.held);
        parts->has_unused_files = held_files_drop_unused(&parts->tracker.held, &source->machine);
        return end_batch(source, sink, clock_ns(CLOCK_MONOTONIC), err);
    }

    bool is_due = drain_acknowledge(parts->drain);
    int status =
        source_follow_hotplug(source, sink, err) ?: source_follow_privileged(source, sink, err);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    if (!status && is_due)
        status = deliver_ready(source, sink, now + PUMP_SLICE_NS, UINT64_MAX, err);
    parts->has_unused_files = held_files_drop_unused(&parts->tracker.held, &source->machine);
    if (status || !is_due)
        return status;
    count_losses(source, 0);
    drain_set_thread_count(parts->drain, source->machine.threads.count);
    source->complete_ns = drain_complete_time(parts->drain);
    return end_batch(source, sink, now, err);
}

int source_stop(struct source *source, struct sink *sink, struct error *err)
{
    struct source_parts *parts = source->parts;

    source->complete_ns = clock_ns(CLOCK_MONOTONIC);
    samplers_disable(&parts->samplers);
    drain_finish(parts->drain);
    count_losses(source, samplers_lost(&parts->samplers));
    measure_turns(source);

    int status = deliver_ready(source, sink, UINT64_MAX, UINT64_MAX, err);

    if (parts->dropped_count > source->totals.regained.count + source->totals.escaped)
        source->totals.escaped = parts->dropped_count - source->totals.regained.count;
    return status ?: deliver_last_losses(source, sink, err);
}

uint64_t source_last_time(const struct source *source)
{
    bool has_our_clock = source->capture.events.items[0]->attr.use_clockid;

    return MAX(source->parts->last_time, has_our_clock ? source->complete_ns : 0);
}

void source_print_remarks(const struct source *source)
{
    vec_each (fact, &source->capture.facts) {
        /* Nobody asked for cycles, and the output names the event. `info` has the remark. */
        if (source->parts->has_default_events && strstr(fact->value, NO_PMU_CAUSE))
            continue;
        if (strcmp(fact->key, FACT_REMARK) == 0 || strcmp(fact->key, FACT_KERNEL_NAMES_HIDDEN) == 0)
            warning_print("%s", fact->value);
    }
}
