/* Decodes ARM and Thumb instructions. Encodings: ARMv7-A Reference Manual, A5 and A6. */
#pragma once

#include "arch/instruction.h"

enum {
    ARM_SP = 13,
    ARM_LR = 14,
    ARM_PC = 15,
    ARM_ALWAYS = 14, /* a condition; 15 is a separate space of encodings */
};

struct instruction arm_decode(const struct code *code, size_t offset);
struct instruction thumb_decode(const struct code *code, size_t offset);

/*
 * The offset in a 32-bit B, BL or BLX. `word` has the first halfword in its upper 16 bits. The
 * offset counts from the PC, which BLX first rounds down to a multiple of 4.
 */
int32_t thumb_branch_offset(uint32_t word);

/*
 * Decodes an LDM or STM, or a VLDM or VSTM that writes back to its base register. `word` is an ARM
 * or a 32-bit Thumb instruction. Returns false for any other instruction.
 */
bool arm_decode_multiple(uint32_t word, struct instruction *instruction);

/* Turns a write to the program counter into FLOW_RETURN, FLOW_INDIRECT or FLOW_STOP. */
void arm_settle_flow(struct instruction *instruction);

static inline uint32_t rotate_right(uint32_t value, unsigned count)
{
    return value >> count | value << (-count & 31);
}

/* The ITSTATE after one more instruction of an IT block. It is 0 once the block has ended. */
static inline uint8_t thumb_advance_block(unsigned state)
{
    return state & 7 ? (uint8_t)((state & 0xe0) | (state << 1 & 0x1f)) : 0;
}
