/* Converts registers between a sample's order and a frame's DWARF numbers. */
#pragma once

#include "unwind/walk.h"

/* Adds the sample's registers to a zeroed `frame`. `arch` is `kernel` or its `compat`. */
void registers_from_sample(const struct record *sample, const struct arch_ops *kernel,
                           const struct arch_ops *arch, struct frame_state *frame);

/*
 * Fills `words` with the frame's registers in a sample's order: one word for each bit that is set
 * in `mask`, which is an attr.sample_regs_user. A register that the frame lacks is written as 0.
 */
void registers_to_sample(const struct frame_state *frame, const struct arch_ops *kernel,
                         const struct arch_ops *arch, uint64_t mask, uint64_t words[64]);

/* The number of a register's bit in attr.sample_regs_user, from its DWARF number. */
unsigned registers_sample_index(const struct frame_ops *ops, unsigned number);
