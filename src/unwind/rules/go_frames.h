/* Unwind rules from the frame sizes in Go's pclntab. */
#pragma once

#include "symbols/elf/go_table.h"
#include "unwind/rules/rule.h"

/* False if the table has no function, or no frame size, at the ELF address. */
bool go_find_rule(const struct go_table *table, uint64_t address, struct frame_rule *rule);
