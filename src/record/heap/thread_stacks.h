/* Where a thread's stack is, and how deep it has been. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct thread_stack {
    uint64_t start, end; /* of the mapping that holds the stack pointer */
    bool is_main;        /* so it grows */
    bool fills_mapping;  /* main, or just above a guard page: no other data lies below it */
};

/* Returns a zeroed struct if nothing is mapped at `stack_pointer`. */
struct thread_stack thread_stack_find(int tid, uint64_t stack_pointer);

/* Estimates the peak use, if it `fills_mapping`: bytes from `end` to the lowest non-zero word. */
uint64_t thread_stack_measure(int tid, int memory, const struct thread_stack *stack);
