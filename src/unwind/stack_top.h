/*
 * Finds the top of a thread's stack frames. The kernel copies on past it, through the environment,
 * padding or another mapping, and that is often most of the copy.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A later copy of the stack may be cut at `end`, if it still has `word` at `address`. */
struct stack_top {
    uint64_t address;
    uint64_t word; /* 8 bytes that start with the return address into the root */
    uint64_t end;
    unsigned stack_pointer_index; /* the number of SP's bit in attr.sample_regs_user */
};

struct walk;

/* Sets *top from a walk that is at its root. False if not found, or if a cut there saves little. */
bool stack_top_find(const struct walk *walk, struct stack_top *top);
