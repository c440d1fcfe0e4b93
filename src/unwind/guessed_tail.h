/*
 * The frames that the board guessed, from the first one that its tables could not pass. They are
 * stored after the kept stack bytes, for a reader that lacks one of the board's files.
 */
#pragma once

#include "unwind/chain.h"

/* Replaces `words`, to which the sample then points. */
void guessed_tail_write(const struct call_stack *tail, chain_vec *words, struct record *sample);

/*
 * The frames from `first` on were unwound from the kept bytes, up to a missing file. If the board
 * found the same ones, appends the rest of the board's, gives their end and returns true.
 */
bool guessed_tail_continue(const struct record *sample, size_t first, call_frame_vec *frames,
                           enum stack_end *end);
