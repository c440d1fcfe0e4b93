/*
 * Carries the types of pointer_facts.h through loads, sums and merges to each access. Where the
 * paths to an access disagree, or its offset does not fit the type, it stays unknown.
 */
#pragma once

#include "symbols/host/data/data_place.h"
#include "symbols/host/data/pointer_facts.h"

struct pointer_types;

/* `lines` is required, and has a flag for each line: whether to solve it. */
struct pointer_types *pointer_types_solve(const struct value_flow *values,
                                          const struct pointer_facts *facts,
                                          struct module_data *module, Dwarf_Die *function,
                                          const bool *lines);

/* What the load or store at one of those lines hits. */
struct data_place pointer_types_place(struct pointer_types *solver, uint32_t line);

void pointer_types_free(struct pointer_types *solver);
