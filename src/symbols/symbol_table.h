/* Named ranges of addresses, 16 bytes each. A zeroed table is empty. */
#pragma once

#include "capture/module.h"

struct symbol_entry {
    uint64_t start;
    uint32_t size;
    uint32_t name; /* an offset in the table's strings */
};

struct symbol_table {
    VEC(struct symbol_entry) entries;
    const char *mapped_strings; /* such as an ELF string table; NULL to use `strings` */
    struct buffer strings;
};

/* Copies the name, which may move the earlier names. `mapped_strings` must be NULL. */
void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, const char *name);

/* Sorts by start. The sort is stable. */
void symbol_table_sort(struct symbol_table *table);

/* In a sorted table: the last entry that starts at or before `address`, or NULL. */
const struct symbol_entry *symbol_table_floor(const struct symbol_table *table, uint64_t address);

/* In a sorted table: the first start after `address`, or UINT64_MAX. */
uint64_t symbol_table_next_start(const struct symbol_table *table, uint64_t address);

/*
 * In a sorted table: the innermost entry that covers `address`, or NULL. Only the last 16 entries
 * that start at or before `address` are considered.
 */
const struct symbol_entry *symbol_table_cover(const struct symbol_table *table, uint64_t address);

/* As symbol_table_cover, but sets *symbol if true. Its name points into the table. */
bool symbol_table_find(const struct symbol_table *table, uint64_t address,
                       struct carried_symbol *symbol);

const char *symbol_table_name(const struct symbol_table *table, const struct symbol_entry *entry);

void symbol_table_free(struct symbol_table *table);

static inline uint32_t symbol_size_cut(uint64_t size)
{
    return size > UINT32_MAX ? UINT32_MAX : (uint32_t)size;
}
