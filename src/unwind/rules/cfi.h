/* DWARF call-frame information, turned into rules. */
#pragma once

#include "symbols/elf/cfi_table.h"
#include "unwind/rules/rule.h"

/* Fills *rule for an ELF address. False if the table does not cover it, or is too complex. */
bool cfi_find_rule(struct cfi_table *table, const struct arch_ops *arch, uint64_t address,
                   struct frame_rule *rule);
