/*
 * The frames that the recorder guessed after its unwind tables gave out. They are stored after the
 * sample's residual stack, for a reader that lacks one of the board's files.
 */
#pragma once

#include "unwind/chain.h"

/*
 * `tail` starts at the residual stack's own frame. Encodes it into `words`, and points the sample's
 * `after_stack` at them. Does nothing for a single frame.
 */
void guessed_tail_write(const struct call_stack *tail, chain_vec *words, struct record *sample);

/*
 * Continues a walk that stopped at a missing file. If the stored tail starts with `frames` from
 * index `first` on, appends its other frames, sets *end and returns true. On false, ignore *end.
 */
bool guessed_tail_continue(const struct record *sample, size_t first, call_frame_vec *frames,
                           enum stack_end *end);
