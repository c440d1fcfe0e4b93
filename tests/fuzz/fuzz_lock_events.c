/* Any sequence of lock events, as a confused or corrupt program may send. Four bytes make one. */
#include <sys/mman.h>
#include <unistd.h>

#include "agent/lock_protocol.h"
#include "feature/check/board/locks/lock_process.h"

enum {
    THREAD_COUNT = 4,
    STACK_KEYS = 256,
    END_THREAD = EVENT_LOCK + 1,
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* These two take the place of the real ones. */
void findings_add(struct findings *findings, struct heap_process *process,
                  const struct new_finding *finding)
{
    (void)findings, (void)process;
    if (!finding->summary || (finding->kind == FINDING_LOCK_ORDER && !finding->stacks[1].role))
        abort();
}

char *findings_name_object(struct findings *findings, struct heap_process *process,
                           uint64_t address, uint32_t *allocation)
{
    (void)findings, (void)process;
    *allocation = address & 64;
    return string_copy("a lock");
}

static bool check_holders(void *context, struct lock *lock)
{
    const struct lock_process *process = context;
    uint32_t holders = 0;

    map_each (entry, &process->threads) {
        const struct lock_hold *hold = lock_thread_hold(entry->pointer, lock->address);

        holders += hold && hold->lock == lock;
    }
    if (holders != lock->holders)
        abort();
    return false;
}

static void take(struct lock_process *process, const uint8_t *bytes)
{
    const int tid = 1 + bytes[0] % THREAD_COUNT;
    const unsigned type = bytes[0] < 128 ? EVENT_LOCK : bytes[0] / THREAD_COUNT % (END_THREAD + 1);
    struct agent_event event = {.address = bytes[2] > 250 ? -(uint64_t)(256 - bytes[2])
                                                          : bytes[2] * (bytes[2] < 8 ? 1U : 40U),
                                .size = type == EVENT_LOCK
                                            ? (unsigned)tid << LOCK_TID_SHIFT | bytes[1]
                                            : 1ULL << bytes[1] % 64,
                                .stack = bytes[3],
                                .type = (uint8_t)type};
    struct lock_thread *thread = lock_process_add_thread(process, tid);

    thread->stack_start = 1000 * (uint64_t)tid;
    thread->stack_end = thread->stack_start + 500;
    if (type == END_THREAD) {
        thread->has_ended = thread->has_ended_itself = true;
        process->has_ended_threads = true;
        lock_events_end_threads(process);
        return;
    }
    lock_events_take(process, &event);
    if (type == EVENT_ALLOCATE)
        ledger_take(&process->heap->ledger, &event, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct traced_process traced = {.pid = 1};
    struct heap_process heap = {.base.traced = &traced,
                                .base.agent.memory = memfd_create("agent", 0),
                                .values[PROCESS_FLAGS] = size % 2 ? PROCESS_IS_ATTACHED : 0};
    struct lock_process *process = memory_alloc(1, sizeof(*process));

    /* An empty ring. */
    if (ftruncate(heap.base.agent.memory, 2 * (off_t)AGENT_CODE_SIZE))
        abort();
    process->heap = &heap;
    ledger_add_site(&heap.ledger, 0);
    for (unsigned key = 0; key < STACK_KEYS; key++)
        map_put(&heap.sites_by_key, key)->number = key;
    for (; size >= 4; bytes += 4, size -= 4)
        take(process, bytes);
    lock_graph_visit(&process->graph, 0, UINT64_MAX, check_holders, process);
    lock_process_free(process);
    ledger_free(&heap.ledger);
    map_free(&heap.sites_by_key);
    close(heap.base.agent.memory);
    return 0;
}
