/* Encodings: Intel 64 and IA-32 Architectures Software Developer's Manual, volume 2, appendix A. */
#include "arch/stepping.h"

#include "arch/hooking.h"
#include "arch/x86/instructions.h"

enum {
    COMPARE = 7, /* among the eight arithmetic operations */
};

struct decoding {
    const uint64_t *registers;
    unsigned size; /* of the operands */

    /* From the ModRM byte. `second` is NO_REGISTER for memory. */
    unsigned variant, first, second;
    uint64_t address, address_inputs;
};

static unsigned register_index(uint32_t bits, bool is_extended)
{
    static const uint8_t indexes[] = {10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0};

    return indexes[8 * is_extended + (bits & 7)];
}

static void add_to_address(struct decoding *decoding, unsigned number, unsigned shift)
{
    decoding->address += decoding->registers[number] << shift;
    decoding->address_inputs |= INPUT(number);
}

static void take_operands(struct decoding *decoding, const struct x86_encoding *encoding)
{
    unsigned modrm = encoding->modrm, sib = encoding->sib, rex = encoding->rex, form = modrm >> 6;
    bool has_index = (modrm & 7) == 4;
    unsigned base = (has_index ? sib : modrm) & 7, index = register_index(sib >> 3, rex & REX_X);

    decoding->size = rex & REX_W ? 8 : encoding->is_narrow ? 2 : 4;
    decoding->variant = bit_field(modrm, 3, 3);
    decoding->first = register_index(modrm >> 3, rex & REX_R);
    decoding->second = form == 3 ? register_index(modrm, rex & REX_B) : NO_REGISTER;
    decoding->address = (uint64_t)encoding->displacement;
    if (form != 0 || base != 5)
        add_to_address(decoding, register_index(base, rex & REX_B), 0);
    else if (!has_index)
        decoding->address += decoding->registers[x86_hooking.program_counter] + encoding->size;
    if (has_index && index != x86_hooking.stack_pointer)
        add_to_address(decoding, index, sib >> 6);
}

/* The first operand gets a function of the second one and of `inputs`. */
static struct operation into_first(const struct decoding *decoding, uint64_t inputs)
{
    if (decoding->second != NO_REGISTER)
        return operation_compute(decoding->first, inputs | INPUT(decoding->second));
    return (struct operation){OPERATION_LOAD, (uint8_t)decoding->first, (uint8_t)decoding->size,
                              inputs, decoding->address};
}

static struct operation move_to_second(const struct decoding *decoding, unsigned source)
{
    if (decoding->second != NO_REGISTER)
        return operation_compute(decoding->second, source == NO_REGISTER ? 0 : INPUT(source));
    return operation_access(false, source, decoding->size, decoding->address);
}

static struct operation update_second(const struct decoding *decoding, uint64_t inputs)
{
    if (decoding->second != NO_REGISTER)
        return operation_compute(decoding->second, inputs | INPUT(decoding->second));
    return (struct operation){OPERATION_UPDATE, NO_REGISTER, (uint8_t)decoding->size, 0,
                              decoding->address};
}

static struct operation decode_integer(struct decoding *decoding, unsigned opcode)
{
    unsigned pair = opcode & ~1U, variant = decoding->variant;
    uint64_t first = INPUT(decoding->first);

    if (opcode == 0x63 || (opcode & ~9U) == TWO_BYTES + 0xb6) { /* MOVSX, MOVZX */
        decoding->size = opcode == 0x63 ? 4 : 1 + (opcode & 1);
        return into_first(decoding, 0);
    }
    if (opcode == 0x69 || opcode == 0x6b || opcode == TWO_BYTES + 0xaf) /* IMUL */
        return into_first(decoding, opcode > TWO_BYTES ? first : 0);
    if (opcode == 0x8d) /* LEA */
        return operation_compute(decoding->first, decoding->address_inputs);
    decoding->size = opcode & 1 ? decoding->size : 1;
    if (opcode >> 3 < COMPARE && !(opcode & 4)) {
        if (opcode >= 0x18 && opcode >> 3 != 4 && decoding->first == decoding->second)
            return operation_compute(decoding->first, 0); /* SBB, SUB or XOR with itself */
        return opcode & 2 ? into_first(decoding, first) : update_second(decoding, first);
    }
    if (pair == 0x88 || (pair == 0xc6 && !variant))
        return move_to_second(decoding, pair == 0x88 ? decoding->first : NO_REGISTER);
    if (pair == 0x8a)
        return into_first(decoding, 0);

    /* Arithmetic with a constant; shifts; NOT and NEG; INC and DEC */
    if ((opcode >> 2 == 0x80 >> 2 && variant != COMPARE) || pair == 0xc0 ||
        opcode >> 2 == 0xd0 >> 2 || (pair == 0xf6 && variant >> 1 == 1) ||
        (pair == 0xfe && variant < 2))
        return update_second(decoding, 0);
    return operation_of(OPERATION_OTHER);
}

static struct operation decode_float(struct decoding *decoding, unsigned opcode, unsigned size)
{
    decoding->size = size;
    decoding->first += FIRST_FLOAT_REGISTER;
    decoding->second += decoding->second == NO_REGISTER ? 0 : FIRST_FLOAT_REGISTER;
    if (opcode == 0x10)
        return into_first(decoding, 0);
    if (opcode == 0x11)
        return move_to_second(decoding, decoding->first);
    if (opcode == 0x58 || opcode == 0x59 || opcode == 0x5c || opcode == 0x5e)
        return into_first(decoding, INPUT(decoding->first));
    return operation_of(OPERATION_OTHER);
}

static struct operation decode(const struct code *code, const uint64_t *registers)
{
    const struct x86_encoding encoding = x86_parse(code, 0);
    struct decoding decoding = {.registers = registers};
    unsigned opcode = encoding.opcode, accumulator = register_index(0, false);

    /* PUSHF would save the trap flag, and POPF load it. */
    if (opcode == 0x9c || opcode == 0x9d || opcode >> 2 == 0xcc >> 2 || opcode == 0xf1 ||
        opcode == TWO_BYTES + 0x05 || opcode == TWO_BYTES + 0x34)
        return operation_of(OPERATION_UNSTEPPABLE);

    /* XCHG locks without a prefix, and 0f ae holds the fences. */
    if (encoding.is_locked || x86_is_conditional_jump(opcode) || opcode >> 1 == 0x86 >> 1 ||
        opcode == TWO_BYTES + 0xae)
        return operation_of(OPERATION_BOUNDARY);
    if (opcode == 0x98 || (opcode >> 3 < COMPARE && (opcode & 6) == 4))
        return operation_compute(accumulator, INPUT(accumulator));
    if (opcode >> 3 == 0xb8 >> 3)
        return operation_compute(register_index(opcode, encoding.rex & REX_B), 0);
    if (encoding.has_segment_base || encoding.has_short_address)
        return operation_of(OPERATION_OTHER);
    take_operands(&decoding, &encoding);
    if (encoding.repeat && opcode > TWO_BYTES) /* scalar SSE: the prefix gives the size */
        return decode_float(&decoding, opcode - TWO_BYTES, encoding.repeat == 0xf2 ? 8 : 4);
    return decode_integer(&decoding, opcode);
}

/* TEST %rax, %rax; JS past the end; ADD %rax, (%rsp) */
static const uint8_t add_result[] = {0x48, 0x85, 0xc0, 0x78, 0x04, 0x48, 0x01, 0x04, 0x24};

const struct stepping_ops x86_stepping = {
    .decode = decode,
    .add_result = {add_result, sizeof(add_result)},
};
