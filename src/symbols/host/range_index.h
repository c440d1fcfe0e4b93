/* Maps DWARF address ranges to numbers that the caller chooses. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/symbol_table.h"

/* Set `code_start` and zero the rest. */
struct range_index {
    /* Ranges below this are ignored: the linker leaves the DWARF of discarded code there. */
    uint64_t code_start;
    struct symbol_table table;
};

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, size_t number);

/* Adds all the ranges of a unit or a function. False if none was added. */
bool range_index_add_die(struct range_index *index, Dwarf_Die *die, size_t number);

/* Call it after adding and before finding. */
void range_index_sort(struct range_index *index);

/*
 * Sets *number to that of the range that holds `address`, or returns false. Where several ranges
 * have the same start, only the one that was added first is found.
 */
bool range_index_find(const struct range_index *index, uint64_t address, size_t *number);

void range_index_free(struct range_index *index);
