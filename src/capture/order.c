#include "capture/order.h"

#include "base/memory.h"

enum {
    /* Records are packed in chunks that are used again: musl's malloc is too slow for each one. */
    CHUNK_SIZE = 256 * 1024,
    PREFETCHED_SIZE = 1024, /* of the next record, which has left the caches while it waited */
};

struct order_chunk {
    struct order_chunk *next_spare;
    size_t used;
    size_t records;
    uint64_t bytes[CHUNK_SIZE / 8];
};

static void start_chunk(struct order *order)
{
    struct order_chunk *chunk = order->spare;

    if (chunk)
        order->spare = chunk->next_spare;
    else
        chunk = memory_resize(NULL, 1, sizeof(*chunk));
    chunk->used = 0;
    chunk->records = 0;
    order->filling = chunk;
    order->held_size += CHUNK_SIZE;
}

static void release(struct order *order, struct order_chunk *chunk)
{
    if (!chunk || --chunk->records)
        return;
    if (chunk == order->filling) {
        chunk->used = 0;
    } else {
        chunk->next_spare = order->spare;
        order->spare = chunk;
        order->held_size -= CHUNK_SIZE;
    }
}

static bool is_before(const struct order_entry *left, const struct order_entry *right)
{
    return left->time != right->time ? left->time < right->time : left->sequence < right->sequence;
}

/* Before each record lies the entry of the next record in its run. NULL `bytes` ends the run. */
static struct order_entry *link_of(const struct order_entry *entry)
{
    return (struct order_entry *)entry->bytes - 1;
}

void *order_push(struct order *order, uint64_t time, size_t size)
{
    size = sizeof(struct order_entry) + ALIGN_UP(size, 8);
    if (!order->filling || order->filling->used + size > CHUNK_SIZE)
        start_chunk(order);

    struct order_chunk *chunk = order->filling;
    struct order_entry entry = {time, order->next_sequence++, chunk,
                                chunk->bytes + (chunk->used + sizeof(entry)) / 8};
    struct order_entry *link = time >= order->run_end_time ? order->run_end : NULL;
    size_t place = order->heap.count;

    chunk->used += size;
    chunk->records++;
    order->run_end = link_of(&entry);
    order->run_end->bytes = NULL;
    order->run_end_time = time;
    if (link) {
        *link = entry;
        return entry.bytes;
    }
    vec_push(&order->heap, entry);

    struct order_entry *heap = order->heap.items;

    for (; place && is_before(&entry, &heap[(place - 1) / 2]); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = entry;
    return entry.bytes;
}

const void *order_pop(struct order *order, uint64_t limit)
{
    struct order_entry *heap = order->heap.items;

    release(order, order->last_popped);
    order->last_popped = NULL;
    if (!order->heap.count || heap[0].time > limit)
        return NULL;

    struct order_entry oldest = heap[0];
    const struct order_entry *link = link_of(&oldest);
    struct order_entry moved = link->bytes ? *link : heap[--order->heap.count];
    size_t count = order->heap.count;
    size_t place = 0;

    if (link == order->run_end)
        order->run_end = NULL;
    for (size_t child = 1; child < count; place = child, child = 2 * child + 1) {
        if (child + 1 < count && is_before(&heap[child + 1], &heap[child]))
            child++;
        if (!is_before(&heap[child], &moved))
            break;
        heap[place] = heap[child];
    }
    heap[place] = moved;
    order->last_popped = oldest.chunk;
    prefetch(heap[0].bytes, PREFETCHED_SIZE);
    return oldest.bytes;
}

void order_free(struct order *order)
{
    while (order_pop(order, UINT64_MAX))
        continue;
    free(order->filling);
    while (order->spare) {
        struct order_chunk *chunk = order->spare;

        order->spare = chunk->next_spare;
        free(chunk);
    }
    vec_free(&order->heap);
    *order = (struct order){0};
}
