/*
 * Names for the implementations of IFUNCs in a stripped library. glibc exports only the resolver of
 * memcpy, which picks one of several hidden functions for the CPU.
 */
#pragma once

#include "symbols/elf/unwind_ranges.h"

/*
 * Fills an empty table with the functions whose addresses a resolver computes. Each gets the name
 * that the resolver has in `exported`. Thumb variants are left out: nothing shows where they end.
 */
void variants_read(struct symbol_table *table, struct unwind_ranges *ranges,
                   const struct symbol_table *exported);
