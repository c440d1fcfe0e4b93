/* Shows system calls one by one, a line each. */
#pragma once

#include <stdio.h>

#include "base/number.h"
#include "feature/trace/syscall_reader.h"

struct syscall_listing {
    const struct syscall_reader *reader;
    struct stack_table *stacks;
    uint64_t depth_limit;  /* the most frames to print of a stack */
    bool shows_timestamps; /* print the clock's time, not the time since the first call */
    FILE *out;

    struct buffer unwritten; /* lines not yet written to `out`; the caller frees it */
};

/* The `take` of a syscall_reader with `keeps_texts`. `context` is a struct syscall_listing. */
void syscall_listing_take(void *context, const struct syscall *call);

/* Writes `unwritten` to `out`, without fflush. Call it after the last call too. */
void syscall_listing_flush(struct syscall_listing *listing);

/* Prints "write <- flush <- main", and a newline. */
void syscall_stack_print(struct stack_table *stacks, uint32_t stack, uint64_t depth_limit,
                         FILE *out);

/* "ENOENT", or "errno 600" for a code without a name. */
struct number_text syscall_error_text(uint32_t code);
