/*
 * Pairs entry events with exit events, such as a call with its return. Open entries are kept under
 * a key, such as a thread, and may nest. A pair that overlaps lost events may be false, so it is
 * counted and dropped.
 */
#pragma once

#include "base/map.h"
#include "profile/timing/gap_guard.h"

/* Set `item_size`, `wants`, `take` and `context`; zero the rest. Do not move it once in use. */
struct pairer {
    size_t item_size; /* of the caller's struct, which starts with a struct interval */

    /* Called when an item ends; false drops it. `is_open` means that the capture ended first. */
    bool (*wants)(void *context, void *item, bool is_open);

    /* Gets the wanted items in the order of their exits, once no loss can affect them. */
    void (*take)(void *context, const void *item);
    void *context;

    uint64_t unsound_count; /* wanted, but left out because of lost events */
    struct gap_guard guard;
    struct map open_items; /* by key: a struct buffer of them, the outermost first */
};

/* Call it for every record, before the other calls that the record causes. */
void pairer_see(struct pairer *pairer, const struct record *record);

/*
 * Records an entry, by keeping a copy of `item` under `key`. The item's start time must be set. If
 * the key already has `depth_limit` open items, the outermost one is dropped.
 */
void pairer_enter(struct pairer *pairer, uint64_t key, const void *item, size_t depth_limit);

/*
 * Returns the open items under a key, outermost first, and sets *count. The pointer is valid until
 * the pairer next changes.
 */
void *pairer_open_items(const struct pairer *pairer, uint64_t key, size_t *count);

/* Ends the open item at `index`, which must exist. Items nested in it are dropped. */
void pairer_exit(struct pairer *pairer, uint64_t key, size_t index, uint64_t time);

/* Drops the open items under a key, without calling `wants` or `take`. */
void pairer_forget(struct pairer *pairer, uint64_t key);

/*
 * Call it after the last record. It ends the open items at `time`, with `is_open` true. Then it
 * passes the queued items to `take`, except those that overlap lost events.
 */
void pairer_finish(struct pairer *pairer, uint64_t time);
void pairer_free(struct pairer *pairer);
