/* Events and requests, on their way to perch. */
#include "agent/agent.h"

enum {
    SET_MASK = 2,
    PREFETCH_DISTANCE = 16,
    PAUSE_NS = 100 * 1000,
    PAUSE_LIMIT = 100 * 1000, /* ten seconds */
};

bool channel_ask(struct agent_request *request)
{
    uint64_t only_ours = ~(1ULL << (AGENT_SIGNAL - 1)), original;

    request->answer.is_given = false;
    if (!LOAD(state.settings.epoch))
        return false;

    /* A handler that ran first would replace the registers by which perch knows a request. */
    system_call(SET_MASK, (word)&only_ours, (word)&original, sizeof(original), 0,
                SYSCALL_SIGPROCMASK);
    system_call(system_call(0, 0, 0, 0, 0, SYSCALL_GETPID),
                system_call(0, 0, 0, 0, 0, SYSCALL_GETTID), AGENT_SIGNAL, AGENT_REQUEST_MAGIC,
                (word)request, SYSCALL_TGKILL);
    system_call(SET_MASK, (word)&original, 0, sizeof(original), 0, SYSCALL_SIGPROCMASK);
    if (!request->answer.is_given) {
        STORE(state.settings.epoch, 0);
        guards_open();
        return false;
    }
    STORE(state.settings.tail, request->answer.tail);
    if (request->answer.has_unloaded_code)
        ADD(state.generation, 1);
    return true;
}

static bool has_room(uint32_t end)
{
    return (int32_t)(end - LOAD(state.settings.tail)) <= AGENT_RING_SIZE;
}

/* If perch can make no room, another thread is in the middle of an earlier event. */
__attribute__((noinline)) static bool wait_for_room(uint32_t end)
{
    struct agent_request request;
    const word pause[] = {0, PAUSE_NS};

    request.kind = REQUEST_ROOM;
    for (int i = 0; i < PAUSE_LIMIT && channel_ask(&request); i++) {
        if (has_room(end))
            return true;
        system_call((word)pause, 0, 0, 0, 0, SYSCALL_NANOSLEEP);
    }
    STORE(state.settings.epoch, 0);
    return false;
}

bool channel_reserve(uint32_t count, uint32_t *sequence)
{
    /* Ordered, so that a block's free comes before the allocation that reuses it. */
    *sequence = __atomic_fetch_add(&state.head, count, __ATOMIC_ACQ_REL);
    return has_room(*sequence + count) || wait_for_room(*sequence + count);
}

void channel_write(uint32_t sequence, struct agent_event event)
{
    event.checksum = agent_event_checksum(&event, sequence);
    state.ring[sequence % AGENT_RING_SIZE] = event;

    /* Otherwise a later reservation waits for that cache line to come back from perch's CPU. */
    __builtin_prefetch(&state.ring[(sequence + PREFETCH_DISTANCE) % AGENT_RING_SIZE], 1);
}

void channel_send(struct agent_event event)
{
    uint32_t sequence;

    if (channel_reserve(1, &sequence))
        channel_write(sequence, event);
}
