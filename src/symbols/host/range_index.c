#include "symbols/host/range_index.h"

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, size_t number)
{
    if (start >= index->code_start && end > start)
        vec_push(&index->table.entries,
                 (struct symbol_entry){start, symbol_size_cut(end - start), (uint32_t)number});
}

bool range_index_add_die(struct range_index *index, Dwarf_Die *die, size_t number)
{
    size_t count = index->table.entries.count;
    Dwarf_Addr base, start, end;

    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        range_index_add(index, start, end, number);
    return index->table.entries.count > count;
}

void range_index_sort(struct range_index *index)
{
    struct symbol_table *table = &index->table;
    size_t kept = 0;

    symbol_table_sort(table);
    vec_each (entry, &table->entries) {
        if (!kept || table->entries.items[kept - 1].start != entry->start)
            table->entries.items[kept++] = *entry;
    }
    table->entries.count = kept;
}

bool range_index_find(const struct range_index *index, uint64_t address, size_t *number)
{
    const struct symbol_entry *entry = symbol_table_cover(&index->table, address);

    if (entry)
        *number = entry->name;
    return entry != NULL;
}

void range_index_free(struct range_index *index)
{
    symbol_table_free(&index->table);
}
