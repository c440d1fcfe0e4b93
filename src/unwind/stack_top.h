/*
 * Finds the top of a thread's stack frames. The kernel copies on past it, through the environment,
 * padding or another mapping, and that is often most of the copy.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Where later copies of a thread's stack may be cut. If a copy still has `word` at `address`, its
 * root frame has not moved, so the bytes from the address `end` on are not needed.
 */
struct stack_top {
    uint64_t address;
    uint64_t word; /* 8 bytes that start with the return address into the root */
    uint64_t end;
    unsigned stack_pointer_index; /* the number of SP's bit in attr.sample_regs_user */
};

struct walk;

/*
 * Sets *top from a walk that has reached its root. Returns false for the stack of a fibre or a
 * goroutine, if the return address into the root is not found, or if a cut would save little.
 */
bool stack_top_find(const struct walk *walk, struct stack_top *top);
