/* Where a thread's stack is, and how deep it has been. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct thread_stack {
    uint64_t start, end; /* of the mapping that holds the stack pointer */
    bool is_main;        /* it is the main thread's stack, whose mapping grows */

    /*
     * The mapping has no other data below the stack. That is taken to hold for the main stack, and
     * for one that starts just above a guard page.
     */
    bool fills_mapping;
};

/* Returns a zeroed struct if nothing is mapped at `stack_pointer`. */
struct thread_stack thread_stack_find(int tid, uint64_t stack_pointer);

/*
 * Estimates the stack's peak use, as the bytes from its lowest non-zero word to `end`. The result
 * means nothing unless `fills_mapping` is set.
 */
uint64_t thread_stack_measure(int tid, int memory, const struct thread_stack *stack);
