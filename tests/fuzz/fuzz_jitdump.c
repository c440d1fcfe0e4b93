/* A jit-PID.dump: half of it, as while it grows, and then all. That must add up to one reading. */
#include <stdio.h>

#include "symbols/jit_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t read_dump(struct jit_map *map, const uint8_t *data, size_t size)
{
    FILE *in = size ? fmemopen((void *)data, size, "r") : NULL;
    struct carried_symbol symbol;
    size_t name_bytes = 0;

    if (!in)
        return 0;
    jit_map_read_dump(map, in);
    fclose(in);
    vec_each (part, &map->parts) {
        vec_each (entry, &part->entries) {
            if (!jit_map_find(map, entry->start, &symbol))
                abort();
        }
        name_bytes += part->strings.size;
    }
    return name_bytes;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jit_map grown = {0}, whole = {0};

    read_dump(&grown, data, size / 2);
    if (read_dump(&grown, data, size) != read_dump(&whole, data, size))
        abort();
    jit_map_free(&grown);
    jit_map_free(&whole);
    return 0;
}
