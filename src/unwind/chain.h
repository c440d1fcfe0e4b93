/*
 * Converts between frames and a sample's call chain. perch repeats the PERF_CONTEXT_ markers to
 * flag guesses: see docs/reference/capture-format.md.
 */
#pragma once

#include "capture/format/record.h"
#include "unwind/call_stack.h"

typedef VEC(struct call_frame) call_frame_vec;
typedef VEC(uint64_t) chain_vec;

enum chain_kind {
    CHAIN_OURS,        /* all of a chain from chain_write */
    CHAIN_WHOLE,       /* all of a chain from the kernel or another recorder */
    CHAIN_KERNEL_PART, /* only its frames before the first in user code */
    CHAIN_USER_PART,   /* only its frames in user code */
};

/*
 * Appends the frames of the sample's call chain to `frames`, with `mode_bits` cleared from each
 * address. Addresses of 0 are skipped. It adds no more once `frames` holds LIMIT_STACK_DEPTH.
 */
void chain_read(const struct record *sample, uint64_t mode_bits, enum chain_kind kind,
                call_frame_vec *frames);

/* Encodes the frames into `chain`, replacing its contents. */
void chain_write(const struct call_frame *frames, size_t count, chain_vec *chain);
