#include "symbols/elf/function_table.h"

#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/unwind_ranges.h"

/* While the table is built, an entry's `name` is the index of its symbol. */
struct builder {
    struct symbol_table *table;
    struct elf_symbols symbols;
    struct unwind_ranges ranges;
    uint32_t *names;  /* by index: st_name, which spares reading the symbols out of order */
    bool is_complete; /* no function hides between those of the table */
};

static bool is_function(const struct elf_symbols *symbols, const struct elf_symbol *symbol)
{
    unsigned type = GELF_ST_TYPE(symbol->entry.st_info);
    GElf_Shdr section;

    if (symbol->entry.st_shndx == SHN_UNDEF || !symbol->entry.st_name)
        return false;
    if (type == STT_FUNC || type == STT_GNU_IFUNC)
        return true;
    /* Assembly often leaves its functions without a type. */
    return type == STT_NOTYPE &&
           gelf_getshdr(elf_getscn(symbols->image->elf, symbol->entry.st_shndx), &section) &&
           (section.sh_flags & SHF_EXECINSTR) && symbol->name[0] && symbol->name[0] != '$' &&
           symbol->name[0] != '.';
}

/* Ranks the aliases of an address. The best-known name gets the highest rank. */
static uint64_t rank_name(const struct elf_symbols *symbols, size_t index)
{
    struct elf_symbol symbol;

    if (!elf_symbols_get(symbols, index, &symbol))
        return 0;
    unsigned binding = GELF_ST_BIND(symbol.entry.st_info);
    const char *version = strchrnul(symbol.name, '@');
    bool is_obsolete = elf_symbols_is_obsolete(symbols, index) || (version[0] && version[1] != '@');
    uint64_t rank = symbol.entry.st_size != 0;

    rank = rank << 1 | (GELF_ST_TYPE(symbol.entry.st_info) != STT_NOTYPE);
    rank = rank << 1 | !is_obsolete;
    rank = rank << 1 | (binding != STB_WEAK);
    rank = rank << 1 | (binding == STB_GLOBAL);
    rank = rank << 8 | (uint8_t)~strspn(symbol.name, "_");
    return rank << 32 | (uint32_t)(version - symbol.name);
}

static void drop_aliases(struct builder *builder)
{
    struct symbol_table *table = builder->table;
    size_t kept = 0;

    vec_each (entry, &table->entries) {
        struct symbol_entry *last = kept ? &table->entries.items[kept - 1] : NULL;

        if (!last || last->start != entry->start)
            table->entries.items[kept++] = *entry;
        else if (rank_name(&builder->symbols, entry->name) >
                 rank_name(&builder->symbols, last->name))
            *last = *entry;
    }
    table->entries.count = kept;
}

/* The size of a symbol whose st_size is 0. Returns 0 if nothing shows it. */
static uint64_t infer_size(struct builder *builder, const struct symbol_entry *entry,
                           const struct elf_symbol *symbol)
{
    struct carried_symbol range;
    struct elf_section section;
    uint64_t size = 0;

    if (unwind_ranges_find(&builder->ranges, entry->start, &range) && range.start == entry->start) {
        size = range.size;
    } else if (builder->is_complete) {
        elf_image_section_at(builder->symbols.image, symbol->entry.st_shndx, &section);
        uint64_t position = symbol->entry.st_value - section.header.sh_addr;
        size = position < section.header.sh_size ? section.header.sh_size - position : 0;
    }
    if (entry != vec_last(&builder->table->entries) && size > entry[1].start - entry->start)
        size = entry[1].start - entry->start;
    return size;
}

static void settle_entries(struct builder *builder)
{
    struct symbol_table *table = builder->table;
    uint64_t covered_end = 0;
    size_t kept = 0;

    vec_each (entry, &table->entries) {
        struct elf_symbol symbol;

        /* A label inside a function is part of that function. */
        if (!entry->size && entry->start >= covered_end &&
            elf_symbols_get(&builder->symbols, entry->name, &symbol))
            entry->size = symbol_size_cut(infer_size(builder, entry, &symbol));
        if (!entry->size)
            continue;
        if (entry->start + entry->size > covered_end)
            covered_end = entry->start + entry->size;
        entry->name = builder->names[entry->name];
        table->entries.items[kept++] = *entry;
    }
    table->entries.count = kept;
}

void function_table_read(struct symbol_table *table, const struct elf_image *image, unsigned type,
                         const struct elf_image *binary)
{
    struct builder builder = {
        .table = table, .ranges.image = binary, .is_complete = type == SHT_SYMTAB};
    struct elf_symbol symbol;

    if (!elf_symbols_open(image, type, &builder.symbols))
        return;
    table->mapped_strings = builder.symbols.strings;
    vec_reserve(&table->entries, builder.symbols.count);
    builder.names = memory_resize(NULL, builder.symbols.count, sizeof(*builder.names));
    for (size_t i = 0; i < builder.symbols.count; i++) {
        if (!elf_symbols_get(&builder.symbols, i, &symbol) ||
            !is_function(&builder.symbols, &symbol))
            continue;
        builder.names[i] = symbol.entry.st_name;
        vec_push(&table->entries,
                 (struct symbol_entry){symbol.address & ~image->arch->mode_bits,
                                       symbol_size_cut(symbol.entry.st_size), (uint32_t)i});
    }
    symbol_table_sort(table);
    drop_aliases(&builder);
    settle_entries(&builder);
    unwind_ranges_free(&builder.ranges);
    free(builder.names);
}
