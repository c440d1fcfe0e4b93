/* How much of a profile fell in each module, and where that module's names came from. */
#pragma once

#include "profile/profile.h"

struct module_usage {
    const struct module *module;
    const struct module_files *files;
    uint64_t samples;       /* samples of any event whose leaf is in the module */
    uint64_t named_samples; /* the part of `samples` with a function name */
    bool is_in_stacks;
    bool lacks_names; /* at least one of its frames has no name */
};

typedef VEC(struct module_usage) module_usage_vec;

/*
 * Lists the modules that are in stacks or mapped as code, the most sampled first. Searches for each
 * module's files, and turns the symbolizer's warnings off for good.
 */
void module_usage_list(const struct profile *profile, struct module_table *modules,
                       module_usage_vec *usages);

/* The module with the most unnamed samples, even if that is 0. NULL only for an empty list. */
const struct module_usage *module_usage_worst_named(const module_usage_vec *usages);
