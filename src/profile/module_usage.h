/* How much of a profile fell in each module, and where that module's names came from. */
#pragma once

#include "profile/profile.h"

struct module_usage {
    const struct module *module;
    const struct module_files *files;
    uint64_t samples;       /* samples of any event whose leaf is in the module */
    uint64_t named_samples; /* the part of `samples` with a function name */
    bool is_in_stacks;      /* in any stack, even one that the filter left out */
    bool lacks_names;       /* at least one of its frames in those stacks has no name */
};

typedef VEC(struct module_usage) module_usage_vec;

/*
 * Lists the modules that appear in stacks, the files that were mapped as code, and the kernel and
 * its modules. The most sampled come first. It searches for each module's files, and turns the
 * symbolizer's warnings off for good.
 */
void module_usage_list(const struct profile *profile, struct module_table *modules,
                       module_usage_vec *usages);

/* The module with the most unnamed samples; the first if none has any. NULL for an empty list. */
const struct module_usage *module_usage_worst_named(const module_usage_vec *usages);
