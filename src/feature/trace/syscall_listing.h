/* Shows system calls one by one, a line each. */
#pragma once

#include <stdio.h>

#include "base/number.h"
#include "feature/trace/syscall_reader.h"

struct syscall_listing {
    const struct syscall_reader *reader;
    struct stack_table *stacks;
    uint64_t depth_limit;
    bool shows_timestamps; /* not the time since the first call */
    FILE *out;

    struct buffer unwritten; /* the owner frees it */
};

/* The `take` of a syscall_reader that keeps texts. */
void syscall_listing_take(void *context, const struct syscall *call);

/* Hands `out` the lines that wait. */
void syscall_listing_flush(struct syscall_listing *listing);

/* Prints "write <- flush <- main", and a newline. */
void syscall_stack_print(struct stack_table *stacks, uint32_t stack, uint64_t depth_limit,
                         FILE *out);

/* ENOENT, or "errno 600". */
struct number_text syscall_error_text(uint32_t code);
