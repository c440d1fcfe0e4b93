/*
 * The agent counts a tail call twice: at the jump, and at the callee's entry, under the return
 * address of an earlier caller. Here such calls are moved from the entry's edge to the jump's.
 */
#include "feature/calls/board/call_process.h"

typedef VEC(struct counted_edge) edge_vec;

static void read_edges(const struct call_process *process, edge_vec *edges)
{
    uint32_t count = 0;

    call_process_read(process, CALL_TABLE(process, counters.edge_count), &count, sizeof(count));
    vec_extend(edges, MIN(count, process->layout.edge_limit));
    if (!call_process_read(process, process->layout.edges, edges->items,
                           edges->count * sizeof(*edges->items)))
        edges->count = 0;
}

/* NULL for the calibration's row, and for garbage. */
static const struct known_row *row_of(const struct call_process *process,
                                      const struct counted_edge *edge)
{
    uint32_t row = edge->tag >> TAG_ROW_SHIFT;

    return row && row < process->rows.count ? &process->rows.items[row] : NULL;
}

static const struct known_row *callee_of(const struct call_process *process,
                                         const struct counted_edge *edge,
                                         const struct known_row *jump)
{
    uint32_t target = edge->operand;

    if (jump->slot)
        tracee_read(process->base.agent.memory, jump->slot, &target, sizeof(target));

    const struct map_entry *found = map_find(&process->functions, target);

    return found ? &process->rows.items[found->number] : NULL;
}

static uint64_t key_of(const struct known_row *function, const struct counted_edge *edge)
{
    return hash_mix(function->address) + edge->return_address;
}

static void put_count(struct call_process *process, const struct known_row *function,
                      uint64_t caller, uint64_t count)
{
    if (count)
        call_process_put(process, CALL_COUNT, 0, count, function->address, &caller, caller != 0);
}

/* The other figures of these calls are kept by function. */
static void put_total(struct call_process *process, const struct counted_edge *edge,
                      uint64_t *known)
{
    const struct known_row *row = row_of(process, edge);
    const struct known_row *callee = row && row->is_tail_call ? callee_of(process, edge, row) : row;

    if (!callee)
        return;
    call_times_encode(&(struct call_times){.total = edge->total - *known}, process->raw);
    call_process_put(process, CALL_TIMES, 0, 0, callee->address,
                     row == callee ? &edge->return_address : &row->address, 1);
    *known = edge->total;
}

void call_counts_flush(struct call_process *process, const struct call_row_state *states)
{
    AUTO_FREE edge_vec entries = {0}, jumps = {0};
    AUTO_FREE_WITH(map_free) struct map fresh = {0};

    /* In this order, a running thread's entry is never seen without the jump that led to it. */
    read_edges(process, &entries);
    read_edges(process, &jumps);
    entries.count = MIN(entries.count, jumps.count);
    vec_extend(&process->edge_counts, jumps.count);
    for (size_t i = 0; i < entries.count; i++) {
        const struct known_row *row = row_of(process, &entries.items[i]);
        uint64_t count = MIN(entries.items[i].count, jumps.items[i].count),
                 *known = &process->edge_counts.items[i];

        if (!row || row->is_tail_call || count <= *known)
            continue;
        map_put(&fresh, key_of(row, &entries.items[i]))->number += count - *known;
        *known = count;
    }
    for (size_t i = 0; fresh.count && i < jumps.count; i++) {
        const struct counted_edge *edge = &jumps.items[i];
        uint64_t *known = &process->edge_counts.items[i];
        const struct known_row *jump = row_of(process, edge);
        const struct known_row *callee = jump && jump->is_tail_call && edge->count > *known
                                             ? callee_of(process, edge, jump)
                                             : NULL;
        struct map_entry *arrived = callee ? map_find(&fresh, key_of(callee, edge)) : NULL;
        uint64_t count = arrived ? MIN(edge->count - *known, arrived->number) : 0;

        if (!count)
            continue;
        arrived->number -= count;
        *known += count;
        put_count(process, callee, jump->address, count);
    }
    vec_each (edge, &entries) {
        const struct known_row *row = row_of(process, edge);
        struct map_entry *left =
            row && !row->is_tail_call ? map_find(&fresh, key_of(row, edge)) : NULL;

        if (!left)
            continue;
        put_count(process, row, edge->return_address, left->number);
        left->number = 0;
    }
    vec_extend(&process->edge_totals, jumps.count);
    for (size_t i = 0; process->recorder->is_timed && i < jumps.count; i++) {
        if (jumps.items[i].total > process->edge_totals.items[i])
            put_total(process, &jumps.items[i], &process->edge_totals.items[i]);
    }
    vec_extend(&process->counts_without_caller, process->rows.count);
    for (size_t i = 1; i < process->rows.count; i++) {
        uint64_t *known = &process->counts_without_caller.items[i];

        if (states[i].without_caller <= *known)
            continue;
        put_count(process, &process->rows.items[i], 0, states[i].without_caller - *known);
        *known = states[i].without_caller;
    }
}
