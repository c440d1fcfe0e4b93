/* A module's DWARF with the locations of its variables, which lines and names do not need. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/debug_reader.h"

/* NULL without usable DWARF. Close it with host_debug_reader.close; `find` works on it too. */
struct debug_info *debug_info_open_whole(struct module_files *files, struct file_search *search);

/* Sets *function to the DIE of the function that holds an ELF address. False if there is none. */
bool debug_info_function(struct debug_info *info, uint64_t address, Dwarf_Die *function);

/* Sets *root to the DIE of a compilation unit, counted from 0. False after the last. */
bool debug_info_unit(struct debug_info *info, size_t number, Dwarf_Die *root);

/*
 * The number of the first unit whose part of .debug_info contains these bytes, or SIZE_MAX. They
 * are DW_OP_addr and an address.
 */
size_t debug_info_unit_with(struct debug_info *info, const void *location, size_t size);
