/* Finds the function to blame for a wait, by skipping library, lock and scheduler frames. */
#pragma once

#include "profile/stacks.h"

/*
 * Returns the index of the first frame outside the kernel and the language runtime. Failing that,
 * it returns a runtime frame that runs a closure, or else `frames->count`. `frames` is leaf first.
 */
size_t caller_in_program(const struct stack_table *stacks, const frame_vec *frames);

/*
 * Returns the index of the first named kernel frame that is not inlined and is not scheduler, lock
 * or tracing code. Returns `frames->count` if there is none.
 */
size_t caller_in_kernel(const struct stack_table *stacks, const frame_vec *frames);

/* The function name of frame `index`, or "[unknown]" if `index` is past the end. */
const char *caller_name(const struct stack_table *stacks, const frame_vec *frames, size_t index);

/* The same, as views for people show it. */
const char *caller_label(struct stack_table *stacks, const frame_vec *frames, size_t index);

/* Whether `name` matches any of the space-separated patterns: SUBSTRING, ^PREFIX or ^WHOLE$. */
bool name_has_word(const char *name, const char *words);

/* Whether, going by its name, the module is the C or C++ runtime, the loader or the vDSO. */
bool module_is_runtime(const struct module *module);
