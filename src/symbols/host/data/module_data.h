/* What a module's DWARF and ELF files say about its data: globals, constants and definitions. */
#pragma once

#include "symbols/host/data/data_type.h"
#include "symbols/host/debug_info.h"
#include "symbols/symbol_table.h"

struct global {
    Dwarf_Die die;
    uint64_t address;
};

struct named_dies {
    struct intern names;
    VEC(Dwarf_Die) dies; /* by id in `names`; zeros where there is none */
};

/* Set `files`, which needs a binary, `info` and `types`, and zero the rest. */
struct module_data {
    const struct module_files *files;
    struct debug_info *info;
    struct type_table *types;

    struct symbol_table objects; /* the ELF symbols of variables */
    struct map got;              /* by a slot's ELF address: the ELF address that it holds, or 0 */
    GElf_Shdr read_only;         /* the header of .rodata; valid once `has_got` is set */
    bool has_objects, has_got;

    struct map globals;        /* by ELF address; each lives in the arena of `types` */
    struct map searched;       /* by a DIE's address: how deeply it was searched */
    struct map aliased;        /* the addresses whose ELF symbol aliases were tried */
    size_t units_searched;     /* in order, from the first */
    struct named_dies records; /* definitions of structures; none for a name with several sizes */
    struct named_dies declarations; /* variables that a unit only declares */
};

/*
 * The variable that holds an ELF address. NULL unless it has both an ELF symbol and a DIE.
 * `function` is required: its unit is searched first.
 */
struct global *module_data_global(struct module_data *module, Dwarf_Die *function,
                                  uint64_t address);

/* The definition of a structure that a unit only declares, or NULL. It searches every unit. */
struct data_type *module_data_definition(struct module_data *module, struct data_type *declared);

/*
 * Sets *number to the word at an ELF address, and *is_address to whether it is a GOT slot. False if
 * `size` is not the word size, or if module_data_is_constant is false. Also false in a kernel
 * module, and for a GOT slot whose value is unknown until run time, such as an import's.
 */
bool module_data_constant(struct module_data *module, uint64_t address, unsigned size,
                          int64_t *number, bool *is_address);

/* Whether an ELF address is in a segment of code, in .rodata or in the GOT. */
bool module_data_is_constant(struct module_data *module, uint64_t address);

void module_data_free(struct module_data *module);
