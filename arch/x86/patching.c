/* Encodings: Intel 64 and IA-32 Architectures Software Developer's Manual, volume 2. */
#include "arch/x86/patching.h"

enum {
    JUMP = 0xe9,
    ACTION_JUMP = 4, /* of opcode 0xff */
    ACTION_PUSH = 6,
};

static struct scanned_instruction decode(const struct code *code, size_t offset, uint64_t address)
{
    struct scanned_instruction scanned = {.plain = x86_probing.decode(code, offset)};
    const struct x86_encoding encoding = x86_parse(code, offset);
    const unsigned opcode = encoding.opcode, modrm = encoding.modrm, rex = encoding.rex;

    (void)address;
    scanned.is_padding = encoding.repeat != 0xf3 /* PAUSE */ &&
                         (opcode == TWO_BYTES + 0x1f || (opcode == 0x90 && !rex) ||
                          (opcode == 0xcc && encoding.size == 1));
    scanned.is_landing_pad = code_u32(code, offset) == X86_ENDBR64;
    scanned.is_system_call =
        opcode == TWO_BYTES + 0x05 || (opcode == 0xcd && (uint8_t)encoding.immediate == 0x80);
    scanned.plain.is_switch |= scanned.plain.table != 0;

    /* MOV to %rsp, from memory or from a register that is not the frame pointer */
    scanned.changes_stacks =
        (opcode == 0x89 && (modrm & 0xc7) == 0xc4 && !(rex & REX_B) && modrm != 0xec) ||
        (opcode == 0x8b && (modrm & 0x38) == 0x20 && !(rex & REX_R));
    return scanned;
}

void x86_put_relative(struct mover *mover, uint16_t opcode, uint64_t target)
{
    buffer_put(mover->stub, &opcode, opcode >> 8 ? 2 : 1);
    buffer_put_u32(mover->stub, (uint32_t)(target - (mover_position(mover) + 4)));
}

static void put_jump(struct buffer *bytes, uint64_t from, uint64_t to, bool is_short)
{
    uint32_t distance = (uint32_t)(to - from) - (is_short ? 2 : X86_JUMP_SIZE);

    buffer_put(bytes, is_short ? "\xeb" : "\xe9", 1);
    buffer_put(bytes, &distance, is_short ? 1 : 4);
}

static uint8_t *copy(struct mover *mover, const struct probed_instruction *decoded, size_t offset)
{
    size_t field = decoded->relative_field;
    uint32_t moved = code_u32(&mover->code, offset + field) +
                     (uint32_t)(mover->address + offset - mover_position(mover));
    uint8_t *bytes = memcpy(buffer_extend(mover->stub, decoded->size), mover->code.bytes + offset,
                            decoded->size);

    if (field)
        memcpy(bytes + field, &moved, sizeof(moved));
    return bytes;
}

/* Copies an indirect call or jump with another action. The stack pointer has moved meanwhile. */
static bool copy_as(struct mover *mover, const struct probed_instruction *decoded, size_t offset,
                    unsigned action)
{
    const struct x86_encoding encoding = x86_parse(&mover->code, offset);
    const unsigned form = encoding.modrm;

    if (encoding.opcode != 0xff || code_u8(&mover->code, offset) == 0x66 ||
        (!(encoding.rex & REX_B) && (form & 7) == 4 && (form >> 6 == 3 || (encoding.sib & 7) == 4)))
        return false;
    copy(mover, decoded, offset)[encoding.prefix_count + 1] =
        (uint8_t)((form & 0xc7) | action << 3);
    return true;
}

/* The condition of a conditional jump, or -1 for LOOP and JRCXZ. */
static int condition_of(const struct code *code, size_t offset)
{
    unsigned opcode = x86_parse(code, offset).opcode;

    return opcode > TWO_BYTES || opcode >> 4 == 7 ? (int)(opcode & 15) : -1;
}

static bool put_call(struct mover *mover, size_t offset, const struct agent_call *call)
{
    const struct probed_instruction decoded = x86_probing.decode(&mover->code, offset);
    struct buffer *stub = mover->stub;
    bool skips = call->is_at_branch && decoded.is_conditional;

    if (skips)
        buffer_put(stub, (uint8_t[]){0x70 | ((condition_of(&mover->code, offset) & 15) ^ 1), 0}, 2);

    size_t start = stub->size;

    buffer_put(stub, "\x48\x8d\x64\x24\x80", 5); /* LEA -128(%rsp), %rsp */
    if (!call->takes_target) {
        buffer_put(stub, "\x68", 1); /* PUSH */
        buffer_put_u32(stub, call->operand);
    } else if (!copy_as(mover, &decoded, offset, ACTION_PUSH)) {
        return false;
    }
    buffer_put(stub, "\x68", 1);
    buffer_put_u32(stub, call->tag);
    x86_put_relative(mover, 0x15ff, call->thunk_slot);
    buffer_put(stub, "\x48\x8d\xa4\x24\x90\0\0", 8); /* LEA 144(%rsp), %rsp */
    if (skips)
        stub->bytes[start - 1] = (uint8_t)(stub->size - start);
    return true;
}

static bool move(struct mover *mover, size_t offset)
{
    const struct probed_instruction decoded = x86_probing.decode(&mover->code, offset);
    uint64_t address = mover->address + offset,
             target = mover->target ?: address + (uint64_t)(int64_t)decoded.distance;
    int condition = condition_of(&mover->code, offset);

    if (decoded.flow == FLOW_CALL) {
        x86_put_relative(mover, X86_PUSH_THROUGH_TABLE,
                         mover_position(mover) + 6 +
                             (decoded.distance ? X86_JUMP_SIZE : decoded.size));
        if (decoded.distance)
            x86_put_relative(mover, JUMP, target);
        else if (!copy_as(mover, &decoded, offset, ACTION_JUMP))
            return false;
        buffer_put_u64(mover->stub, address + decoded.size);
    } else if (decoded.flow == FLOW_JUMP && !decoded.is_conditional) {
        x86_put_relative(mover, JUMP, target);
    } else if (decoded.flow == FLOW_JUMP && condition >= 0) {
        x86_put_relative(mover, (uint16_t)(0x800f | condition << 8), target);
    } else if (decoded.flow == FLOW_JUMP || code_u16(&mover->code, offset) == 0xf8c7) { /* XBEGIN */
        return false;
    } else {
        copy(mover, &decoded, offset);
    }
    return true;
}

const struct patching_ops x86_patching = {
    .jump_size = X86_JUMP_SIZE,
    .function_alignment = 16,
    .short_reach = {126},
    .reach = 1 << 30,
    .clock_name = "__vdso_clock_gettime",
    .decode = decode,
    .put_jump = put_jump,
    .put_call = put_call,
    .move = move,
};
