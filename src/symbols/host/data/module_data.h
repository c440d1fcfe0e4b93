/* What a module's DWARF and ELF files say about its data: globals, constants and definitions. */
#pragma once

#include "symbols/host/data/data_type.h"
#include "symbols/host/debug_info.h"
#include "symbols/symbol_table.h"

struct global {
    Dwarf_Die die;
    uint64_t address;
};

/* Set `files`, `info` and `types`, and zero the rest. Units are searched only as needed. */
struct module_data {
    const struct module_files *files;
    struct debug_info *info;
    bool owns_info; /* or else the symbolizer does */
    struct type_table *types;

    struct symbol_table objects; /* the ELF symbols of variables */
    struct map got;              /* by a slot's ELF address: the ELF address that it holds, or 0 */
    GElf_Shdr read_only;         /* .rodata; it is read with the GOT */
    bool has_objects, has_got;

    VEC(struct global) globals;
    struct map global_at;   /* by ELF address: the index in `globals`, plus one */
    struct map searched;    /* by a unit's DIE: how thoroughly */
    struct map aliased;     /* the addresses whose other names were tried */
    size_t units_searched;  /* in order, from the first */
    struct intern names;    /* of structures */
    VEC(Dwarf_Die) records; /* by id in `names`: a definition, or zeros if they are ambiguous */
    struct intern declared_names; /* of variables that a unit only declares */
    VEC(Dwarf_Die) declarations;  /* by id in `declared_names`; zeros if none was seen */
};

/*
 * The variable that holds an ELF address, or NULL; good until the next call. It must have an ELF
 * symbol. The search starts from `function`.
 */
const struct global *module_data_global(struct module_data *module, Dwarf_Die *function,
                                        uint64_t address);

/* The definition of a structure that a unit only declares, or NULL. It searches every unit. */
struct data_type *module_data_definition(struct module_data *module, struct data_type *declared);

/* Reads a whole word from the code, .rodata or, with `is_address`, the GOT. False elsewhere. */
bool module_data_constant(struct module_data *module, uint64_t address, unsigned size,
                          int64_t *number, bool *is_address);

/* Whether an ELF address is in a segment of code, in .rodata or in the GOT. */
bool module_data_is_constant(struct module_data *module, uint64_t address);

void module_data_free(struct module_data *module);
