/* Between a sample's registers, in the kernel's order, and a frame's. */
#pragma once

#include "unwind/walk.h"

/* Those that the sample has. `arch` is the process's: `kernel` itself, or its 32-bit relative. */
void registers_from_sample(const struct record *sample, const struct arch_ops *kernel,
                           const struct arch_ops *arch, struct frame_state *frame);

/* Fills a word for each bit of `mask`; unknown registers are 0. */
void registers_to_sample(const struct frame_state *frame, const struct arch_ops *kernel,
                         const struct arch_ops *arch, uint64_t mask, uint64_t words[64]);

/* The bit of attr.sample_regs_user for a register, by its DWARF number. */
unsigned registers_sample_index(const struct frame_ops *ops, unsigned number);
