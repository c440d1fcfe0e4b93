/* Lists a module's functions from its symbols and unwind tables, and chooses among them. */
#include <fnmatch.h>

#include "base/text.h"
#include "feature/calls/board/code_map.h"
#include "symbols/demangler.h"
#include "symbols/elf/cfi_row.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/plt.h"
#include "symbols/short_name.h"

bool function_is_chosen(const string_vec *globs, const char *raw_name, bool *matched)
{
    AUTO_FREE struct buffer name = {0};
    bool is_chosen = false;

    if (globs->count)
        demangle_append(&name, raw_name);
    for (size_t i = 0; i < globs->count; i++) {
        if (fnmatch(globs->items[i], raw_name, 0) &&
            fnmatch(globs->items[i], buffer_text(&name), 0) &&
            !(strpbrk(globs->items[i], "<([") &&
              short_name_matches_symbol(globs->items[i], raw_name)))
            continue;
        is_chosen = true;
        if (matched)
            matched[i] = true;
    }
    return is_chosen;
}

struct code_range *code_map_range_at(const struct code_map *map, uint64_t offset)
{
    size_t after = lower_bound(i, map->ranges.count, map->ranges.items[i].start <= offset);
    struct code_range *range = after ? &map->ranges.items[after - 1] : NULL;

    return range && offset - range->start < MAX(range->size, 1) ? range : NULL;
}

void code_map_mark(const struct code_map *map, uint64_t offset, uint64_t size, unsigned mark)
{
    for (; size && offset < map->code.size; size--)
        map->marks[offset++] |= (uint8_t)mark;
}

DEFINE_ORDER(by_start, struct code_range, start, SMALLEST_FIRST)

void code_map_sort(struct code_map *map)
{
    struct code_range *last = NULL;
    size_t kept = 0;

    vec_sort(&map->ranges, by_start);
    vec_each (range, &map->ranges) {
        if (!last || last->start != range->start) {
            if (last)
                last->size = MIN(last->size, range->start - last->start);
            *(last = &map->ranges.items[kept++]) = *range;
            continue;
        }
        last->size = MAX(last->size, range->size);
        last->is_chosen |= range->is_chosen;
        last->is_landing |= range->is_landing;
        last->is_resolver |= range->is_resolver;
    }
    map->ranges.count = kept;
}

static void add_range(struct code_map *map, uint64_t address, uint64_t size,
                      struct code_range range)
{
    uint64_t offset = (address & ~map->binary->arch->mode_bits) - map->address;

    range.start = (uint32_t)offset;
    range.size = (uint32_t)MIN(size, map->code.size - offset);
    range.mode = (uint8_t)(address & map->binary->arch->mode_bits);
    if (offset < map->code.size)
        vec_push(&map->ranges, range);
}

static bool function_is_landing(const char *name)
{
    return strstr(name, "setjmp") || strcmp(name, "__cxa_begin_catch") == 0;
}

static void add_symbols(struct code_map *map, const struct elf_symbols *symbols, bool *matched)
{
    struct elf_symbol symbol;

    for (size_t i = 0; i < symbols->count; i++) {
        unsigned type =
            elf_symbols_get(symbols, i, &symbol) ? GELF_ST_TYPE(symbol.entry.st_info) : 0;

        /* A shared C library has this function whether or not it is used. */
        map->has_coroutines |= type == STT_FUNC && text_starts_with(symbol.name, "swapcontext") &&
                               (symbol.entry.st_shndx == SHN_UNDEF || map->is_program);
        if ((type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.entry.st_shndx != SHN_UNDEF)
            add_range(map, symbol.address, symbol.entry.st_size,
                      (struct code_range){
                          .is_part = strstr(symbol.name, ".cold"),
                          .is_named = true,
                          .is_landing = function_is_landing(symbol.name),
                          .is_resolver = type == STT_GNU_IFUNC,
                          .is_chosen = function_is_chosen(map->globs, symbol.name, matched) ||
                                       map->wants_all});
    }
}

/* $d starts data among the code, up to the next mapping symbol. Other labels are targets. */
static void mark_labels(struct code_map *map, const struct elf_symbols *symbols)
{
    AUTO_FREE_WITH(symbol_table_free) struct symbol_table changes = {0};
    struct elf_symbol symbol;

    for (size_t i = 0; i < symbols->count; i++) {
        if (!elf_symbols_get(symbols, i, &symbol) || symbol.entry.st_shndx == SHN_UNDEF ||
            GELF_ST_TYPE(symbol.entry.st_info) != STT_NOTYPE)
            continue;

        char letter = elf_symbol_mapping_letter(&symbol);

        if (letter)
            vec_push(&changes.entries, (struct symbol_entry){symbol.address, letter == 'd', 0});
        else if (GELF_ST_BIND(symbol.entry.st_info) != STB_LOCAL)
            code_map_mark(map, symbol.address - map->address, 1, MARK_TARGET);
    }
    symbol_table_sort(&changes);
    vec_each (change, &changes.entries) {
        const struct code_range *range = code_map_range_at(map, change->start - map->address);

        if (change->size && range && change != vec_last(&changes.entries))
            code_map_mark(map, change->start - map->address,
                          MIN(change[1].start, map->address + range->start + range->size) -
                              change->start,
                          MARK_FIXED);
    }
}

static void add_unwind_entries(struct code_map *map)
{
    struct cfi_table *table = unwind_ranges_eh_frame(&map->unwind);
    const struct symbol_table *entries = cfi_table_list(table);
    AUTO_FREE VEC(struct symbol_entry) unnamed = {0};

    /* Unwind tables do not tell ARM from Thumb. */
    if (map->binary->arch->mode_bits)
        return;
    vec_each (entry, &entries->entries) {
        struct code_range *range = code_map_range_at(map, entry->start - map->address);

        if (range)
            range->size = range->size ?: (uint32_t)MIN(entry->size, map->code.size - range->start);
        else if (entry->size && !symbol_table_cover(&map->plt, entry->start + entry->size - 1))
            vec_push(&unnamed, *entry);
    }
    vec_each (entry, &unnamed)
        add_range(map, entry->start, entry->size,
                  (struct code_range){.is_part = cfi_starts_with_frame(table, entry->name),
                                      .is_chosen = map->wants_all});
}

/* An IFUNC's symbol is that of its resolver. The calls go to one of the functions that it names. */
static void choose_variants(struct code_map *map)
{
    const struct binary_ops *ops = map->binary->arch->binaries;
    AUTO_FREE address_vec taken = {0}, variants = {0};

    vec_each (range, &map->ranges) {
        const struct code code = {map->code.bytes + range->start, map->code.size - range->start};
        size_t known = variants.count;

        if (!range->is_resolver || !range->is_chosen)
            continue;
        taken.count = 0;
        ops->find_computed_addresses(&code, range->size, map->address + range->start + range->mode,
                                     &taken);
        vec_each (address, &taken) {
            const struct code variant = elf_image_code_at(map->binary, *address);

            if (code_map_range_from(map,
                                    (*address & ~map->binary->arch->mode_bits) - map->address) ||
                (ops->measure_function && *address - map->address < map->code.size &&
                 ops->measure_function(&variant, *address)))
                vec_push(&variants, *address);
        }
        range->is_chosen = variants.count == known;
        range->refusal = "it is an IFUNC whose implementations are unknown";
    }
    vec_each (address, &variants)
        add_range(map, *address, 0, (struct code_range){.is_named = true, .is_chosen = true});
}

/* Replaces each stub's name. One without a name leads to an IFUNC of the module's own. */
static void classify_plt(struct code_map *map)
{
    vec_each (stub, &map->plt.entries) {
        const char *text = symbol_table_name(&map->plt, stub);
        AUTO_FREE char *name = memory_copy(text, strcspn(text, "@"));

        if (*name ? function_is_chosen(map->globs, name, NULL)
                  : vec_any(range, &map->ranges, range->is_chosen && range->is_resolver) ||
                        map->wants_all)
            stub->name = PLT_IS_CHOSEN;
        else
            stub->name = function_is_landing(name) ? PLT_IS_LANDING : PLT_IS_OTHER;
    }
}

bool function_list_read(struct code_map *map, const struct elf_image *symbols, bool *matched)
{
    struct elf_symbols table;

    map->unwind.image = map->binary;
    map->discovers = !elf_symbols_open(symbols ?: map->binary, SHT_SYMTAB, &table);
    if (map->discovers)
        elf_symbols_open(map->binary, SHT_DYNSYM, &table);
    map->discovers &= map->wants_all;
    plt_read(&map->plt, map->binary, &(struct symbol_table){0});
    add_symbols(map, &table, matched);
    classify_plt(map);
    if (!map->wants_all && !map->wants_returns && !vec_any(range, &map->ranges, range->is_chosen) &&
        !vec_any(stub, &map->plt.entries, stub->name == PLT_IS_CHOSEN))
        return false;
    code_map_sort(map);
    add_unwind_entries(map);
    if (map->binary->entry)
        add_range(map, map->binary->entry, 0, (struct code_range){0});
    code_map_sort(map);
    choose_variants(map);
    code_map_sort(map);
    map->marks = memory_alloc(map->code.size + 1, 1);
    mark_labels(map, &table);
    return true;
}

void code_map_free(struct code_map *map)
{
    free(map->marks);
    vec_free(&map->ranges);
    vec_free(&map->branches);
    symbol_table_free(&map->plt);
    unwind_ranges_free(&map->unwind);
}
