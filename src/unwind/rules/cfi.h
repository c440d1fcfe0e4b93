/* DWARF call-frame information, as libdw reads it, turned into rules. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/rules/rule.h"

/* Fills *rule for an ELF address. False if `cfi` is NULL, does not cover it, or is too complex. */
bool cfi_find_rule(Dwarf_CFI *cfi, const struct arch_ops *arch, uint64_t address,
                   struct frame_rule *rule);
