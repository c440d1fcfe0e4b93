#include "record/heap/live_blocks.h"

#include "base/memory.h"
#include "base/vec.h"

enum {
    OFFSET_MASK = (1 << BLOCK_REGION_BITS) - 1,
    LEAST_CAPACITY = 4,
    SPARE_SLOTS = 512 * 1024, /* so that a heap that swells and shrinks does not resize each time */
    DIGIT_BITS = BLOCK_REGION_BITS / 2,
    DIGITS = 1 << DIGIT_BITS,
};

struct block_region {
    uint64_t key;
    uint32_t count, capacity;
    struct block *slots;
};

static uint32_t home_of(const struct block_region *region, uint32_t offset)
{
    /* The golden ratio spreads evenly spaced blocks better than chance would. Most are 16 apart. */
    uint32_t mixed = (offset >> 4 | (offset & 15) << (BLOCK_REGION_BITS - 4)) * 0x9e3779b9U;

    return (uint32_t)((uint64_t)mixed * region->capacity >> 32);
}

static uint32_t next_slot(const struct block_region *region, uint32_t slot)
{
    return slot + 1 == region->capacity ? 0 : slot + 1;
}

/* The block's slot, or the free one that it would take. */
static struct block *probe(const struct block_region *region, uint32_t offset)
{
    uint32_t slot = home_of(region, offset);

    while (region->slots[slot].site && region->slots[slot].offset != offset)
        slot = next_slot(region, slot);
    return &region->slots[slot];
}

static bool has_spare_slots(const struct live_blocks *blocks)
{
    return blocks->capacity < blocks->count + blocks->count / 2 + SPARE_SLOTS;
}

static void resize(struct live_blocks *blocks, struct block_region *region, uint32_t capacity)
{
    struct block_region old = *region;

    blocks->capacity = blocks->capacity - old.capacity + capacity;
    region->capacity = capacity;
    region->slots = memory_alloc(capacity, sizeof(*region->slots));
    for (uint32_t slot = 0; slot < old.capacity; slot++) {
        if (old.slots[slot].site)
            *probe(region, old.slots[slot].offset) = old.slots[slot];
    }
    free(old.slots);
}

static struct block_region *find_region(struct live_blocks *blocks, uint64_t address)
{
    uint64_t key = address >> BLOCK_REGION_BITS;

    if (!blocks->recent || blocks->recent->key != key)
        blocks->recent = map_get(&blocks->regions, key);
    return blocks->recent;
}

struct block live_blocks_add(struct live_blocks *blocks, uint64_t address, uint64_t size,
                             uint32_t site)
{
    struct block_region *region = find_region(blocks, address);

    if (!region) {
        region = blocks->recent = memory_alloc(1, sizeof(*region));
        region->key = address >> BLOCK_REGION_BITS;
        map_put(&blocks->regions, region->key)->pointer = region;
    }
    if (region->count >= region->capacity - region->capacity / 4)
        resize(blocks, region,
               region->capacity +
                   (has_spare_slots(blocks) ? 2 * region->capacity : region->capacity / 2) +
                   LEAST_CAPACITY);

    struct block *slot = probe(region, address & OFFSET_MASK), replaced = *slot;

    *slot = (struct block){address & OFFSET_MASK, 0, size, site};
    region->count += !replaced.site;
    blocks->count += !replaced.site;
    return replaced;
}

void live_blocks_prefetch(const struct live_blocks *blocks, uint64_t address)
{
    uint64_t key = address >> BLOCK_REGION_BITS;
    const struct block_region *region = blocks->recent && blocks->recent->key == key
                                            ? blocks->recent
                                            : map_get(&blocks->regions, key);

    if (region)
        __builtin_prefetch(&region->slots[home_of(region, address & OFFSET_MASK)], 1);
}

struct block *live_blocks_find(struct live_blocks *blocks, uint64_t address)
{
    const struct block_region *region = find_region(blocks, address);
    struct block *block = region ? probe(region, address & OFFSET_MASK) : NULL;

    return block && block->site ? block : NULL;
}

/* Later blocks of the run move back, so that no search ends early at the hole. */
void live_blocks_remove(struct live_blocks *blocks, struct block *block)
{
    struct block_region *region = blocks->recent;
    uint32_t hole = (uint32_t)(block - region->slots);

    for (uint32_t slot = next_slot(region, hole); region->slots[slot].site;
         slot = next_slot(region, slot)) {
        uint32_t home = home_of(region, region->slots[slot].offset);

        if (hole <= slot ? home <= hole || home > slot : home <= hole && home > slot) {
            region->slots[hole] = region->slots[slot];
            hole = slot;
        }
    }
    region->slots[hole].site = 0;
    blocks->count--;
    if (--region->count < region->capacity / 8 && region->capacity > 64 * LEAST_CAPACITY &&
        !has_spare_slots(blocks))
        resize(blocks, region, region->capacity / 2);
}

static void sort_by_digit(const uint64_t *from, uint64_t *to, size_t count, unsigned shift)
{
    uint32_t places[DIGITS + 1] = {0};

    for (size_t i = 0; i < count; i++)
        places[(from[i] >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        places[digit] += places[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[places[(from[i] >> shift) % DIGITS]++] = from[i];
}

DEFINE_ORDER(compare_regions, struct block_region, key, SMALLEST_FIRST)

uint64_t *live_blocks_sorted(const struct live_blocks *blocks)
{
    uint64_t *addresses = memory_alloc(blocks->count + 1, sizeof(*addresses)), *next = addresses;
    AUTO_FREE VEC(struct block_region) regions = {0};

    map_each (entry, &blocks->regions)
        vec_push(&regions, *(struct block_region *)entry->pointer);
    vec_sort(&regions, compare_regions);
    vec_each (region, &regions) {
        AUTO_FREE uint64_t *spare = memory_alloc(region->count + 1, sizeof(*spare));
        uint64_t *first = next;

        for (uint32_t slot = 0; slot < region->capacity; slot++) {
            if (region->slots[slot].site)
                *next++ = region->key << BLOCK_REGION_BITS | region->slots[slot].offset;
        }
        sort_by_digit(first, spare, region->count, 0);
        sort_by_digit(spare, first, region->count, DIGIT_BITS);
    }
    return addresses;
}

void live_blocks_free(struct live_blocks *blocks)
{
    map_each (entry, &blocks->regions)
        free(((struct block_region *)entry->pointer)->slots);
    map_free_with_values(&blocks->regions);
    *blocks = (struct live_blocks){0};
}
