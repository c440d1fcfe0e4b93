#include "arch/arm/instructions.h"

static void decode_register_list(uint32_t word, struct instruction *instruction)
{
    bool is_before = bit_field(word, 24, 1);
    bool is_upwards = bit_field(word, 23, 1);

    for (unsigned number = 0; number <= ARM_PC; number++) {
        if (bit_field(word, number, 1))
            instruction_transfer(instruction, number);
    }

    int32_t size = 4 * instruction->transfer_count;

    instruction->is_load = bit_field(word, 20, 1);
    instruction_address(instruction, bit_field(word, 16, 4), is_upwards ? size : -size, !is_upwards,
                        bit_field(word, 21, 1));
    if (is_before == is_upwards)
        instruction->offset += 4;
}

bool arm_decode_multiple(uint32_t word, struct instruction *instruction)
{
    unsigned base = bit_field(word, 16, 4);

    if ((word & 0x0e400000) == 0x08000000)
        decode_register_list(word, instruction);
    else if ((word & 0x0e200e00) == 0x0c200a00)
        instruction_sum(instruction, base, base,
                        with_sign(4 * bit_field(word, 0, 8), bit_field(word, 23, 1)));
    else
        return false;
    return true;
}

void arm_settle_flow(struct instruction *instruction)
{
    if (instruction->is_load && instruction->transfer_count &&
        instruction->transferred[instruction->transfer_count - 1] == ARM_PC) {
        bool is_popped = instruction->base == ARM_SP || instruction->transfer_count > 1;

        instruction->flow = is_popped ? FLOW_RETURN : FLOW_INDIRECT;
        instruction->through = ARM_PC;
    } else if (instruction->target == ARM_PC) {
        instruction->target = NO_REGISTER;
        instruction->through = instruction->source;
        if (instruction->source == UNKNOWN_VALUE || instruction->addend)
            instruction->flow = FLOW_STOP;
        else
            instruction->flow = instruction->source == ARM_LR ? FLOW_RETURN : FLOW_INDIRECT;
    }
}

static void decode_transfer(uint32_t word, uint32_t magnitude, struct instruction *instruction)
{
    bool is_before = bit_field(word, 24, 1);

    instruction_transfer(instruction, bit_field(word, 12, 4));
    instruction_address(instruction, bit_field(word, 16, 4),
                        with_sign(magnitude, bit_field(word, 23, 1)), is_before,
                        !is_before || bit_field(word, 21, 1));
}

static void decode_data(uint32_t word, struct instruction *instruction)
{
    unsigned target = bit_field(word, 12, 4);
    uint32_t constant = rotate_right(bit_field(word, 0, 8), 2 * bit_field(word, 8, 4));
    bool is_addition = (word & 0x0fe00000) == 0x02800000;
    bool is_test_or_other = (word & 0x01800000) == 0x01000000 || (word & 0x02000090) == 0x90;

    if (is_addition || (word & 0x0fe00000) == 0x02400000)
        instruction_sum(instruction, target, bit_field(word, 16, 4),
                        with_sign(constant, is_addition));
    else if ((word & 0x0fef0ff0) == 0x01a00000) /* MOV */
        instruction_sum(instruction, target, bit_field(word, 0, 4), 0);
    else if (!is_test_or_other)
        instruction_sum(instruction, target, UNKNOWN_VALUE, 0);
}

static void decode_conditional(uint32_t word, struct instruction *instruction)
{
    if ((word & 0x0f000000) == 0x0b000000 || (word & 0x0ffffff0) == 0x012fff30) { /* BL, BLX */
        instruction->flow = FLOW_CALL;
    } else if ((word & 0x0f000000) == 0x0a000000) { /* B */
        instruction_jump(instruction, 8 + 4 * signed_bit_field(word, 0, 24));
    } else if ((word & 0x0ffffff0) == 0x012fff10) { /* BX */
        instruction_sum(instruction, ARM_PC, bit_field(word, 0, 4), 0);
    } else if ((word & 0x0e400000) == 0x04000000) { /* LDR, STR */
        instruction->is_load = bit_field(word, 20, 1);
        decode_transfer(word, bit_field(word, 0, 12), instruction);
    } else if ((word & 0x0e5000d0) == 0x004000d0) { /* LDRD, STRD */
        instruction->is_load = !bit_field(word, 5, 1);
        decode_transfer(word, bit_field(word, 8, 4) << 4 | bit_field(word, 0, 4), instruction);
        instruction_transfer(instruction, bit_field(word, 12, 4) | 1);
    } else if ((word & 0x0e50f010) == 0x0610f000 || (word & 0xfff000f0) == 0xe7f000f0 || !word) {
        instruction->flow = FLOW_STOP; /* a load of the PC from a table, UDF, padding */
    } else if ((word & 0x0c000000) == 0) {
        decode_data(word, instruction);
    } else {
        arm_decode_multiple(word, instruction);
    }
}

struct instruction arm_decode(const struct code *code, size_t offset)
{
    struct instruction instruction = instruction_of_size(4);
    uint32_t word = code_u32(code, offset);

    if (word >> 28 <= ARM_ALWAYS) {
        instruction.is_conditional = word >> 28 != ARM_ALWAYS;
        decode_conditional(word, &instruction);
    } else if ((word & 0xfe000000) == 0xfa000000) { /* BLX */
        instruction.flow = FLOW_CALL;
    }
    arm_settle_flow(&instruction);
    return instruction;
}
