/*
 * 32-bit ARM has no hardware stepping. A breakpoint in the program's code would also catch other
 * threads, and be copied by a fork. So a branch is emulated, and any other instruction runs as a
 * copy in the scratch pad, with a breakpoint after it.
 */
#pragma once

#include "arch/stepping.h"

enum {
    ARM_STATUS = 16, /* the CPSR's index */
    ARM_THUMB_BIT = 0x20,
};

/*
 * Returns the CPSR's ITSTATE, which is 0 outside an IT block. Inside one, bits 7 to 4 hold the
 * condition of the next Thumb instruction.
 */
static inline unsigned thumb_block_state(const uint64_t *registers)
{
    uint32_t status = (uint32_t)registers[ARM_STATUS];

    return bit_field(status, 10, 6) << 2 | bit_field(status, 25, 2);
}

/* See stepping_ops.step_displaced. */
bool arm_step_displaced(const struct code *code, uint64_t *registers, struct scratch_pad *pad);
