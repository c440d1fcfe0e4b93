/* The registers and stack bytes that a sample keeps, for perch-host to finish unwinding. */
#pragma once

#include "unwind/walk.h"

enum {
    RESIDUAL_STACK_LIMIT = 64 * 1024 /* no record is larger */
};

/* The last stack that was kept, so that only the words that change are judged. It starts zeroed. */
struct residual_stack {
    uint64_t generation; /* of its address space */
    uint64_t top;
    size_t size; /* so many bytes at the end of each array are valid */
    uint8_t sampled[RESIDUAL_STACK_LIMIT];
    uint8_t kept[RESIDUAL_STACK_LIMIT];
};

/*
 * Returns the stack from the frame's stack pointer up to the address `top`, valid until the next
 * call. If `top` is 0, it stops at the program's arguments or the copy's end. Values that point at
 * neither code nor the stack are private: such words become all ones, and such registers in `frame`
 * unknown.
 */
struct cursor residual_stack_take(struct residual_stack *stack, const struct walk_input *input,
                                  struct frame_state *frame, uint64_t top);
