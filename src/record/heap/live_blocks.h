/*
 * The allocated blocks, by address. It takes 16 to 24 bytes a block, plus up to 6 MiB. Each MiB of
 * addresses has its own hash table, so that neighbours share cache lines and growing copies little.
 */
#pragma once

#include "base/map.h"

enum {
    BLOCK_REGION_BITS = 20
};

struct __attribute__((packed, aligned(4))) block {
    uint64_t offset : BLOCK_REGION_BITS; /* the low bits of its address */
    uint64_t mark : 2;                   /* for the leak scan */
    uint64_t size : 42;
    uint32_t site; /* 0 in a free slot */
};

struct live_blocks {
    struct map regions; /* by address >> BLOCK_REGION_BITS */
    struct block_region *recent;
    size_t count, capacity;
};

/* `site` must not be 0. Returns the block that this one replaces, or one whose `site` is 0. */
struct block live_blocks_add(struct live_blocks *blocks, uint64_t address, uint64_t size,
                             uint32_t site);

/* NULL if no block starts there. Valid until the next change. */
struct block *live_blocks_find(struct live_blocks *blocks, uint64_t address);

/* Prefetches the slot that a later call for this address will need. */
void live_blocks_prefetch(const struct live_blocks *blocks, uint64_t address);

/* Takes out a block. The last call on `blocks` must be the live_blocks_find that returned it. */
void live_blocks_remove(struct live_blocks *blocks, struct block *block);

/* All `count` addresses, in rising order. The caller frees them. */
uint64_t *live_blocks_sorted(const struct live_blocks *blocks);

void live_blocks_free(struct live_blocks *blocks);
