/* Combines the kernel's frame-pointer call chain with the unwind tables. */
#pragma once

#include "unwind/chain.h"
#include "unwind/walk.h"

/*
 * A leaf function without a frame record hides its caller from the chain. If the tables show such a
 * leaf, this inserts the link register as its caller. `leaf` indexes the first user frame. It works
 * only on arm64: x86-64 has no link register, and 32-bit ARM has no fixed frame pointer.
 */
void frame_pointers_add_caller(const struct walk_input *input, const struct frame_state *sampled,
                               call_frame_vec *frames, size_t leaf);

/*
 * Continues a walk that ran out of copied stack. The kernel read its chain from the real stack, so
 * the chain may include the return address that the walk lacks. If so, appends to `frames` while
 * each function has a frame record; on 32-bit ARM it appends nothing. `chain` is the user part of
 * the kernel's chain, and `sampled` has the sample's registers. Returns STACK_COMPLETE or
 * STACK_COPY_ENDED.
 */
enum stack_end frame_pointers_continue(const struct walk *walk, const struct frame_state *sampled,
                                       const call_frame_vec *chain, call_frame_vec *frames);

/*
 * Continues a walk that stopped in Go code, at a stack switch or at the copy's end. It appends
 * frames from `chain` as guesses, except on 32-bit ARM. `first` indexes the first user frame in
 * `frames`. Returns how the stack ends.
 */
enum stack_end frame_pointers_continue_go(const struct walk *walk, size_t first,
                                          const call_frame_vec *chain, call_frame_vec *frames);
