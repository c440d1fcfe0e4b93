/* The names of global variables, such as locks. */
#pragma once

#include "capture/machine.h"
#include "symbols/symbol_table.h"
#include "symbols/symbolizer.h"

/* Set `symbolizer` and zero the rest. */
struct variables {
    struct symbolizer *symbolizer;
    VEC(struct variable_table) by_module;
    struct symbol_table running_kernel;
    struct buffer text;
};

/* For the recorder: reads the kernel's variables, if /proc/kallsyms lists them (KALLSYMS_ALL). */
void variables_add_running_kernel(struct variables *variables);

/*
 * NAME or NAME+0xOFFSET for a runtime address, demangled but not clean, and good until the next
 * call. NULL if no variable is known there. `space` is a process's or the kernel's.
 */
const char *variables_find(struct variables *variables, const struct address_space *space,
                           uint64_t address);

/*
 * Returns the module whose segments or .bss hold a runtime address, and sets *elf_address. Returns
 * NULL if there is none, or if its ELF file was not found. Kernel modules are not searched.
 */
struct module *variables_locate(struct variables *variables, const struct address_space *space,
                                uint64_t address, uint64_t *elf_address);

/* As variables_find, for a module and an ELF address such as variables_locate gives. */
const char *variables_find_in(struct variables *variables, struct module *module,
                              uint64_t elf_address);
void variables_free(struct variables *variables);

/* Fills an empty table with the symbols of a module's variables, by ELF address. */
void variables_read_symbols(struct symbol_table *table, const struct module_files *files);

/* Appends "PID ADDRESS PROGRAM/", the start of a FACT_VARIABLE. `thread` is NULL for the kernel. */
void variable_key_append(const struct thread *thread, uint64_t address, struct buffer *text);
