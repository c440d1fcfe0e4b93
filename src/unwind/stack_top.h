/*
 * Where a thread's frames end. The kernel copies on past them, through the environment, padding or
 * another mapping, which is often most of the copy.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* While `word` is at `address`, the root's frame is still there, and nothing from `end` on is. */
struct stack_top {
    uint64_t address;
    uint64_t word; /* 8 bytes that start with the address that returns to the root */
    uint64_t end;
    unsigned stack_pointer_index; /* its bit in attr.sample_regs_user */
};

struct walk;

/* For a walk that stands at its root. False if the copy has little to spare. */
bool stack_top_find(const struct walk *walk, struct stack_top *top);
