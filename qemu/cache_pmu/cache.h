/* A model of a set-associative, write-back, write-allocate cache with LRU eviction. */
#ifndef PERCH_QEMU_CACHE_H
#define PERCH_QEMU_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LINE_BYTES = 64
};

/* A line is known by its virtual address, which makes counts repeat from run to run. */
struct line {
    uint64_t number;        /* its address / LINE_BYTES */
    uint64_t address_space; /* 0 in an empty way */
    bool dirty;
};

struct cache {
    struct line *lines; /* set by set, the most recently used first */
    size_t sets;
    size_t ways;
};

/* `bytes` and `ways` are powers of two. False if out of memory. A cache is never freed. */
bool cache_init(struct cache *cache, size_t bytes, size_t ways);

/* True on a hit. Only a miss sets `*evicted`, to the line replaced, which may be an empty way. */
bool cache_access(struct cache *cache, struct line line, struct line *evicted);

#endif
