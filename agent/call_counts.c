/* Counts calls by function and return address. It takes no lock, so signal handlers count too. */
#include "agent/calls.h"

enum {
    CALLS_PER_LOOK = 1 << 16,
    SILENCE_LIMIT = 1024,
    STACK_SPREAD_SHIFT = 20,
    THREAD_SPREAD = 4,
};

/* If perch has gone, nobody answers, and the agent switches itself off. */
__attribute__((noinline, cold)) static void look_for_perch(struct call_counters *counters)
{
    struct agent_request request;

    if (ADD(counters->silence, 1) < SILENCE_LIMIT)
        return;
    STORE(counters->silence, 0);
    request.kind = REQUEST_ROOM;
    channel_ask(&request);
}

/* Two threads may add the same edge. perch adds them up. */
__attribute__((noinline, cold)) static uint32_t add_edge(uint32_t tag, uint32_t operand,
                                                         word return_address, uint32_t *chain,
                                                         struct call_memory *memory)
{
    struct call_counters *counters = &tables_of(memory)->counters;
    uint32_t index;

    if (!take_room(&counters->edge_count, 1, memory->layout.edge_limit, &index)) {
        if ((tag & TAG_HOOK_MASK) != CALL_HOOK_TAIL)
            ADD(row_state(memory, tag >> TAG_ROW_SHIFT)->without_caller, 1);
        return 0;
    }

    uint32_t offset = memory->layout.edges + index * sizeof(struct counted_edge);
    struct counted_edge *edge = object_at(memory, offset);

    edge->return_address = return_address;
    edge->tag = tag;
    edge->operand = operand;
    edge->next = LOAD(*chain);
    __atomic_store_n(&edge->count, 1, __ATOMIC_RELEASE);
    while (!__atomic_compare_exchange_n(chain, &edge->next, offset, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    return offset;
}

uint32_t calls_count(uint32_t tag, uint32_t operand, word return_address)
{
    struct call_memory *memory = call_memory();

    /* A jump inside its own function is a switch. */
    if (!memory || (operand && row_holds(memory, tag >> TAG_ROW_SHIFT, operand)))
        return 0;

    /* Threads mostly get edges of their own, and so do not fight over a cache line. */
    uint32_t spread = slot_of((word)&memory >> STACK_SPREAD_SHIFT, THREAD_SPREAD);
    struct call_tables *tables = tables_of(memory);
    uint32_t *chain;

    return_address &= ~(word)state.settings.signature_mask;
    chain = &tables->chains[slot_of(return_address + (tag << 9) + operand, CALL_CHAINS) ^ spread];
    for (uint32_t offset = LOAD(*chain); offset;) {
        struct counted_edge *edge = (struct counted_edge *)((char *)memory + offset);

        if ((word)edge->return_address == return_address && edge->tag == tag &&
            edge->operand == operand) {
            if (ADD(edge->count, 1) % CALLS_PER_LOOK == 0)
                look_for_perch(&tables->counters);
            return offset;
        }
        offset = edge->next;
    }
    return add_edge(tag, operand, return_address, chain, memory);
}
