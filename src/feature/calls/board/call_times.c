/* The times of functions, their slowest calls and the timeline, from the agent to the capture. */
#include "base/clock.h"
#include "base/number.h"
#include "feature/calls/board/call_process.h"
#include "record/heap/thread_stacks.h"

#define LARGEST_RAW_DATA (24 * KIB)

/* 0 if the row is garbage. */
static uint64_t function_of(const struct call_process *process, uint64_t row)
{
    return row < process->rows.count ? process->rows.items[row].address : 0;
}

/* For a result of call_caller. Any address past a function's entry will do for it. */
static uint64_t caller_of(const struct call_process *process, uint64_t caller)
{
    return caller & CALLER_IS_ROW ? function_of(process, caller & ~CALLER_IS_ROW) + 2 : caller;
}

/* The longest duration in a bucket of call_bucket_of. */
static uint64_t bucket_limit(unsigned bucket)
{
    unsigned shift = MAX(bucket >> CALL_BUCKET_BITS, 1) - 1;

    return ((uint64_t)(bucket - (shift << CALL_BUCKET_BITS) + 1) << shift) - 1;
}

static void put_slow(struct call_process *process, uint64_t function, struct call_slow *slow)
{
    /* With -f, the calls in progress are only a few of the stack's frames. */
    uint32_t depth = MIN(slow->depth, process->layout.asks_for_stacks ? 1 : CALL_SLOW_DEPTH);

    for (uint64_t *caller = slow->return_addresses; caller < slow->return_addresses + depth;
         caller++)
        *caller = caller_of(process, *caller);
    call_span_encode((struct call_span){function, slow->start, slow->duration},
                     &(struct call_span){0}, process->raw);
    call_process_put(process, CALL_SLOW, (int)slow->tid, 0, function, slow->return_addresses,
                     depth);
}

static void put_slowest(struct call_process *process, uint64_t function, struct call_timing *now,
                        struct call_timing *known)
{
    for (int i = 0; i < CALL_SLOW_COUNT; i++) {
        struct call_slow *slow = &now->slowest[i];

        if (!slow->depth || slow->checksum != call_slow_checksum(slow) ||
            slow->checksum == known->slowest[i].checksum)
            continue;
        known->slowest[i].checksum = slow->checksum;
        put_slow(process, function, slow);
    }
}

static void put_timing(struct call_process *process, uint64_t function, struct call_timing *now,
                       struct call_timing *known)
{
    struct call_times times = {0, now->total - known->total, ~now->inverted_least, now->most};

    for (unsigned i = 0; i < CALL_BUCKETS; i++)
        times.calls += now->buckets[i] - known->buckets[i];
    if (now->total < known->total || now->self < known->self || times.least > times.most ||
        (!times.calls && !times.total && now->self == known->self))
        return;
    call_times_encode(&times, process->raw);
    for (unsigned i = 0; i < CALL_BUCKETS; i++) {
        if (now->buckets[i] != known->buckets[i])
            call_bucket_encode(i == CALL_BUCKETS - 1 ? now->most : bucket_limit(i),
                               now->buckets[i] - known->buckets[i], process->raw);
    }
    call_process_put(process, CALL_TIMES, 0, now->self - known->self, function, NULL, 0);
    memcpy(known, now, offsetof(struct call_timing, slowest));
}

/* Intervals of one thread, on their way into a record. */
struct timeline {
    struct call_process *process;
    struct call_span last;
    uint32_t tid;
};

static void send_timeline(struct timeline *timeline)
{
    if (timeline->last.function)
        call_process_put(timeline->process, CALL_TIMELINE, (int)timeline->tid, 0,
                         timeline->last.function, NULL, 0);
    timeline->last = (struct call_span){0};
}

/* An interval that has not ended is looked at again next time. */
static void take_interval(struct timeline *timeline, const struct call_interval *interval,
                          uint32_t index)
{
    struct call_process *process = timeline->process;
    uint64_t function = function_of(process, interval->row);

    if (!interval->start || interval->end < interval->start || !function) {
        vec_push(&process->open_intervals, index);
        return;
    }
    if (interval->tid != timeline->tid || process->raw->size > LARGEST_RAW_DATA)
        send_timeline(timeline);
    timeline->tid = interval->tid;
    call_span_encode((struct call_span){function, interval->start, interval->end - interval->start},
                     &timeline->last, process->raw);
}

static void flush_timeline(struct call_process *process, uint32_t count)
{
    struct call_recorder *recorder = process->recorder;
    struct timeline timeline = {.process = process};
    const size_t size = sizeof(struct call_interval), open_count = process->open_intervals.count;
    const size_t fresh = MIN(MAX(count, process->interval_count) - process->interval_count,
                             TIMELINE_LIMIT - recorder->timeline_size);
    AUTO_FREE struct call_interval *intervals = memory_alloc(fresh + 1, size);

    process->open_intervals.count = 0;
    for (size_t i = 0; i < open_count; i++) {
        uint32_t index = process->open_intervals.items[i];

        if (call_process_read(process, process->layout.intervals + index * size, intervals, size))
            take_interval(&timeline, intervals, index);
    }
    if (call_process_read(process, process->layout.intervals + process->interval_count * size,
                          intervals, fresh * size)) {
        for (size_t i = 0; i < fresh; i++)
            take_interval(&timeline, &intervals[i], process->interval_count++);
        recorder->timeline_size += fresh;
    }
    send_timeline(&timeline);
    if (recorder->timeline_size == TIMELINE_LIMIT)
        agent_writer_add_fact(&recorder->base.writer, FACT_CALLS_TIMELINE_CUT, "1");
}

static void put_untimed(struct call_process *process, uint32_t row)
{
    if (!function_of(process, row) || map_put(&process->untimed_rows, row)->number++)
        return;
    call_function_encode(FUNCTION_NOT_TIMED,
                         "it ends by jumping to other code, and its caller has no hook: try -f '*'",
                         process->raw);
    call_process_put(process, CALL_FUNCTION, 0, 0, function_of(process, row), NULL, 0);
}

void call_times_flush(struct call_process *process, const struct call_row_state *states,
                      const struct call_counters *counters)
{
    struct call_recorder *recorder = process->recorder;
    const uint32_t cost = counters->costs.inside + counters->costs.outside;
    struct call_timing now;

    if (!recorder->has_hook_cost && cost)
        recorder->has_hook_cost = agent_writer_add_fact(&recorder->base.writer, FACT_CALLS_HOOK_NS,
                                                        format_short("%u", cost).text);
    vec_extend(&process->timings, process->rows.count);
    for (size_t i = 1; i < process->rows.count; i++) {
        struct call_timing **known = &process->timings.items[i];

        if (!states[i].timing || !call_process_read(process, states[i].timing, &now, sizeof(now)))
            continue;
        *known = *known ?: memory_alloc(1, sizeof(now));
        if (states[i].is_cut_short)
            put_untimed(process, (uint32_t)i);
        put_timing(process, function_of(process, i), &now, *known);
        put_slowest(process, function_of(process, i), &now, *known);
    }
    flush_timeline(process, counters->interval_count);
}

/* Ends `calls[0]` as the agent would, and returns its duration. The other items are its callers. */
static uint64_t end_call(struct call_process *process, const struct call_activation *calls,
                         size_t count, uint32_t tid, uint64_t end, uint64_t callee_time)
{
    const uint64_t function = function_of(process, calls->row),
                   children = calls->children + callee_time;
    const uint64_t duration = MAX(end > calls->start ? end - calls->start : 0, children);
    struct call_slow slow = {
        calls->real_start, duration, tid, (uint32_t)MIN(count, CALL_SLOW_DEPTH), 0, {0}};

    if (!function)
        return duration;
    for (size_t i = 0; i < slow.depth; i++)
        slow.return_addresses[i] =
            caller_of(process, i + 1 < count ? call_caller(&calls[i], &calls[i + 1])
                                             : calls[i].return_address);
    call_times_encode(
        &(struct call_times){1, calls->is_outermost ? duration : 0, duration, duration},
        process->raw);
    call_bucket_encode(duration, 1, process->raw);
    call_process_put(process, CALL_TIMES, 0, duration - children, function, slow.return_addresses,
                     1);
    if (calls->is_outermost)
        put_slow(process, function, &slow);
    return duration;
}

/* For the struct call_thread at `offset`. Returns the offset of its `nested`, or 0. */
static uint32_t end_calls(struct call_process *process, uint32_t offset, uint32_t tid)
{
    AUTO_FREE VEC(struct call_activation) calls = {0};
    struct call_activation call;
    struct call_thread thread;
    uint64_t end = clock_ns(CLOCK_MONOTONIC), callee_time = 0, now = end;

    if (!call_process_read(process, offset, &thread, sizeof(thread)))
        return 0;
    for (uint32_t top = thread.top;
         call_process_read(process, top, &call, sizeof(call)) && call.parent && call.parent < top;
         top = call.parent)
        vec_push(&calls, call);
    for (size_t i = 0; i < calls.count; i++) {
        const struct call_activation *each = &calls.items[i];

        if (!i || each->stack_pointer != each[-1].stack_pointer)
            end = each->jump_time ?: now - thread.overhead;
        if (end != now - thread.overhead)
            put_untimed(process, each->row);
        callee_time = end_call(process, each, calls.count - i, tid, end, callee_time);
        if (each->interval)
            call_process_write(process, each->interval + offsetof(struct call_interval, end),
                               &(uint64_t){end + thread.overhead}, sizeof(end));
    }

    /* A later thread may get the same slot. */
    call_process_write(
        process, offset,
        &(struct call_thread){.top = thread.root, .root = thread.root, .nested = thread.nested},
        sizeof(thread));
    return thread.nested > offset ? thread.nested : 0;
}

void call_times_end_thread(struct call_process *process, int tid)
{
    AUTO_FREE uint32_t *tids = memory_alloc(AGENT_THREAD_SLOTS, sizeof(*tids));

    call_process_read(process, CALL_TABLE(process, tids), tids, AGENT_THREAD_SLOTS * sizeof(*tids));
    for (size_t i = 0; i < AGENT_THREAD_SLOTS; i++) {
        uint32_t offset = 0;

        if (!tids[i] || (tid && tids[i] != (uint32_t)tid))
            continue;
        call_process_read(process, CALL_TABLE(process, threads[i]), &offset, sizeof(offset));
        while (offset)
            offset = end_calls(process, offset, tids[i]);
        call_process_write(process, CALL_TABLE(process, tids[i]), &offset, sizeof(offset));
    }
}

void call_times_take_report(struct call_process *process, int tid,
                            const struct pending_request *pending)
{
    const struct agent *agent = &process->base.agent;
    const struct arch_ops *arch = agent->arch;
    const uint8_t *indexes = arch->hooking->frame_registers;
    struct tracee_registers registers = {.arch = arch};
    AUTO_FREE address_vec callers = {0};
    struct call_report report;

    if (!tracee_read(agent->memory, pending->request.report, &report, sizeof(report)) ||
        !function_of(process, report.row))
        return;
    for (unsigned i = 0; i < arch->frames->register_count; i++)
        registers.values[indexes ? indexes[i] : i] = pending->registers[i];

    /* The thread is just before a return instruction, or just after one. */
    const bool is_before = report.hook == CALL_HOOK_EXIT;
    const struct loaded_code *code =
        vec_find(each, &process->base.code,
                 (uint32_t)(report.operand - each->start) < each->end - each->start);
    uint64_t *stack_pointer = &registers.values[arch->hooking->stack_pointer];

    if (!code)
        return;
    registers.values[arch->hooking->program_counter] =
        code->start + (uint32_t)(report.operand - code->start);
    *stack_pointer -= is_before ? arch->probing->call_pushes : 0;

    struct call_stack stack = agent_stacks_of_thread(
        &process->recorder->base.stacks, agent, agent_process_leader(&process->base), &registers,
        thread_stack_find(tid, *stack_pointer).end);

    for (size_t i = is_before; i < stack.depth; i++)
        vec_push(&callers, stack.frames[i].address);
    call_span_encode(
        (struct call_span){function_of(process, report.row), report.start, report.duration},
        &(struct call_span){0}, process->raw);
    call_process_put(process, CALL_SLOW, tid, 0, function_of(process, report.row), callers.items,
                     callers.count);
}
