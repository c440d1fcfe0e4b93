/* One of an ELF file's symbol tables, read in place. */
#pragma once

#include "symbols/elf/elf_image.h"

struct elf_symbols {
    const struct elf_image *image;
    Elf_Data *data;
    size_t count;
    const char *strings;
    size_t strings_size;
    struct elf_section versions; /* of dynamic symbols; may be empty */
};

struct elf_symbol {
    GElf_Sym entry;
    const char *name;
    uint64_t address; /* an ELF address, with its mode bits (Thumb's bit 0) */
};

/*
 * `type` is SHT_SYMTAB or SHT_DYNSYM; dynamic symbols are found even without section headers.
 * False, with `count` 0, if the table is missing or damaged. There is nothing to close.
 */
bool elf_symbols_open(const struct elf_image *image, unsigned type, struct elf_symbols *symbols);

/*
 * Sets *symbol to entry `index`. Returns false if there is no such entry or it is damaged. In a
 * kernel module, it is also false for a symbol whose section is not in `image->segments`.
 */
bool elf_symbols_get(const struct elf_symbols *symbols, size_t index, struct elf_symbol *symbol);

/* Whether the symbol has a hidden version, kept for programs linked against an older library. */
bool elf_symbols_is_obsolete(const struct elf_symbols *symbols, size_t index);

/*
 * Sets *address to the ELF address of the symbol `name`, without mode bits. Returns false if
 * .symtab lacks it. The search is linear, and does not look in .dynsym.
 */
bool elf_symbols_address_of(const struct elf_image *image, const char *name, uint64_t *address);

/* The letter of a mapping symbol such as $t or $d.1, or 0 for any other symbol. */
char elf_symbol_mapping_letter(const struct elf_symbol *symbol);

/* Reads an entry of an SHT_REL (addend 0) or SHT_RELA section. False after the last. */
bool elf_relocation_get(Elf_Data *data, int index, GElf_Rela *relocation);
