/*
 * Finds the instructions by which a function leaves, to probe them. The kernel's return probe would
 * replace the return address, which breaks exceptions, unwinders and Go's stacks. Addresses are ELF
 * addresses.
 */
#pragma once

#include "capture/probe_fields.h"
#include "event/probe/function_parts.h"

struct function_exit {
    enum probe_place place;
    struct placed_instruction probed;
    bool is_return_site;       /* the instruction after a call, in the caller */
    const char *library_place; /* PATH:OFFSET if it is in another file; or NULL */
};

typedef VEC(struct function_exit) exit_vec;

struct function_exits {
    exit_vec own;       /* the function's returns and tail calls: each hit is one call's exit */
    exit_vec auxiliary; /* places that may end a call, such as the returns of a tail callee */

    /*
     * A conditional tail call is in `auxiliary` instead of `own`, because its probe would fire even
     * when the jump is not taken. It is always false on 32-bit ARM, where a probe fires only if its
     * instruction's condition holds.
     */
    bool misses_some;

    /* The names of tail-called functions in other files. Use function_callee_returns on each. */
    string_vec imports;
};

/*
 * Returns the address at which to probe the function's entry. That is `start`, except in Go, where
 * it is just after the stack check, because the check can run twice in one call.
 */
uint64_t function_entry(struct function_parts *parts, uint64_t start);

/* Fills `exits`. Returns NULL, or why the exits cannot be found safely. Free `exits` either way. */
const char *function_exits_find(struct function_parts *parts, uint64_t start,
                                struct function_exits *exits);

/* Appends the returns of the function at `start`, and of those that it tail-calls in this file. */
void function_callee_returns(struct function_parts *parts, uint64_t start, exit_vec *exits);

void function_exits_free(struct function_exits *exits);
