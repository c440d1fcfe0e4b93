/* Encodings: Intel 64 and IA-32 Architectures Software Developer's Manual, volume 2, appendix A. */
#include "arch/stepping.h"

#include "arch/hooking.h"
#include "arch/x86/instructions.h"

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    TWO_BYTES = 0x0f00, /* added to the second byte of such an opcode */
    COMPARE = 7,        /* among the eight arithmetic operations */
};

struct decoding {
    const struct code *code;
    const uint64_t *registers;
    size_t next;
    unsigned rex;
    unsigned size;       /* of the operands */
    unsigned float_size; /* that a prefix gives to a scalar SSE instruction; or 0 */
    bool is_locked;
    bool has_other_base; /* FS, GS or 32-bit addresses */

    /* From the ModRM byte. `second` is NO_REGISTER for memory. */
    unsigned variant, first, second;
    uint64_t address, address_inputs;
};

static unsigned register_index(uint32_t bits, bool is_extended)
{
    static const uint8_t indexes[] = {10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0};

    return indexes[8 * is_extended + (bits & 7)];
}

static unsigned take_opcode(struct decoding *decoding)
{
    unsigned byte;

    for (;;) {
        byte = code_u8(decoding->code, decoding->next++);
        if (byte == 0x66)
            decoding->size = 2;
        else if (byte == 0xf2 || byte == 0xf3)
            decoding->float_size = byte == 0xf2 ? 8 : 4;
        else if (byte == 0xf0)
            decoding->is_locked = true;
        else if (byte == 0x64 || byte == 0x65 || byte == 0x67)
            decoding->has_other_base = true;
        else if (byte >> 4 == 4)
            decoding->rex = byte;
        else if ((byte & 0xe7) != 0x26) /* the other segments mean nothing */
            break;
    }
    decoding->size = decoding->rex & REX_W ? 8 : decoding->size;
    return byte == TWO_BYTES >> 8 ? TWO_BYTES + code_u8(decoding->code, decoding->next++) : byte;
}

static void add_to_address(struct decoding *decoding, unsigned number, unsigned shift)
{
    decoding->address += decoding->registers[number] << shift;
    decoding->address_inputs |= INPUT(number);
}

static void take_operands(struct decoding *decoding, unsigned constant_size)
{
    const struct code *code = decoding->code;
    size_t end = decoding->next + x86_operand_size(code, decoding->next);
    uint32_t operands = code_u8(code, decoding->next), scaled = code_u8(code, decoding->next + 1);
    unsigned form = operands >> 6, has_index = (operands & 7) == 4;
    unsigned base = (has_index ? scaled : operands) & 7;
    unsigned index = register_index(scaled >> 3, decoding->rex & REX_X);
    bool lacks_base = form == 0 && base == 5;

    decoding->variant = bit_field(operands, 3, 3);
    decoding->first = register_index(operands >> 3, decoding->rex & REX_R);
    decoding->second = form == 3 ? register_index(operands, decoding->rex & REX_B) : NO_REGISTER;
    if (form == 1)
        decoding->address = (uint64_t)(int8_t)code_u8(code, end - 1);
    else if (form == 2 || lacks_base)
        decoding->address = (uint64_t)(int32_t)code_u32(code, end - 4);
    if (!lacks_base)
        add_to_address(decoding, register_index(base, decoding->rex & REX_B), 0);
    else if (!has_index)
        decoding->address += decoding->registers[x86_hooking.program_counter] + end + constant_size;
    if (has_index && index != x86_hooking.stack_pointer)
        add_to_address(decoding, index, scaled >> 6);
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

static unsigned constant_size(unsigned opcode, unsigned size)
{
    if (opcode == 0x81 || opcode == 0xc7 || opcode == 0x69)
        return size == 2 ? 2 : 4;
    return opcode == 0x80 || opcode == 0x83 || opcode == 0xc0 || opcode == 0xc1 || opcode == 0xc6 ||
           opcode == 0x6b;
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

static struct operation decode_float(struct decoding *decoding, unsigned opcode)
{
    decoding->size = decoding->float_size;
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
    struct decoding decoding = {code, registers, .size = 4};
    unsigned opcode = take_opcode(&decoding), accumulator = register_index(0, false);

    /* PUSHF would save the trap flag, and POPF load it. */
    if (opcode == 0x9c || opcode == 0x9d || opcode >> 2 == 0xcc >> 2 || opcode == 0xf1 ||
        opcode == TWO_BYTES + 0x05 || opcode == TWO_BYTES + 0x34)
        return operation_of(OPERATION_UNSTEPPABLE);

    /* Jcc; LOOP; XCHG; the fences */
    if (decoding.is_locked || opcode >> 4 == 7 || opcode >> 4 == (TWO_BYTES + 0x80) >> 4 ||
        opcode >> 2 == 0xe0 >> 2 || opcode >> 1 == 0x86 >> 1 || opcode == TWO_BYTES + 0xae)
        return operation_of(OPERATION_BOUNDARY);
    if (opcode == 0x98 || (opcode >> 3 < COMPARE && (opcode & 6) == 4))
        return operation_compute(accumulator, INPUT(accumulator));
    if (opcode >> 3 == 0xb8 >> 3)
        return operation_compute(register_index(opcode, decoding.rex & REX_B), 0);
    if (decoding.has_other_base)
        return operation_of(OPERATION_OTHER);
    take_operands(&decoding, constant_size(opcode, decoding.size));
    return decoding.float_size && opcode > TWO_BYTES ? decode_float(&decoding, opcode - TWO_BYTES)
                                                     : decode_integer(&decoding, opcode);
}

/* TEST %rax, %rax; JS past the end; ADD %rax, (%rsp) */
static const uint8_t add_result[] = {0x48, 0x85, 0xc0, 0x78, 0x04, 0x48, 0x01, 0x04, 0x24};

const struct stepping_ops x86_stepping = {
    .decode = decode,
    .add_result = {add_result, sizeof(add_result)},
};
