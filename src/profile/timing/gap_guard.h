/*
 * Flags intervals that overlap lost events, which could otherwise pass for long waits. The kernel
 * reports a loss late, once that CPU's ring buffer has room again. So each interval is queued until
 * every CPU has delivered a later event, or the queue is full.
 */
#pragma once

#include "capture/format/record.h"

struct interval {
    uint64_t start, end;
};

static inline uint64_t interval_length(struct interval interval)
{
    return interval.end - interval.start;
}

/* Set `item_size`, `take` and `context`, and zero the rest. */
struct gap_guard {
    size_t item_size; /* of a struct that starts with a struct interval */

    /* Gets the items in the order put. `is_sound` is the result of gap_guard_is_sound. */
    void (*take)(void *context, void *item, bool is_sound);
    void *context;

    VEC(struct interval) gaps; /* sorted and disjoint */
    VEC(uint64_t) last_times;  /* by CPU; 0 while it has had no event */
    struct buffer held;
    size_t released_size; /* bytes at the start of `held` that `take` has had */
};

/* Call it for every record, before gap_guard_put of any interval that the record ends. */
void gap_guard_see(struct gap_guard *guard, const struct record *record);

/* Adds a gap that the caller inferred without a LOST record. It must end at the current time. */
void gap_guard_add_gap(struct gap_guard *guard, struct interval gap);

/* Whether the interval is empty, or overlaps none of the gaps known so far. */
bool gap_guard_is_sound(const struct gap_guard *guard, struct interval interval);

/* Queues a copy of the item. It may call `take` for this and earlier items. */
void gap_guard_put(struct gap_guard *guard, const void *item);

/*
 * Like gap_guard_put, but calls `take` at once, without a copy, if the queue is empty and no later
 * report of a loss can affect the item.
 */
void gap_guard_pass(struct gap_guard *guard, void *item);

/* A faster gap_guard_see for a sample. It ignores a CPU that gap_guard_see has not yet seen. */
static inline void gap_guard_see_time(struct gap_guard *guard, int32_t cpu, uint64_t time)
{
    if ((uint32_t)cpu < guard->last_times.count)
        guard->last_times.items[cpu] = time;
}

/*
 * Passes queued items to `take` in order, and stops at the first that ends after `until`. It does
 * not wait for losses that are still to be reported.
 */
void gap_guard_release(struct gap_guard *guard, uint64_t until);

/* Call it after the last record: it passes the items that are still queued to `take`. */
void gap_guard_finish(struct gap_guard *guard);
void gap_guard_free(struct gap_guard *guard);
