#include "symbols/elf/elf_names.h"

#include "symbols/elf/function_table.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/variants.h"

static void read_embedded_table(struct elf_names *names, const struct elf_image *binary)
{
    struct elf_section section;
    struct error err;

    if (!elf_image_section(binary, ".gnu_debugdata", &section))
        return;
    if (!names->debug_reader)
        module_files_remark(names->files,
                            "its .gnu_debugdata has more names, which perch-host reads");
    else if (names->debug_reader->inflate_elf(section.bytes, section.size, binary->path,
                                              &names->embedded, &err) < 0)
        module_files_remark(names->files, "its .gnu_debugdata is %s", err.cause);
    else
        function_table_read(&names->full, names->embedded, SHT_SYMTAB, binary);
}

static const struct symbol_table *full_table(struct elf_names *names)
{
    const struct elf_image *binary = names->files->binary, *debug = names->files->debug;

    if (names->has_read_full)
        return &names->full;
    names->has_read_full = true;
    if (debug)
        function_table_read(&names->full, debug, SHT_SYMTAB, binary);
    if (binary && binary != debug && !names->full.entries.count)
        function_table_read(&names->full, binary, SHT_SYMTAB, binary);
    if (binary && !names->full.entries.count)
        read_embedded_table(names, binary);
    return &names->full;
}

static const struct symbol_table *exported_table(struct elf_names *names)
{
    const struct elf_image *binary = names->files->binary;

    if (!names->has_read_exported && binary)
        function_table_read(&names->exported, binary, SHT_DYNSYM, binary);
    names->has_read_exported = true;
    return &names->exported;
}

static const struct symbol_table *stub_table(struct elf_names *names)
{
    bool is_full = full_table(names)->entries.count && !names->embedded;

    if (!names->has_read_stubs && names->files->binary)
        plt_read(&names->stubs, names->files->binary,
                 is_full ? &names->full : exported_table(names));
    names->has_read_stubs = true;
    return &names->stubs;
}

static const struct symbol_table *variant_table(struct elf_names *names)
{
    if (!names->has_read_variants)
        variants_read(&names->variants, &names->ranges, exported_table(names));
    names->has_read_variants = true;
    return &names->variants;
}

static bool find_go_function(struct elf_names *names, uint64_t address,
                             struct carried_symbol *symbol)
{
    struct go_function function;

    if (!names->has_read_go)
        go_table_open(names->files->binary, &names->go);
    names->has_read_go = true;
    if (!go_table_find(&names->go, address, &function))
        return false;
    *symbol = (struct carried_symbol){function.start, function.end - function.start, function.name};
    return true;
}

/* One row of .ARM.exidx may span several functions. This cuts off those that `table` names. */
static void trim_range(struct carried_symbol *range, const struct symbol_table *table,
                       uint64_t address)
{
    const struct symbol_entry *before = symbol_table_floor(table, address);
    uint64_t end = MIN(range->start + range->size, symbol_table_next_start(table, address));

    if (before && before->start + before->size > range->start)
        range->start = before->start + before->size;
    range->size = end - range->start;
}

bool elf_names_find(struct elf_names *names, uint64_t address, struct carried_symbol *symbol)
{
    struct carried_symbol exported;

    if (symbol_table_find(full_table(names), address, symbol)) {
        /* The embedded table leaves out exported functions, but not their internal aliases. */
        if (names->embedded && symbol_table_find(exported_table(names), address, &exported) &&
            exported.start >= symbol->start)
            *symbol = exported;
        return true;
    }
    if (symbol_table_find(exported_table(names), address, symbol) ||
        symbol_table_find(stub_table(names), address, symbol) ||
        find_go_function(names, address, symbol))
        return true;

    names->ranges.image = names->files->binary;
    if (symbol_table_find(variant_table(names), address, symbol))
        return true;
    if (!unwind_ranges_find(&names->ranges, address, symbol))
        return false;
    trim_range(symbol, &names->full, address);
    trim_range(symbol, &names->exported, address);
    trim_range(symbol, &names->stubs, address);
    return true;
}

void elf_names_free(struct elf_names *names)
{
    symbol_table_free(&names->full);
    symbol_table_free(&names->exported);
    symbol_table_free(&names->stubs);
    symbol_table_free(&names->variants);
    unwind_ranges_free(&names->ranges);
    elf_image_close(names->embedded);
}
