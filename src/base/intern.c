#include "base/intern.h"

static uint64_t hash_bytes(const uint8_t *bytes, size_t size)
{
    uint64_t hash = size;
    uint64_t word;

    for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
        memcpy(&word, bytes, sizeof(word));
        hash = hash_mix(hash + word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *bytes++;
    return hash_mix(hash + word);
}

uint32_t intern_bytes(struct intern *table, const void *bytes, size_t size)
{
    /* Two values with one hash take consecutive keys. An entry holds its id plus one. */
    for (uint64_t key = hash_bytes(bytes, size);; key++) {
        struct map_entry *entry = map_put(&table->ids, key);

        if (!entry->number) {
            vec_push(&table->values,
                     (struct interned){arena_copy(&table->arena, bytes, size), size});
            entry->number = table->values.count;
            return (uint32_t)entry->number - 1;
        }

        const struct interned *known = &table->values.items[entry->number - 1];

        if (known->size == size && (!size || memcmp(known->bytes, bytes, size) == 0))
            return (uint32_t)entry->number - 1;
    }
}

uint32_t intern_string(struct intern *table, const char *text)
{
    return intern_bytes(table, text, strlen(text));
}

void intern_free(struct intern *table)
{
    vec_free(&table->values);
    map_free(&table->ids);
    arena_free(&table->arena);
}
