/* Encodings: Arm Architecture Reference Manual for A-profile, C4.1. */
#include "arch/stepping.h"

enum {
    ZERO_OR_SP = 31,
};

/* A pointer's top byte may be a tag. */
#define ADDRESS_BITS (UINT64_MAX >> 8)

static struct operation access_at(uint32_t word, const uint64_t *registers, bool is_load,
                                  unsigned shift, int64_t offset)
{
    unsigned data = bit_field(word, 0, 5) + FIRST_FLOAT_REGISTER * bit_field(word, 26, 1);

    if (data == ZERO_OR_SP && is_load)
        return operation_of(OPERATION_OTHER);
    return operation_access(is_load, data == ZERO_OR_SP ? NO_REGISTER : data, 1U << shift,
                            (registers[bit_field(word, 5, 5)] + (uint64_t)offset) & ADDRESS_BITS);
}

static int64_t index_of(uint32_t word, const uint64_t *registers)
{
    unsigned number = bit_field(word, 16, 5);
    uint64_t value = number == ZERO_OR_SP ? 0 : registers[number];

    if (bit_field(word, 13, 1))
        return (int64_t)value;
    return bit_field(word, 15, 1) ? (int64_t)(int32_t)value : (int64_t)(uint32_t)value;
}

static struct operation decode_single(uint32_t word, const uint64_t *registers)
{
    unsigned shift = word >> 30, form = bit_field(word, 10, 2);
    int64_t offset;

    if (bit_field(word, 24, 1))
        offset = bit_field(word, 10, 12) << shift;
    else if (!bit_field(word, 21, 1))
        offset = form == 1 ? 0 : signed_bit_field(word, 12, 9);
    else if (form == 2)
        offset = (int64_t)((uint64_t)index_of(word, registers) << shift * bit_field(word, 12, 1));
    else
        return operation_of(OPERATION_BOUNDARY); /* the atomics of LSE, and LDAPR */

    if (bit_field(word, 23, 1) && (bit_field(word, 26, 1) || shift == 3)) /* 128 bits, PRFM */
        return operation_of(OPERATION_OTHER);
    return access_at(word, registers, bit_field(word, 22, 2), shift, offset);
}

static struct operation decode_data(uint32_t word)
{
    unsigned target = bit_field(word, 0, 5);
    uint64_t one = INPUT(bit_field(word, 5, 5)), two = one | INPUT(bit_field(word, 16, 5));
    uint64_t three = two | INPUT(bit_field(word, 10, 5));

    if ((word & 0xff200c00) == 0x1e200800 || word >> 24 == 0x1f) /* FADD and its kin, FMADD */
        return operation_compute(FIRST_FLOAT_REGISTER + target, (word >> 24 == 0x1f ? three : two)
                                                                    << FIRST_FLOAT_REGISTER);
    if ((word & 0xff201fe0) == 0x1e201000 || (word & 0x7f3ffc00) == 0x1e270000) /* FMOV into it */
        return operation_compute(FIRST_FLOAT_REGISTER + target, 0);
    if (target == ZERO_OR_SP)
        return operation_of(OPERATION_OTHER);
    if ((word & 0x1f800000) == 0x12800000 || (word & 0x1f000000) == 0x10000000) /* MOVZ, ADRP */
        return operation_compute(target, 0);
    if ((word & 0x7f800000) == 0x33000000) /* BFM */
        return operation_compute(target, one | INPUT(target));
    if ((word & 0x1c000000) == 0x10000000 && bit_field(word, 24, 2)) /* with a constant */
        return operation_compute(target, one);
    if ((word & 0x1e000000) == 0x0a000000)
        return operation_compute(target, two);
    if ((word & 0x1f000000) == 0x1b000000) /* MADD and its kin */
        return operation_compute(target, three);
    return operation_of(OPERATION_OTHER);
}

static struct operation decode(const struct code *code, const uint64_t *registers)
{
    uint32_t word = code_u32(code, 0);

    /* SVC and BRK; the exclusives, whose store always fails after a step */
    if (word >> 24 == 0xd4 || (word & 0x3f800000) == 0x08000000)
        return operation_of(OPERATION_UNSTEPPABLE);

    /* LDAR, STLR and CAS; the barriers; B.cond; CBZ and TBZ */
    if ((word & 0x3f000000) == 0x08000000 || (word & 0xfffff01f) == 0xd503301f ||
        word >> 24 == 0x54 || (word & 0x7c000000) == 0x34000000)
        return operation_of(OPERATION_BOUNDARY);
    if ((word & 0x3a000000) == 0x38000000)
        return decode_single(word, registers);
    if ((word & 0x7e000000) == 0x28000000) { /* LDP, STP */
        unsigned shift = 2 + (word >> 31);
        int32_t offset = bit_field(word, 23, 2) == 1 ? 0 : signed_bit_field(word, 15, 7);

        return access_at(word, registers, bit_field(word, 22, 1), shift,
                         (int64_t)offset * (1 << shift));
    }
    return decode_data(word);
}

/* BIC x0, x0, x0, ASR #63; LDR x1, [sp]; ADD x0, x0, x1; STR x0, [sp] */
static const uint32_t add_result[] = {0x8aa0fc00, 0xf94003e1, 0x8b010000, 0xf90003e0};

const struct stepping_ops arm64_stepping = {
    .decode = decode,
    .add_result = {(const uint8_t *)add_result, sizeof(add_result)},
};
