/* The result of unwinding one sample: its frames, and why they end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Why a stack ends where it does. Captures store these numbers. */
enum stack_end {
    STACK_NOT_RECORDED, /* the event has no stacks: the one frame is the sample's address */
    STACK_COMPLETE,     /* it reached its thread's root */
    STACK_NO_TABLE,     /* the last frame's module has no unwind table for it */
    STACK_NO_FILE,      /* the last frame's module has no file here */
    STACK_NO_MAPPING,   /* the last frame is in no module, or in JIT code */
    STACK_COPY_ENDED,   /* the copy of the stack ran out */
    STACK_BAD_FRAME,    /* a table gave a frame that cannot be right */
    STACK_TOO_DEEP,     /* it has LIMIT_STACK_DEPTH frames */
    STACK_CHAIN_ENDED,  /* a chain made by the kernel or another recorder stops short of the root */
    STACK_SWITCHED,     /* Go's runtime left the goroutine's stack, which was not copied */
    STACK_END_COUNT
};

struct call_frame {
    uint64_t address; /* at run time, without mode or authentication bits */
    bool in_kernel;
    bool is_return_address; /* the call instruction ends at `address` */
    bool is_guess;          /* found without unwind tables */
};

/* An address inside the frame's instruction, by which to look it up. */
static inline uint64_t frame_code_address(const struct call_frame *frame)
{
    return frame->address - frame->is_return_address;
}

struct call_stack {
    const struct call_frame *frames; /* leaf first; at least one; the unwinder reuses them */
    size_t depth;
    enum stack_end end;
};
