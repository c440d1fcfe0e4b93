#include "symbols/symbol_table.h"

enum {
    RADIX_BITS = 8,
    RADIX = 1 << RADIX_BITS,
    NESTED_ENTRIES_LIMIT = 16 /* how many entry points one assembly function may hold */
};

void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, const char *name)
{
    vec_push(&table->entries,
             (struct symbol_entry){start, symbol_size_cut(size), (uint32_t)table->strings.size});
    buffer_put_string(&table->strings, name);
}

static void sort_by_digit(const struct symbol_entry *from, struct symbol_entry *to, size_t count,
                          unsigned shift)
{
    size_t places[RADIX + 1] = {0};

    for (size_t i = 0; i < count; i++)
        places[(from[i].start >> shift) % RADIX + 1]++;
    for (size_t digit = 1; digit < RADIX; digit++)
        places[digit] += places[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].start >> shift) % RADIX]++] = from[i];
}

/* A radix sort, since qsort is not stable. The result is in `spare`, and `entries` is spoilt. */
static void sort_into(struct symbol_entry *entries, struct symbol_entry *spare, size_t count)
{
    struct symbol_entry *from = entries, *to = spare;
    uint64_t varying_bits = 0;

    for (size_t i = 1; i < count; i++)
        varying_bits |= entries[i].start ^ entries[0].start;
    for (unsigned shift = 0; shift < 64; shift += RADIX_BITS) {
        if ((varying_bits >> shift) % RADIX == 0)
            continue;
        sort_by_digit(from, to, count, shift);
        from = to;
        to = from == entries ? spare : entries;
    }
    if (from == entries)
        memcpy(spare, entries, count * sizeof(*entries));
}

/* Sorts only what follows the sorted prefix, and merges it in. In kallsyms that is the modules. */
void symbol_table_sort(struct symbol_table *table)
{
    struct symbol_entry *entries = table->entries.items;
    size_t sorted = 1;

    while (sorted < table->entries.count && entries[sorted - 1].start <= entries[sorted].start)
        sorted++;
    if (sorted >= table->entries.count)
        return;

    size_t rest = table->entries.count - sorted;
    AUTO_FREE struct symbol_entry *tail = memory_resize(NULL, rest, sizeof(*tail));

    sort_into(entries + sorted, tail, rest);
    for (size_t place = table->entries.count; rest;)
        entries[--place] = sorted && entries[sorted - 1].start > tail[rest - 1].start
                               ? entries[--sorted]
                               : tail[--rest];
}

const struct symbol_entry *symbol_table_floor(const struct symbol_table *table, uint64_t address)
{
    size_t count = lower_bound(i, table->entries.count, table->entries.items[i].start <= address);

    return count ? &table->entries.items[count - 1] : NULL;
}

uint64_t symbol_table_next_start(const struct symbol_table *table, uint64_t address)
{
    const struct symbol_entry *before = symbol_table_floor(table, address);
    size_t next = before ? (size_t)(before - table->entries.items) + 1 : 0;

    return next < table->entries.count ? table->entries.items[next].start : UINT64_MAX;
}

const struct symbol_entry *symbol_table_cover(const struct symbol_table *table, uint64_t address)
{
    const struct symbol_entry *entry = symbol_table_floor(table, address);

    for (int i = 0; entry && i < NESTED_ENTRIES_LIMIT; i++) {
        if (address - entry->start < entry->size)
            return entry;
        entry = entry == table->entries.items ? NULL : entry - 1;
    }
    return NULL;
}

bool symbol_table_find(const struct symbol_table *table, uint64_t address,
                       struct carried_symbol *symbol)
{
    const struct symbol_entry *entry = symbol_table_cover(table, address);

    if (entry)
        *symbol =
            (struct carried_symbol){entry->start, entry->size, symbol_table_name(table, entry)};
    return entry != NULL;
}

const char *symbol_table_name(const struct symbol_table *table, const struct symbol_entry *entry)
{
    return (table->mapped_strings ?: (const char *)table->strings.bytes) + entry->name;
}

void symbol_table_free(struct symbol_table *table)
{
    vec_free(&table->entries);
    buffer_free(&table->strings);
    table->mapped_strings = NULL;
}
