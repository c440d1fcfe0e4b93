/* The registers and stack bytes that a sample keeps, for perch-host to finish unwinding. */
#pragma once

#include "unwind/walk.h"

/*
 * Replaces `bytes` with the stack from the frame's stack pointer up to the address `top`. If `top`
 * is 0, it stops at the program's arguments or the copy's end. Values that point at neither code
 * nor the stack are private: such words become all ones, and such registers in `frame` unknown.
 */
void residual_stack_take(const struct walk_input *input, struct frame_state *frame, uint64_t top,
                         struct buffer *bytes);
