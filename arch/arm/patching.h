/*
 * Helpers for writing ARM and Thumb stubs. A 32-bit ("wide") Thumb instruction is passed with its
 * first halfword in the upper 16 bits.
 */
#pragma once

#include "arch/arm/instructions.h"
#include "arch/patching.h"

enum {
    ARM_IP = 12,
};

static inline uint32_t arm_branch(unsigned condition, uint64_t from, uint64_t to)
{
    return condition << 28 | 0x0a000000 | bit_field((uint32_t)(to - from - 8), 2, 24);
}

/*
 * Reads a jump table at the offset `table`, with absolute or table-relative entries. The other
 * arguments are as for patching_ops.find_data.
 */
struct inline_data arm_find_table(const struct code *code, size_t table, uint32_t address,
                                  address_vec *targets);

/* A register from r0 to r3 that is none of the three given. */
static inline unsigned arm_spare_register(unsigned first, unsigned second, unsigned third)
{
    return (unsigned)__builtin_ctz(~(1U << first | 1U << second | 1U << third));
}

uint32_t thumb_branch(uint64_t from, uint64_t to); /* a wide B */
void thumb_put_wide(struct buffer *stub, uint32_t instruction);

/* The parts of arm_patching for Thumb. */
struct scanned_instruction thumb_scan(const struct code *code, size_t offset);
struct inline_data thumb_find_data(const struct code *code, size_t offset, uint32_t address,
                                   address_vec *targets);
bool thumb_put_call(struct mover *mover, size_t offset, const struct agent_call *call);
bool thumb_move(struct mover *mover, size_t offset);
