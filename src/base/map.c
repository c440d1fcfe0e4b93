#include "base/map.h"

#include "base/memory.h"

static size_t home_slot(const struct map *map, uint64_t key)
{
    return hash_mix(key) & (map->capacity - 1);
}

static uint8_t tag_of(uint64_t key)
{
    return (uint8_t)(hash_mix(key) >> 57 | 0x80);
}

/* Where the key is, or else the free slot where it would go. Tags spare most reads of entries. */
static size_t probe(const struct map *map, uint64_t key)
{
    size_t slot = home_slot(map, key);
    uint8_t tag = tag_of(key);

    __builtin_prefetch(&map->entries[slot]); /* so that the two cache misses overlap */
    while (map->tags[slot] && (map->tags[slot] != tag || map->entries[slot].key != key))
        slot = (slot + 1) & (map->capacity - 1);
    return slot;
}

static void grow(struct map *map)
{
    AUTO_FREE_WITH(map_free) struct map old = *map;

    map->capacity = old.capacity ? 2 * old.capacity : 8;
    map->entries = memory_alloc(map->capacity, sizeof(*map->entries));
    map->tags = memory_alloc(map->capacity, sizeof(*map->tags));
    map_each (entry, &old) {
        size_t slot = probe(map, entry->key);

        map->entries[slot] = *entry;
        map->tags[slot] = tag_of(entry->key);
    }
}

struct map_entry *map_find(const struct map *map, uint64_t key)
{
    if (!map->count)
        return NULL;

    size_t slot = probe(map, key);

    return map->tags[slot] ? &map->entries[slot] : NULL;
}

void map_prefetch(const struct map *map, uint64_t key)
{
    if (!map->count)
        return;
    __builtin_prefetch(&map->tags[home_slot(map, key)]);
    __builtin_prefetch(&map->entries[home_slot(map, key)]);
}

void *map_get(const struct map *map, uint64_t key)
{
    const struct map_entry *entry = map_find(map, key);

    return entry ? entry->pointer : NULL;
}

struct map_entry *map_put(struct map *map, uint64_t key)
{
    if (map->count >= map->capacity / 4 * 3)
        grow(map);

    size_t slot = probe(map, key);

    if (!map->tags[slot]) {
        map->entries[slot] = (struct map_entry){.key = key};
        map->tags[slot] = tag_of(key);
        map->count++;
    }
    return &map->entries[slot];
}

void map_remove(struct map *map, uint64_t key)
{
    const struct map_entry *entry = map_find(map, key);

    if (!entry)
        return;

    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry - map->entries);

    /* Close the hole with each later entry whose probe passes through it. */
    for (size_t slot = (hole + 1) & mask; map->tags[slot]; slot = (slot + 1) & mask) {
        size_t home = home_slot(map, map->entries[slot].key);

        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            map->entries[hole] = map->entries[slot];
            map->tags[hole] = map->tags[slot];
            hole = slot;
        }
    }
    map->tags[hole] = 0;
    map->count--;
}

struct map_entry *map_next(const struct map *map, const struct map_entry *entry)
{
    size_t slot = entry ? (size_t)(entry - map->entries) + 1 : 0;

    for (; slot < map->capacity; slot++) {
        if (map->tags[slot])
            return &map->entries[slot];
    }
    return NULL;
}

void map_free(struct map *map)
{
    free(map->entries);
    free(map->tags);
    *map = (struct map){0};
}

void map_free_with_values(struct map *map)
{
    map_each (entry, map)
        free(entry->pointer);
    map_free(map);
}
