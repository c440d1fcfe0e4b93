/* The functions that `heap` and `check` hook: malloc, mmap, new and the like, and --allocator's. */
#pragma once

#include "record/agent/agent_process.h"

struct hooked_function {
    const char *name;
    struct agent_hook hook;
    enum agent_shortcut shortcut;
    const char *nothrow_name; /* for HOOK_NEW: the form that the agent calls instead */
    bool is_custom;           /* from --allocator */

    /* It is hooked in the PLT of each module, and at its entry only in a static program. */
    bool is_called_through_plt;

    bool is_found; /* allocators_prepare has found it in some process */
};

struct allocators {
    VEC(struct hooked_function) functions;
    struct map by_name_hash; /* an index in `functions` */
    bool misses_operators;   /* some form of new or delete is not hooked as a HOOK_OPERATOR */
    struct arena arena;
};

/* `descriptions` are the values of --allocator. Call allocators_free even if this fails. */
int allocators_init(struct allocators *allocators, const string_vec *descriptions,
                    struct error *err);
void allocators_free(struct allocators *allocators);

/* Replaces any function of the same name. */
void allocators_add(struct allocators *allocators, struct hooked_function function);

/*
 * Calls hooks_prepare for the functions that the module defines and this recording needs. Returns
 * how many of them allocate, or -errno if one that the results depend on cannot be hooked.
 */
int allocators_prepare(struct allocators *allocators, const struct module_to_hook *module,
                       struct error *err);

/* Whether a function only passes a call on to the allocator, and so is left out of stacks. */
bool allocators_is_wrapper(const char *raw_name);
