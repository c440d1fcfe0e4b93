/* Which bytes of a function are code, and of which instruction set. */
#pragma once

#include "symbols/files/module_files.h"

/* A region starts at an ELF address and ends where the next starts. ISA_NONE marks data. */
struct code_region {
    uint64_t address;
    enum instruction_set isa;
};

typedef VEC(struct code_region) code_region_vec;

/* A module's mapping symbols and relocations, shared by all its functions. It starts zeroed. */
struct code_marks {
    code_region_vec all; /* mapping symbols, by address */
    bool is_read;

    /* disassembly.c fills these; code_map_read does not. */
    struct map linked_names;    /* a relocation's symbol, by the ELF address that it patches */
    struct map linked_sections; /* the sections whose relocations have been read */
};

void code_marks_free(struct code_marks *marks);

struct code_map {
    code_region_vec regions; /* by address; the first is at the function's start */
    bool is_marked;          /* from mapping symbols; if not, data may pass for code */
    bool is_guess;           /* no symbol says whether it is A32 or Thumb */
};

/*
 * Sets *map; free its `regions`. `code` is the function at `address`, an ELF address without the
 * Thumb bit. `files->binary` must not be NULL.
 */
void code_map_read(struct code_map *map, const struct module_files *files, struct code_marks *marks,
                   uint64_t address, struct cursor code);
