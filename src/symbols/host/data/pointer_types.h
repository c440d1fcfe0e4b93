/*
 * Carries the types of pointer_facts.h through loads, sums and merges to each access. Where the
 * paths to an access disagree, or its offset does not fit the type, it stays unknown.
 */
#pragma once

#include "symbols/host/data/accesses.h"
#include "symbols/host/data/pointer_facts.h"

/* Sets the `place` of each of `function->accesses`. `die` is the function's. */
void pointer_types_place(struct function_data *function, const struct value_flow *values,
                         const struct pointer_facts *facts, Dwarf_Die *die);
