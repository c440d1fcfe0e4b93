#include "arch/arm/instructions.h"

/* PUSH and POP are rewritten as the STMDB and LDMIA that they stand for. */
static void decode_miscellaneous(uint32_t half, struct instruction *instruction)
{
    uint32_t low_registers = bit_field(half, 0, 8);
    uint32_t ninth_register = bit_field(half, 8, 1);

    if ((half & 0xfe00) == 0xb400) {
        arm_decode_multiple(0xe92d0000 | ninth_register << ARM_LR | low_registers, instruction);
    } else if ((half & 0xfe00) == 0xbc00) {
        arm_decode_multiple(0xe8bd0000 | ninth_register << ARM_PC | low_registers, instruction);
    } else if ((half & 0xff00) == 0xb000) { /* ADD SP, SUB SP */
        instruction_sum(instruction, ARM_SP, ARM_SP,
                        with_sign(4 * bit_field(half, 0, 7), !bit_field(half, 7, 1)));
    } else if ((half & 0xf500) == 0xb100) { /* CBZ, CBNZ */
        instruction_jump(instruction,
                         4 + (bit_field(half, 9, 1) << 6 | bit_field(half, 3, 5) << 1));
        instruction->is_conditional = true;
    } else if ((half & 0xff00) == 0xbf00 && bit_field(half, 0, 4)) { /* IT */
        instruction->conditional_after = (uint8_t)(4 - __builtin_ctz(half));
    }
}

static void decode_high_registers(uint32_t half, struct instruction *instruction)
{
    unsigned target = bit_field(half, 7, 1) << 3 | bit_field(half, 0, 3);
    unsigned source = bit_field(half, 3, 4);

    if ((half & 0xff00) == 0x4400) /* ADD */
        instruction_sum(instruction, target, UNKNOWN_VALUE, 0);
    else if ((half & 0xff00) == 0x4600) /* MOV */
        instruction_sum(instruction, target, source, 0);
    else if ((half & 0xff80) == 0x4700) /* BX */
        instruction_sum(instruction, ARM_PC, source, 0);
    else if ((half & 0xff87) == 0x4780) /* BLX */
        instruction->flow = FLOW_CALL;
}

static void decode_narrow(uint32_t half, struct instruction *instruction)
{
    unsigned named = bit_field(half, 8, 3);
    uint32_t constant = bit_field(half, 0, 8);

    if ((half & 0xf000) == 0xb000) {
        decode_miscellaneous(half, instruction);
    } else if ((half & 0xfc00) == 0x4400) {
        decode_high_registers(half, instruction);
    } else if ((half & 0xf000) == 0x3000) { /* ADDS, SUBS */
        instruction_sum(instruction, named, named, with_sign(constant, !bit_field(half, 11, 1)));
    } else if ((half & 0xfc00) == 0x1c00) { /* the same, between two registers */
        instruction_sum(instruction, bit_field(half, 0, 3), bit_field(half, 3, 3),
                        with_sign(bit_field(half, 6, 3), !bit_field(half, 9, 1)));
    } else if ((half & 0xf800) == 0xa800) { /* ADD from SP */
        instruction_sum(instruction, named, ARM_SP, 4 * constant);
    } else if ((half & 0xf000) == 0x9000) { /* LDR and STR at SP */
        instruction->is_load = bit_field(half, 11, 1);
        instruction_transfer(instruction, named);
        instruction_address(instruction, ARM_SP, 4 * constant, true, false);
    } else if ((half & 0xff00) == 0xde00 || !half) { /* UDF, padding */
        instruction->flow = FLOW_STOP;
    } else if ((half & 0xf000) == 0xd000 && (half & 0xff00) != 0xdf00) { /* B if, but not SVC */
        instruction_jump(instruction, 4 + 2 * signed_bit_field(half, 0, 8));
        instruction->is_conditional = true;
    } else if ((half & 0xf800) == 0xe000) { /* B */
        instruction_jump(instruction, 4 + 2 * signed_bit_field(half, 0, 11));
    }
}

int32_t thumb_branch_offset(uint32_t word)
{
    uint32_t sign = bit_field(word, 26, 1);

    return (int32_t)(-sign << 24 | (bit_field(word, 13, 1) == sign) << 23 |
                     (bit_field(word, 11, 1) == sign) << 22 | bit_field(word, 16, 10) << 12 |
                     bit_field(word, 0, 11) << 1);
}

static void decode_branch(uint32_t word, struct instruction *instruction)
{
    if (bit_field(word, 14, 1)) {
        instruction->flow = FLOW_CALL;
    } else if (bit_field(word, 12, 1)) {
        instruction_jump(instruction, 4 + thumb_branch_offset(word));
    } else if (bit_field(word, 23, 3) != 7) { /* else a hint or a barrier */
        uint32_t halves = bit_field(word, 26, 1) << 19 | bit_field(word, 11, 1) << 18 |
                          bit_field(word, 13, 1) << 17 | bit_field(word, 16, 6) << 11 |
                          bit_field(word, 0, 11);

        instruction_jump(instruction, 4 + 2 * signed_bit_field(halves, 0, 20));
        instruction->is_conditional = true;
    }
}

static void decode_data(uint32_t word, struct instruction *instruction)
{
    unsigned target = bit_field(word, 8, 4);
    unsigned source = bit_field(word, 16, 4);
    uint32_t plain = bit_field(word, 26, 1) << 11 | bit_field(word, 12, 3) << 8 | (word & 0xff);
    uint32_t rotated = plain < 0x100 ? plain : rotate_right(0x80 | (plain & 0x7f), plain >> 7);
    bool is_addition = !bit_field(word, 23, 1);

    if (target == ARM_PC) /* a comparison */
        return;
    if ((word & 0xfbe00000) == 0xf1000000 || (word & 0xfbe00000) == 0xf1a00000) /* ADD, SUB */
        instruction_sum(instruction, target, source, with_sign(rotated, is_addition));
    else if ((word & 0xfbf00000) == 0xf2000000 ||
             (word & 0xfbf00000) == 0xf2a00000) /* ADDW, SUBW */
        instruction_sum(instruction, target, source, with_sign(plain, is_addition));
    else if ((word & 0xffef70f0) == 0xea4f0000) /* MOV */
        instruction_sum(instruction, target, bit_field(word, 0, 4), 0);
    else
        instruction_sum(instruction, target, UNKNOWN_VALUE, 0);
}

static void decode_transfer(uint32_t word, struct instruction *instruction)
{
    unsigned base = bit_field(word, 16, 4);
    uint32_t magnitude = bit_field(word, 0, 8);

    instruction->is_load = bit_field(word, 20, 1);
    instruction_transfer(instruction, bit_field(word, 12, 4));
    if (!bit_field(word, 28, 1)) { /* LDRD, STRD */
        instruction_transfer(instruction, bit_field(word, 8, 4));
        instruction_address(instruction, base, with_sign(4 * magnitude, bit_field(word, 23, 1)),
                            bit_field(word, 24, 1), bit_field(word, 21, 1));
    } else if (bit_field(word, 23, 1) || base == ARM_PC) {
        instruction_address(instruction, base, bit_field(word, 0, 12), true, false);
    } else {
        instruction_address(instruction, base, with_sign(magnitude, bit_field(word, 9, 1)),
                            bit_field(word, 10, 1), bit_field(word, 8, 1));
    }
}

static void decode_wide(uint32_t word, struct instruction *instruction)
{
    bool is_pair = (word & 0xfe400000) == 0xe8400000 && (word & 0x01200000);

    if ((word & 0xfff0ffe0) == 0xe8d0f000 || (word & 0xfff0ffc0) == 0xf850f000)
        instruction->flow = FLOW_STOP; /* TBB, TBH, a load of the PC from a table */
    else if (is_pair || (word & 0xffe00000) == 0xf8c00000 || (word & 0xffe00800) == 0xf8400800)
        decode_transfer(word, instruction);
    else if ((word & 0xf8008000) == 0xf0008000)
        decode_branch(word, instruction);
    else if ((word & 0xf8000000) == 0xf0000000 || (word & 0xfe000000) == 0xea000000)
        decode_data(word, instruction);
    else if (!bit_field(word, 28, 1))
        arm_decode_multiple(word, instruction);
}

struct instruction thumb_decode(const struct code *code, size_t offset)
{
    uint32_t half = code_u16(code, offset);
    struct instruction instruction = instruction_of_size(half >= 0xe800 ? 4 : 2);

    if (instruction.size == 4)
        decode_wide(half << 16 | code_u16(code, offset + 2), &instruction);
    else
        decode_narrow(half, &instruction);
    arm_settle_flow(&instruction);
    return instruction;
}
