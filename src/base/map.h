/* A hash map from any 64-bit key to a number or a pointer. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    union {
        uint64_t number;
        void *pointer;
    };
};

struct map {
    struct map_entry *entries;
    uint8_t *tags; /* 0 for a free slot; else some bits of its key's hash */
    size_t count;
    size_t capacity;
};

/*
 * Returns the key's entry, or NULL. The next map_remove or map_put may move the entry, even a
 * map_put of a key that is already present.
 */
struct map_entry *map_find(const struct map *map, uint64_t key);

/* Starts to load the key's place, for a look-up that comes soon. */
void map_prefetch(const struct map *map, uint64_t key);

/* The key's pointer, or NULL. */
void *map_get(const struct map *map, uint64_t key);

/* Finds the key, or adds it with a value of zero. The entry may move, as for map_find. */
struct map_entry *map_put(struct map *map, uint64_t key) __attribute__((returns_nonnull));

void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);             /* leaves the map empty; does not free the values */
void map_free_with_values(struct map *map); /* calls free on each `pointer` first */

/* The entry after `entry`, or the first after NULL, in no useful order. */
struct map_entry *map_next(const struct map *map, const struct map_entry *entry);

/* The body must not call map_put or map_remove on this map. */
#define map_each(entry, map) \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))

/* One key from two numbers. */
static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline uint64_t hash_mix(uint64_t value)
{
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15ULL;
    return value ^ value >> 29;
}
