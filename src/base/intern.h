/* Interning: one copy of each distinct byte string, with ids from 0. A zeroed table is empty. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

struct interned {
    const void *bytes; /* never moves; aligned to 8, and followed by a NUL byte */
    size_t size;
};

struct intern {
    VEC(struct interned) values; /* by id */
    struct map ids;
    struct arena arena;
};

/*
 * Returns the value's id. A new value gets the next id, which is `values.count` before the call. To
 * intern a struct, zero its padding first.
 */
uint32_t intern_bytes(struct intern *table, const void *bytes, size_t size);
uint32_t intern_string(struct intern *table, const char *text);

static inline const void *intern_get(const struct intern *table, uint32_t id)
{
    return table->values.items[id].bytes;
}

uint64_t hash_bytes(const void *data, size_t size);

void intern_free(struct intern *table);
