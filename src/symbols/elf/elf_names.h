/* Finds the function at an address, from all the tables in a module's ELF files. */
#pragma once

#include "symbols/debug_reader.h"
#include "symbols/elf/go_table.h"
#include "symbols/elf/unwind_ranges.h"

/* Set `files` and `debug_reader`, and zero the rest. Each table is read when first needed. */
struct elf_names {
    struct module_files *files;
    const struct debug_reader *debug_reader; /* may be NULL */

    struct symbol_table full;     /* .symtab, or that in .gnu_debugdata */
    struct symbol_table exported; /* .dynsym */
    struct symbol_table stubs;    /* the PLT */
    struct symbol_table variants; /* see variants.h */
    struct go_table go;
    struct unwind_ranges ranges;
    struct elf_image *embedded; /* .gnu_debugdata */
    bool has_read_full, has_read_exported, has_read_stubs, has_read_variants, has_read_go;
};

/*
 * Sets *symbol, or returns false. `address` and the symbol's start are ELF addresses. The name is
 * mangled, or "" if only a range is known. Problems go into `files->remarks`.
 */
bool elf_names_find(struct elf_names *names, uint64_t address, struct carried_symbol *symbol);

void elf_names_free(struct elf_names *names);
