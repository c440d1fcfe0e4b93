/* Puts records from several CPUs' rings in time order. A zeroed queue is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct order_entry {
    uint64_t time;
    uint64_t sequence; /* keeps records with equal times in arrival order */
    struct order_chunk *chunk;
    void *bytes;
};

struct order {
    /* A min-heap of each run's oldest record. A run is consecutive pushes in time order. */
    VEC(struct order_entry) heap;
    struct order_entry *run_end; /* where the newest record's successor goes; NULL once popped */
    uint64_t run_end_time;
    uint64_t next_sequence;
    size_t held_size; /* bytes that queued records keep in use; the caller must bound it */

    struct order_chunk *filling;
    struct order_chunk *spare;
    struct order_chunk *last_popped;
};

/*
 * Queues a record of `size` bytes, at most 64 KiB. Returns memory, aligned to 8, into which the
 * caller must write the record.
 */
void *order_push(struct order *order, uint64_t time, size_t size);

/* The oldest record if its time is at most `limit`, else NULL. Good until the next pop. */
const void *order_pop(struct order *order, uint64_t limit);

void order_free(struct order *order);
