#include "record/heap/heap_process.h"

#include <math.h>

#include "base/clock.h"
#include "kernel/sysfs.h"

#define MAPS_PAUSE_NS (100 * NS_PER_MS)
#define PREFETCH_DISTANCE 8
#define LARGEST_UPDATE (32 * KIB) /* a record holds 64 KiB */

enum {
    SITE_EVENT,
    UPDATE_EVENT
};

void heap_capture_describe(struct capture *capture, uint64_t sample_interval)
{
    capture_add_own_event(capture, HEAP_SITE_EVENT,
                          (struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN});
    capture_add_own_event(capture, HEAP_UPDATE_EVENT,
                          (struct perf_event_attr){.sample_type = PERF_SAMPLE_RAW});
    capture_set_fact_number(capture, FACT_HEAP_SAMPLE_BYTES, sample_interval);
}

void heap_rows_send(struct agent_writer *writer, struct thread *thread)
{
    if (writer->raw.size)
        agent_writer_put(writer, UPDATE_EVENT, thread, thread->tid, 0, NULL);
}

static bool is_wrapper(const struct heap_process *process, const struct call_frame *frame)
{
    struct source *source = process->recorder->base.writer.source;
    struct location location =
        machine_locate(&source->machine, heap_process_leader(process), frame->address - 1, false);
    struct carried_symbol symbol;

    return symbolizer_find_raw(source->symbolizer, location.module, location.offset, &symbol) &&
           allocators_is_wrapper(symbol.name);
}

static uint32_t add_site(struct heap_process *process, struct call_stack stack)
{
    struct thread *leader = heap_process_leader(process);

    while (stack.depth > 1 && is_wrapper(process, stack.frames))
        stack = (struct call_stack){stack.frames + 1, stack.depth - 1, stack.end};

    /* A sample's first frame is the instruction itself, and not the one that it returns to. */
    AUTO_FREE struct call_frame *frames = memory_copy(stack.frames, stack.depth * sizeof(*frames));

    frames->address -= frames->is_return_address;
    frames->is_return_address = false;
    stack.frames = frames;
    agent_writer_put(&process->recorder->base.writer, SITE_EVENT, leader, leader->tid, 0, &stack);

    uint32_t site = ledger_add_site(&process->ledger, process->recorder->row_counts[HEAP_SITES]++);

    observers_call(process->recorder->observers, site_added, process, site, &stack);
    return site;
}

static uint32_t site_of(struct heap_process *process, struct call_stack stack)
{
    uint64_t hash = stack.end;

    for (size_t i = 0; i < stack.depth; i++)
        hash = hash_mix(hash + stack.frames[i].address);

    struct map_entry *known = map_put(&process->sites_by_hash, hash);

    return (uint32_t)(known->number = known->number ?: add_site(process, stack));
}

static void take_stack(struct heap_process *process, const struct agent_event *event)
{
    chain_vec *addresses = &process->addresses;

    if (event->stack && event->size && event->size <= MIN(addresses->count, AGENT_DEPTH_LIMIT))
        map_put(&process->sites_by_key, event->stack)->number = site_of(
            process, agent_stacks_from_addresses(&process->recorder->base.stacks,
                                                 &process->base.agent, heap_process_leader(process),
                                                 addresses->items, (size_t)event->size));
    addresses->count = 0;
}

uint32_t heap_process_site(struct heap_process *process, uint64_t key)
{
    const struct map_entry *known = map_find(&process->sites_by_key, key);

    return known
               ? (uint32_t)known->number
               : site_of(process, (struct call_stack){&(struct call_frame){0}, 1, STACK_BAD_FRAME});
}

uint32_t heap_process_site_of_thread(struct heap_process *process, int tid)
{
    struct tracee_registers registers;

    if (!tracee_get_registers(tid, &registers))
        return 0;
    tracker_add_mappings(process->recorder->base.writer.source->tracker, process->base.traced->pid,
                         tid);

    uint64_t end = heap_thread_stack(process, tid, tracee_stack_pointer(&registers))->end;

    return site_of(process,
                   agent_stacks_of_thread(&process->recorder->base.stacks, &process->base.agent,
                                          heap_process_leader(process), &registers, end));
}

static void take_event(struct heap_process *process, const struct agent_event *event)
{
    bool has_site = event->type == EVENT_ALLOCATE || (event->type == EVENT_MAP && event->stack);

    if (event->type == EVENT_STACK) {
        take_stack(process, event);
    } else if (event->type != EVENT_FRAMES) {
        observers_call(process->recorder->observers, take_event, process, event);
        ledger_take(&process->ledger, event,
                    has_site ? heap_process_site(process, event->stack) : 0);
    } else if (process->addresses.count < AGENT_DEPTH_LIMIT) {
        vec_push(&process->addresses, event->address);
        vec_push(&process->addresses, event->size);
        vec_push(&process->addresses, event->stack);
    }
    process->has_news = true;
}

static void take_events(void *context, const struct agent_event *events, size_t count)
{
    struct heap_process *process = context;

    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            live_blocks_prefetch(process->ledger.blocks, events[i + PREFETCH_DISTANCE].address);
        take_event(process, &events[i]);
    }
}

bool heap_process_drain(struct heap_process *process, bool skips_unfinished)
{
    return agent_read_events(&process->base.agent, skips_unfinished, take_events, process);
}

uint64_t heap_process_unwind(struct heap_process *process, struct pending_request *pending)
{
    struct agent_stacks *stacks = &process->recorder->base.stacks;
    struct call_stack stack =
        agent_stacks_unwind(stacks, &process->base.agent, heap_process_leader(process), pending);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    /* A JIT, or a loader of the program's own, maps code without notice. */
    if (stack.end == STACK_NO_MAPPING && now >= process->maps_due_ns) {
        process->maps_due_ns = now + MAPS_PAUSE_NS;
        tracker_add_mappings(process->recorder->base.writer.source->tracker,
                             process->base.traced->pid, process->base.live_tid);
        stack = agent_stacks_unwind(stacks, &process->base.agent, heap_process_leader(process),
                                    pending);
    }

    uint32_t site = site_of(process, stack);

    /* The agent may keep a key past a fork or a detachment, and sites are then numbered anew. */
    uint64_t key = hash_mix(map_pair(process->base.agent.settings.epoch, site));

    map_put(&process->sites_by_key, key)->number = site;
    return key;
}

bool heap_process_saw_all_calls(struct heap_process *process)
{
    const char *name = heap_process_leader(process)->comm;
    uint32_t untracked = agent_untracked(&process->base.agent);
    bool is_on = agent_is_on(&process->base.agent);

    if (process->base.is_sandboxed)
        return false;
    if (!is_on)
        agent_writer_remark(
            &process->recorder->base.writer,
            "the figures of %s end early: it kept the agent from signalling perch, or overwrote it",
            name);
    else if (untracked)
        agent_writer_remark(&process->recorder->base.writer,
                            "%s has more than about %d threads, and the calls of some are left out",
                            name, AGENT_THREAD_SLOTS / 2);
    return is_on && !untracked;
}

/* A corrupt program can send sizes that add up to any amount. */
static int64_t to_figure(double value)
{
    return (int64_t)fmin(fmax(value + 0.5, 0), 0x1p62);
}

static void write_sites(struct heap_process *process, struct thread *leader)
{
    struct agent_writer *writer = &process->recorder->base.writer;
    double leaked = 0;

    vec_each (site, &process->ledger.sites) {
        int64_t values[HEAP_FIELD_COUNT] = {[SITE_PROCESS] = process->index};

        ledger_settle_peak(&process->ledger, site);
        for (int field = 0; field < SITE_PROCESS; field++)
            values[field] = to_figure(site->values[field]);
        leaked += site->values[SITE_LEAKED_BYTES];
        heap_row_encode(HEAP_SITES, site->index, values, site->written, &writer->raw);
        if (writer->raw.size > LARGEST_UPDATE)
            heap_rows_send(writer, leader);
    }
    process->values[PROCESS_LEAKED_BYTES] = to_figure(leaked);
}

void heap_process_write(struct heap_process *process)
{
    struct agent_writer *writer = &process->recorder->base.writer;
    struct thread *leader = heap_process_leader(process);
    int64_t *values = process->values;
    char pages[64];

    if (sysfs_read("", pages, sizeof(pages), "/proc/%d/statm", process->base.live_tid) &&
        pages[0] != '0' && strchr(pages, ' '))
        values[PROCESS_RSS_BYTES] =
            strtoll(strchr(pages, ' '), NULL, 10) * (int64_t)SYSTEM_PAGE_SIZE;
    values[PROCESS_LIVE_BYTES] = to_figure(process->ledger.live_bytes);
    values[PROCESS_PEAK_BYTES] = to_figure(process->ledger.peak_bytes);
    values[PROCESS_MAPPED_BYTES] = to_figure(process->ledger.mapped_bytes);
    if (process->has_news)
        write_sites(process, leader);
    process->has_news = false;
    heap_row_encode(HEAP_PROCESSES, process->index, values, process->written, &writer->raw);
    heap_rows_send(writer, leader);
}

void heap_process_deinit(struct heap_process *process)
{
    observers_call(process->recorder->observers, process_ended, process);
    map_free_with_values(&process->threads);
    map_free_with_values(&process->ended_threads);
    vec_free(&process->last_registers);
    ledger_free(&process->ledger);
    map_free(&process->sites_by_key);
    map_free(&process->sites_by_hash);
    vec_free(&process->addresses);
}
