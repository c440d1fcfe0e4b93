#include "arch/probing.h"

#include "arch/x86/instructions.h"

static void classify(const struct x86_encoding *encoding, struct probed_instruction *probed)
{
    unsigned opcode = encoding->opcode, action = bit_field(encoding->modrm, 3, 3);
    uint8_t operand = (uint8_t)((encoding->modrm & 7) | (encoding->rex & 1) << 3);
    bool is_on_registers = encoding->modrm >> 6 == 3;

    probed->is_conditional = x86_is_conditional_jump(opcode);
    if (probed->is_conditional || opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb) {
        probed->flow = opcode == 0xe8 ? FLOW_CALL : FLOW_JUMP;
        probed->distance = (int32_t)(probed->size + (uint32_t)encoding->immediate);
    } else if (opcode == 0xc2 || opcode == 0xc3) {
        probed->flow = FLOW_RETURN;
    } else if (opcode == 0xff && (action == 2 || action == 4)) {
        probed->flow = action == 2 ? FLOW_CALL : FLOW_INDIRECT;
        probed->is_switch = encoding->is_untracked;
        probed->jump_register = is_on_registers ? operand : NO_REGISTER;
        if (encoding->modrm == 0x24 && (encoding->sib & 0xc7) == 0xc5)
            probed->table = (uint32_t)encoding->displacement;
    } else if (opcode == 0xcc || opcode == 0xf4 || opcode == 0x0f0b) { /* INT3, HLT, UD2 */
        probed->flow = FLOW_STOP;
    } else if (opcode == 0x01 && is_on_registers && encoding->rex & REX_W) { /* ADD */
        probed->sum_register = operand;
    }
    /* The kernel does not step an instruction with LOCK or with ES, CS, SS or DS. */
    probed->is_probeable = opcode && !encoding->is_vector && !encoding->is_locked &&
                           !encoding->has_null_segment && probed->flow != FLOW_STOP;
}

static struct probed_instruction decode(const struct code *code, size_t offset)
{
    struct x86_encoding encoding = x86_parse(code, offset);
    struct probed_instruction probed = {.size = encoding.size,
                                        .relative_field = encoding.relative_field,
                                        .sum_register = NO_REGISTER,
                                        .jump_register = NO_REGISTER};

    if (encoding.size)
        classify(&encoding, &probed);
    return probed;
}

const struct probing_ops x86_probing = {
    .result = "%ax",
    .return_address = "+0(%sp)",
    .program_counter = "%ip",
    .goroutine = "%r14",
    .alignment = 1,
    .call_size = 5,
    .call_pushes = 8,
    .decode = decode,
};
