/* Encodings: ARMv7-A Reference Manual, A5 to A7. A wide instruction has its first half on top. */
#include "arch/arm/displaced_step.h"
#include "arch/arm/instructions.h"

static uint64_t input_at(uint32_t word, unsigned lowest)
{
    return INPUT(bit_field(word, lowest, 4));
}

/* A literal is a constant. A jump through memory is of no interest. */
static struct operation access_at(const uint64_t *registers, bool is_load, unsigned data,
                                  unsigned size, unsigned base, int32_t offset)
{
    if (base == ARM_PC && is_load)
        return operation_compute(data, 0);
    if (base == ARM_PC || data == ARM_PC)
        return operation_of(OPERATION_OTHER);
    return operation_access(is_load, data, size, (uint32_t)registers[base] + (uint32_t)offset);
}

/* With the bits P and U at 24 and 23, and the registers at 16 and 12. */
static struct operation indexed_access(uint32_t word, const uint64_t *registers, bool is_load,
                                       unsigned size, uint32_t magnitude)
{
    return access_at(registers, is_load, bit_field(word, 12, 4), size, bit_field(word, 16, 4),
                     bit_field(word, 24, 1) ? with_sign(magnitude, bit_field(word, 23, 1)) : 0);
}

/* Single and double registers get separate numbers, as long as a program keeps to one kind. */
static unsigned float_register(uint32_t word, unsigned lowest, unsigned extra)
{
    return FIRST_FLOAT_REGISTER + (bit_field(word, extra, 1) << 4 | bit_field(word, lowest, 4));
}

/* Both sets encode these alike. */
static struct operation decode_coprocessor(uint32_t word, const uint64_t *registers)
{
    unsigned target = float_register(word, 12, 22), variant = bit_field(word, 20, 4) & 0xb;

    if ((word & 0x0fff0f10) == 0x0e070f10) /* ARMv6's barriers */
        return operation_of(OPERATION_BOUNDARY);
    if ((word & 0x0f200e00) == 0x0d000a00) /* VLDR, VSTR */
        return access_at(registers, bit_field(word, 20, 1), target, 4U << bit_field(word, 8, 1),
                         bit_field(word, 16, 4),
                         with_sign(4 * (word & 0xff), bit_field(word, 23, 1)));
    if ((word & 0x0f000e10) == 0x0e000a00 && variant != 0xb) /* VADD, VMLA and their kin */
        return operation_compute(target, INPUT(float_register(word, 16, 7)) |
                                             INPUT(float_register(word, 0, 5)) |
                                             (variant < 2 || variant > 8 ? INPUT(target) : 0));
    if ((word & 0x0fb00ef0) == 0x0eb00a00) /* VMOV of a constant */
        return operation_compute(target, 0);
    return operation_of(OPERATION_OTHER);
}

static struct operation decode_arm_data(uint32_t word, const uint64_t *registers)
{
    unsigned form = bit_field(word, 5, 2), target = bit_field(word, 12, 4);
    bool is_load = bit_field(word, 20, 1);

    if ((word & 0x02000090) == 0x90 && form) { /* LDRH, LDRSB, LDRD and their kin */
        uint32_t magnitude = bit_field(word, 22, 1) ? bit_field(word, 8, 4) << 4 | (word & 15)
                                                    : (uint32_t)registers[word & 15];
        unsigned size = form == 1 ? 2 : is_load ? form - 1 : 4;

        return indexed_access(word, registers, is_load || form == 2, size, magnitude);
    }
    if ((word & 0x0fc000f0) == 0x90) /* MUL, MLA */
        return operation_compute(bit_field(word, 16, 4),
                                 input_at(word, 0) | input_at(word, 8) |
                                     (bit_field(word, 21, 1) ? INPUT(target) : 0));
    if ((word & 0x0fb00000) == 0x03000000) /* MOVW, MOVT */
        return operation_compute(target, 0);
    if ((word & 0x01800000) == 0x01000000 || (word & 0x02000090) == 0x90)
        return operation_of(OPERATION_OTHER);
    return operation_compute(
        target, ((word & 0x01a00000) == 0x01a00000 ? 0 : input_at(word, 16)) | /* MOV */
                    (bit_field(word, 25, 1) ? 0 : input_at(word, 0)));
}

static struct operation decode_arm(const struct code *code, const uint64_t *registers)
{
    uint32_t word = code_u32(code, 0), group = bit_field(word, 25, 3);

    if (word >> 28 > ARM_ALWAYS)
        return operation_of(word >> 8 == 0xf57ff0 ? OPERATION_BOUNDARY : OPERATION_OTHER);

    /* SVC, UDF, BKPT; the exclusives, whose store always fails after a step, and LDA and STL */
    if ((word & 0x0f000000) == 0x0f000000 || (word & 0x0ff000f0) == 0x07f000f0 ||
        (word & 0x0ff000f0) == 0x01200070 || (word & 0x0f0000f0) == 0x01000090)
        return operation_of(OPERATION_UNSTEPPABLE);
    if (word >> 28 != ARM_ALWAYS)
        return operation_of(arm_decode(code, 0).flow ? OPERATION_BOUNDARY : OPERATION_OTHER);
    if (group < 2)
        return decode_arm_data(word, registers);
    if (group == 2 || (group == 3 && !(word & 0x70))) /* LDR and STR, with no shift but LSL */
        return indexed_access(
            word, registers, bit_field(word, 20, 1), bit_field(word, 22, 1) ? 1 : 4,
            group == 2 ? word & 0xfff : (uint32_t)registers[word & 15] << bit_field(word, 7, 5));
    if ((word & 0x0f8003f0) == 0x06800070) /* UXTB and its kin */
        return operation_compute(bit_field(word, 12, 4), input_at(word, 0) | input_at(word, 16));
    return decode_coprocessor(word, registers);
}

static struct operation decode_narrow(uint32_t half, const uint64_t *registers)
{
    static const uint8_t sizes[] = {4, 2, 1, 1, 4, 2, 1, 2};
    unsigned first = half & 7, second = bit_field(half, 3, 3), third = bit_field(half, 6, 3);
    unsigned named = bit_field(half, 8, 3), any = bit_field(half, 7, 1) << 3 | first;
    unsigned group = half >> 12, size = group == 6 ? 4 : group - 6;
    bool is_load = bit_field(half, 11, 1);

    if (half < 0x2000 || half >> 8 == 0xb2) /* shifts, ADD, SUB; UXTB and its kin */
        return operation_compute(first, INPUT(second) | (half >> 10 == 6 ? INPUT(third) : 0));
    if (group == 3 || half >> 11 == 4 || half >> 11 == 9) /* ADD, SUB, MOV; LDR of a literal */
        return operation_compute(named, group == 3 ? INPUT(named) : 0);
    if (half >> 10 == 0x10 && half >> 8 != 0x42) /* of two low registers, but no comparisons */
        return operation_compute(first, INPUT(first) | INPUT(second));
    if ((half & 0xfd00) == 0x4400) /* ADD, MOV */
        return operation_compute(any, input_at(half, 3) | (bit_field(half, 9, 1) ? 0 : INPUT(any)));
    if (group == 5)
        return access_at(registers, bit_field(half, 9, 3) >= 3, first, sizes[bit_field(half, 9, 3)],
                         second, (int32_t)registers[third]);
    if (group >= 6 && group <= 8)
        return access_at(registers, is_load, first, size, second,
                         (int32_t)(size * bit_field(half, 6, 5)));
    if (group == 9)
        return access_at(registers, is_load, named, 4, ARM_SP, (int32_t)(4 * (half & 0xff)));
    return operation_of(OPERATION_OTHER);
}

static struct operation decode_wide(uint32_t word, const uint64_t *registers)
{
    unsigned target = bit_field(word, 8, 4);
    uint64_t one = input_at(word, 16), two = one | input_at(word, 0);

    if (word >> 25 == 0xf8 >> 1 && (word & 0x01100000) != 0x01000000) { /* LDR and its kin */
        int32_t offset = (int32_t)(word & 0xfff);

        if (!bit_field(word, 23, 1) && !bit_field(word, 11, 1))
            offset = (int32_t)(registers[word & 15] << bit_field(word, 4, 2));
        else if (!bit_field(word, 23, 1))
            offset = bit_field(word, 10, 1) ? with_sign(word & 0xff, bit_field(word, 9, 1)) : 0;
        return access_at(registers, bit_field(word, 20, 1), bit_field(word, 12, 4),
                         1U << bit_field(word, 21, 2), bit_field(word, 16, 4), offset);
    }
    if ((word & 0xfe400000) == 0xe8400000) /* LDRD, STRD */
        return indexed_access(word, registers, bit_field(word, 20, 1), 4, 4 * (word & 0xff));
    if (word >> 8 == 0xf3bf8f)
        return operation_of(OPERATION_BOUNDARY);
    if (word >> 26 == 0xec >> 2)
        return decode_coprocessor(word, registers);
    if ((word & 0xfb708000) == 0xf2400000) /* MOVW, MOVT */
        return operation_compute(target, 0);
    if ((word & 0xfbf08000) == 0xf3600000) /* BFI */
        return operation_compute(target, one | INPUT(target));
    if ((word & 0xf8008000) == 0xf0000000 || word >> 25 == 0xea >> 1)
        return operation_compute(target, word >> 28 == 0xf ? one : two);
    if ((word & 0xfff000e0) == 0xfb000000) /* MUL, MLA, MLS */
        return operation_compute(target, two | input_at(word, 12));
    return operation_of(OPERATION_OTHER);
}

static struct operation decode_thumb(const struct code *code, const uint64_t *registers)
{
    struct instruction decoded = thumb_decode(code, 0);
    uint32_t half = code_u16(code, 0), word = half << 16 | code_u16(code, 2);

    /* UDF and SVC, BKPT, the wide UDF; the exclusives and their neighbours TBB and TBH */
    if (half >> 9 == 0xde >> 1 || half >> 8 == 0xbe || (word & 0xfff0f000) == 0xf7f0a000 ||
        (word & 0xff600000) == 0xe8400000)
        return operation_of(OPERATION_UNSTEPPABLE);
    if (decoded.is_conditional || thumb_block_state(registers))
        return operation_of(decoded.flow ? OPERATION_BOUNDARY : OPERATION_OTHER);
    return decoded.size == 2 ? decode_narrow(half, registers) : decode_wide(word, registers);
}

static struct operation decode(const struct code *code, const uint64_t *registers)
{
    struct operation operation =
        (registers[ARM_STATUS] & ARM_THUMB_BIT ? decode_thumb : decode_arm)(code, registers);

    /* In many encodings, 15 means that there is no such operand. */
    operation.inputs &= ~INPUT(ARM_PC);
    return operation.kind == OPERATION_COMPUTE && operation.data == ARM_PC
               ? operation_of(OPERATION_OTHER)
               : operation;
}

/* BIC r0, r0, r0, ASR #31; LDR r1, [sp]; ADD r0, r0, r1; STR r0, [sp] */
static const uint32_t add_result[] = {0xe1c00fc0, 0xe59d1000, 0xe0800001, 0xe58d0000};

const struct stepping_ops arm_stepping = {
    .decode = decode,
    .step_displaced = arm_step_displaced,
    .add_result = {(const uint8_t *)add_result, sizeof(add_result)},
};
