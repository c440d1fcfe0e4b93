#include "arch/frames.h"

#include "arch/x86/instructions.h"
#include "base/vec.h"

enum {
    UCONTEXT_TO_R8 = 40,

    DIRECT_CALL = 0xe8,
    DIRECT_JUMP = 0xe9,
    WRAPPER_SIZE = 32,
};

/* In DWARF's order: rax rdx rcx rbx rsi rdi rbp rsp, r8 to r15, rip. */
static const uint8_t sample_index[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8};
static const uint8_t signal_index[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};

/* The number of exit or rt_sigreturn goes to al, eax or rax; then comes SYSCALL. */
static const struct landmark landmarks[] = {
    {LANDMARK_THREAD_START, 4, {0xb0, 60, 0x0f, 0x05}},
    {LANDMARK_THREAD_START, 7, {0xb8, 60, 0, 0, 0, 0x0f, 0x05}},
    {LANDMARK_SIGNAL_RETURN, 7, {0xb8, 15, 0, 0, 0, 0x0f, 0x05}},
    {LANDMARK_SIGNAL_RETURN, 9, {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05}},
    {LANDMARK_FIBRE_END, 7, {0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24}}, /* rsp = rbx; load rdi */
    {0},
};

/* The size of the indirect CALL that starts at `offset`, or 0 if there is none. */
static size_t indirect_call_size(const struct code *code, size_t offset)
{
    if (code_u8(code, offset) != 0xff || bit_field(code_u8(code, offset + 1), 3, 3) != 2)
        return 0;
    return x86_parse(code, offset).size;
}

static bool follows_call(const struct code *code, size_t offset, unsigned mode)
{
    (void)mode;
    for (size_t size = 2; size <= 7; size++) {
        if (indirect_call_size(code, offset - size) == size)
            return true;
    }
    return code_u8(code, offset - 5) == DIRECT_CALL;
}

/* The target of the direct call or jump that ends at `offset`. */
static size_t direct_target(const struct code *code, size_t offset)
{
    return offset + (size_t)(int32_t)code_u32(code, offset - 4);
}

static size_t call_target(const struct code *code, size_t offset)
{
    return code_u8(code, offset - 5) == DIRECT_CALL ? direct_target(code, offset) : 0;
}

/* The callee may be a PLT stub, or a wrapper that ends by jumping to the function. */
static bool call_may_reach(const struct code *code, size_t offset, size_t lowest, size_t highest)
{
    size_t callee = call_target(code, offset);

    if (!callee || (callee >= lowest && callee <= highest))
        return true;
    for (size_t next = callee; next - callee < WRAPPER_SIZE; next++) {
        size_t target = direct_target(code, next + 5);

        if (code_u16(code, next) == X86_JUMP_THROUGH_TABLE && next - callee < 8)
            return true;
        if (code_u8(code, next) == DIRECT_JUMP && target >= lowest && target <= highest)
            return true;
    }
    return false;
}

static unsigned dwarf_number(uint32_t bits, bool is_extended)
{
    static const uint8_t low_registers[] = {0, 2, 1, 3, 7, 6, 4, 5};

    return is_extended ? 8 + (bits & 7) : low_registers[bits & 7];
}

static void pop(struct instruction *instruction, unsigned number, unsigned base)
{
    instruction->is_load = true;
    instruction->base = (uint8_t)base;
    instruction_transfer(instruction, number);
    instruction_sum(instruction, X86_RSP, base, 8);
}

static void push(struct instruction *instruction, unsigned number)
{
    instruction_transfer(instruction, number);
    instruction_address(instruction, X86_RSP, -8, true, true);
}

/* The register that a displacement alone is added to, or UNKNOWN_VALUE. */
static unsigned address_base(const struct x86_encoding *encoding)
{
    bool has_index = (encoding->modrm & 7) == 4 && (encoding->sib != 0x24 || encoding->rex & REX_X);

    return has_index || encoding->relative_field
               ? UNKNOWN_VALUE
               : dwarf_number(encoding->modrm, encoding->rex & REX_B);
}

/* Of the values that these compute, only copies and sums with a constant are followed. */
static void decode_with_operands(const struct x86_encoding *encoding,
                                 struct instruction *instruction)
{
    unsigned opcode = encoding->opcode, modrm = encoding->modrm, variant = bit_field(modrm, 3, 3);
    unsigned first = dwarf_number(variant, encoding->rex & REX_R);
    unsigned second = modrm >> 6 == 3 ? dwarf_number(modrm, encoding->rex & REX_B) : NO_REGISTER;
    bool is_wide = encoding->rex & REX_W, is_whole = is_wide && second != NO_REGISTER;

    if (opcode == 0x81 || opcode == 0x83) { /* arithmetic with a constant; variant 7 is CMP */
        bool is_sum = is_whole && (variant == 0 || variant == 5);

        if (variant != 7)
            instruction_sum(instruction, second, is_sum ? second : UNKNOWN_VALUE,
                            with_sign((uint32_t)encoding->immediate, variant == 0));
    } else if (opcode == 0x89) { /* MOV */
        instruction_sum(instruction, second, is_whole ? first : UNKNOWN_VALUE, 0);
    } else if (opcode == 0x8b || opcode == TWO_BYTES + 0xaf) { /* MOV, IMUL */
        instruction_sum(instruction, first, is_whole && opcode == 0x8b ? second : UNKNOWN_VALUE, 0);
    } else if (opcode == 0x8d) { /* LEA */
        instruction_sum(instruction, first, is_wide ? address_base(encoding) : UNKNOWN_VALUE,
                        encoding->displacement);
    } else if (opcode < 0x38 && (opcode & 5) == 1) { /* arithmetic */
        instruction_sum(instruction, opcode & 2 ? first : second, UNKNOWN_VALUE, 0);
    } else if (opcode == 0xff && variant == 6) {
        push(instruction, NO_REGISTER);
    } else if (opcode == 0xff && variant >= 2) {
        instruction->flow = variant == 2 ? FLOW_CALL : FLOW_STOP;
    }
}

/* INT3, HLT and UD2, and the rare ways to jump or to move the stack pointer. */
static bool ends_scan(unsigned opcode)
{
    static const unsigned opcodes[] = {
        0xcc, 0xf4, TWO_BYTES + 0x0b, 0x8f, 0x94, 0x9c, 0x9d, 0xc2, 0xc8, 0xca, 0xcb, 0xcf};

    return array_find(known, opcodes, *known == opcode);
}

static void decode_opcode(const struct x86_encoding *encoding, struct instruction *instruction)
{
    unsigned opcode = encoding->opcode;
    bool is_branch = x86_is_conditional_jump(opcode);

    if (opcode >> 3 == 0x50 >> 3) {
        push(instruction, dwarf_number(opcode, encoding->rex & REX_B));
    } else if (opcode == 0x68 || opcode == 0x6a) {
        push(instruction, NO_REGISTER);
    } else if (opcode >> 3 == 0x58 >> 3) {
        pop(instruction, dwarf_number(opcode, encoding->rex & REX_B), X86_RSP);
    } else if (opcode == 0xc9) { /* LEAVE */
        pop(instruction, X86_RBP, X86_RBP);
    } else if (opcode == 0xc3 || (opcode == 0xff && encoding->modrm == 0x25)) {
        /* RET, or a tail call through the GOT */
        pop(instruction, X86_RIP, X86_RSP);
        instruction->flow = FLOW_RETURN;
        instruction->through = X86_RIP;
    } else if (opcode == DIRECT_CALL) {
        instruction->flow = FLOW_CALL;
    } else if (is_branch || opcode == 0xeb || opcode == DIRECT_JUMP) {
        instruction_jump(instruction, (int32_t)(encoding->size + (uint32_t)encoding->immediate));
        instruction->is_conditional = is_branch;
    } else {
        decode_with_operands(encoding, instruction);
    }
}

static struct instruction decode(const struct code *code, size_t offset, unsigned mode)
{
    struct x86_encoding encoding = x86_parse(code, offset);
    struct instruction instruction = instruction_of_size(encoding.size);

    (void)mode;
    if (!encoding.size || (!encoding.is_vector && ends_scan(encoding.opcode)))
        instruction.flow = FLOW_STOP;
    else if (!encoding.is_vector)
        decode_opcode(&encoding, &instruction);
    return instruction;
}

const struct frame_ops x86_frames = {
    .register_count = 17,
    .stack_pointer = X86_RSP,
    .program_counter = X86_RIP,
    .link_register = NO_REGISTER,
    .frame_pointer = X86_RBP,
    .preserved = 0xf048,
    .plt_push_end = 11,
    .least_throw_frame = 8, /* its CFA is two words above the frame pointer */
    .sample_index = sample_index,
    .signal_index = signal_index,
    .signal_registers_offset = UCONTEXT_TO_R8,
    .landmarks = landmarks,
    .follows_call = follows_call,
    .call_may_reach = call_may_reach,
    .call_target = call_target,
    .decode = decode,
    .has_partial_decoder = true,
};
