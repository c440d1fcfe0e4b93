/* The figures of the calls that have ended, and the slowest of them. */
#include "agent/calls.h"

enum {
    MONOTONIC_CLOCK = 1,
    LOCK_TRIES = 1000,
    FREE_REQUESTS = 64, /* for each function; after that, only for a call that is clearly slower */
};

uint64_t read_clock(void)
{
    word time[2] = {0, 0};

    if (state.settings.clock)
        ((int (*)(int, word *))(word)state.settings.clock)(MONOTONIC_CLOCK, time);
    else
        system_call(MONOTONIC_CLOCK, (word)time, 0, 0, 0, SYSCALL_CLOCK_GETTIME);
    return time[0] * 1000000000ULL + time[1];
}

uint32_t calls_allocate(struct call_memory *memory, uint32_t *link, uint32_t size)
{
    const struct call_layout *layout = &memory->layout;
    uint32_t position;

    if (!LOAD(*link) && take_room(&tables_of(memory)->counters.heap_used, size,
                                  layout->size - CALL_OBJECT_LIMIT - layout->heap, &position))
        CLAIM(*link, layout->heap + position);
    return LOAD(*link);
}

static void raise_to(uint64_t *most, uint64_t value)
{
    for (uint64_t old = LOAD(*most); old < value;) {
        if (__atomic_compare_exchange_n(most, &old, value, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return;
    }
}

/* Asks perch to unwind the thread's stack. False if nobody answers. */
static bool ask_to_unwind(const struct hook_run *run, const struct call_activation *call,
                          uint64_t duration)
{
    struct call_report report = {call->real_start, duration, call->row, run->hook, run->operand, 0};
    struct agent_request request;

    request.kind = REQUEST_CHECK;
    request.registers = (word)run->registers;
    request.report = (word)&report;
    return channel_ask(&request);
}

/* NULL if the lock stays taken, as by a preempted thread. The slow call is then not kept. */
static struct call_slow *lock_fastest(struct call_timing *timing)
{
    struct call_slow *fastest = timing->slowest;

    for (int tries = 0; __atomic_exchange_n(&timing->is_locked, 1, __ATOMIC_ACQUIRE); tries++) {
        if (tries == LOCK_TRIES)
            return 0;
    }
    for (int i = 1; i < CALL_SLOW_COUNT; i++)
        fastest = timing->slowest[i].duration < fastest->duration ? &timing->slowest[i] : fastest;
    return fastest;
}

__attribute__((noinline)) static void keep_slow(struct hook_run *run,
                                                const struct call_activation *call,
                                                struct call_timing *timing, uint64_t duration)
{
    const uint64_t began = read_clock();
    bool has_just_returned = run->hook >= CALL_HOOK_EXIT && !call->jump_time &&
                             call->stack_pointer == run->stack_pointer;
    bool is_unwound =
        run->memory->layout.asks_for_stacks && has_just_returned &&
        (ADD(timing->requests, 1) < FREE_REQUESTS || duration - duration / 16 > timing->most) &&
        ask_to_unwind(run, call, duration);
    struct call_slow *slow = lock_fastest(timing);

    if (slow && duration > slow->duration) {
        uint64_t threshold = slow->duration = duration;

        slow->start = call->real_start;
        slow->tid = run->tid;
        for (slow->depth = 0; !is_unwound && call->parent && slow->depth < CALL_SLOW_DEPTH;
             call = object_at(run->memory, call->parent))
            slow->return_addresses[slow->depth++] =
                call_caller(call, object_at(run->memory, call->parent));
        slow->checksum = call_slow_checksum(slow);
        for (int i = 0; i < CALL_SLOW_COUNT; i++)
            threshold =
                timing->slowest[i].duration < threshold ? timing->slowest[i].duration : threshold;
        STORE(timing->slow_threshold, threshold);
    }
    if (slow)
        __atomic_store_n(&timing->is_locked, 0, __ATOMIC_RELEASE);
    run->pause += read_clock() - began;
}

void calls_account(struct hook_run *run, const struct call_activation *call, uint64_t duration,
                   uint64_t real_end)
{
    struct call_timing *timing = object_at(run->memory, call->timing);

    if (duration > LOAD(timing->slow_threshold) && call->row)
        keep_slow(run, call, timing, duration);
    if (call->is_outermost)
        ADD(*(call->edge ? &((struct counted_edge *)object_at(run->memory, call->edge))->total
                         : &timing->total),
            duration);
    ADD(timing->self, duration - call->children);
    raise_to(&timing->inverted_least, ~duration);
    raise_to(&timing->most, duration);
    ADD(timing->buckets[call_bucket_of(duration)], 1);
    if (call->interval)
        STORE(((struct call_interval *)object_at(run->memory, call->interval))->end, real_end);
}
