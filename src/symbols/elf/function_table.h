/* The functions of an ELF symbol table: one name for each address, and a size for each name. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/symbol_table.h"

/*
 * Fills an empty table, sorted by ELF address. Its names point into `image`. `type` is SHT_SYMTAB
 * or SHT_DYNSYM. The unwind tables of `binary`, which may be NULL, help to size functions that have
 * no size. A function whose end stays unknown is left out.
 */
void function_table_read(struct symbol_table *table, const struct elf_image *image, unsigned type,
                         const struct elf_image *binary);
