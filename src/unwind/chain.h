/* Reads and writes a sample's call chain, with the marks of docs/reference/capture-format.md. */
#pragma once

#include "capture/format/record.h"
#include "unwind/call_stack.h"

typedef VEC(struct call_frame) call_frame_vec;
typedef VEC(uint64_t) chain_vec;

enum chain_kind {
    CHAIN_OURS, /* perch wrote it, so repeated marks flag guessed frames */
    CHAIN_WHOLE,
    CHAIN_KERNEL_PART, /* up to the first frame in user code */
    CHAIN_USER_PART,   /* from there on */
};

/* Appends the chain's frames, with `mode_bits` cleared. */
void chain_read(const struct record *sample, uint64_t mode_bits, enum chain_kind kind,
                call_frame_vec *frames);

/* Encodes the frames into `chain`, replacing its contents. */
void chain_write(const struct call_frame *frames, size_t count, chain_vec *chain);
