/* Unwind rules for JIT code, from the instructions in a live process's memory. */
#pragma once

#include "capture/machine.h"
#include "unwind/rules/tables.h"

/* False if the memory cannot be read. The rule has ORIGIN_NO_FILE, and may be a RULE_NONE. */
bool generated_code_find_rule(int tid, const struct mapping *mapping, const struct frame_site *site,
                              struct frame_rule *rule);
