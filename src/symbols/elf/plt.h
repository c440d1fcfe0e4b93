/* Names for the stubs through which code calls other libraries: memcpy@plt. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/symbol_table.h"

/*
 * Fills an empty table, sorted by ELF address. Each stub is decoded to find the GOT slot that it
 * jumps through; its name is "" if that slot has no symbol. `functions` is required: a sorted table
 * that names the resolvers of the file's own IFUNCs.
 */
void plt_read(struct symbol_table *table, const struct elf_image *binary,
              const struct symbol_table *functions);
