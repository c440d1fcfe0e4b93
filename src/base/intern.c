#include "base/intern.h"

uint64_t hash_bytes(const void *data, size_t size)
{
    const uint8_t *bytes = data;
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

/* musl's memcmp goes byte by byte. */
static bool are_equal(const uint8_t *left, const uint8_t *right, size_t size)
{
    uint64_t left_word, right_word;

    for (; size >= sizeof(left_word); size -= sizeof(left_word)) {
        __builtin_memcpy(&left_word, left + size - sizeof(left_word), sizeof(left_word));
        __builtin_memcpy(&right_word, right + size - sizeof(right_word), sizeof(right_word));
        if (left_word != right_word)
            return false;
    }
    return !size || memcmp(left, right, size) == 0;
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

        if (known->size == size && are_equal(known->bytes, bytes, size))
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
