/* Encodings: ARMv7-A Reference Manual, A5 and A8. Code starts at a multiple of 4. */
#include "arch/arm/patching.h"

enum {
    PC_AHEAD = 8,
};

/* LDR pc, from the next word. It is also a linker's veneer from ARM to Thumb code. */
#define LITERAL_JUMP 0xe51ff004

static bool is_direct_call(uint32_t word)
{
    return (word & 0x0f000000) == 0x0b000000 || word >> 25 == 0x7d;
}

static struct scanned_instruction decode(const struct code *code, size_t offset, uint64_t address)
{
    if (address & 1)
        return thumb_scan(code, offset);

    uint32_t word = code_u32(code, offset);
    struct scanned_instruction scanned = {.plain = arm_probing.decode(code, offset),
                                          .changes_mode = word >> 25 == 0x7d,
                                          .is_padding = word == 0xe320f000 || word == 0xe1a00000,
                                          .is_system_call = (word & 0x0f000000) == 0x0f000000};

    if (scanned.changes_mode)
        scanned.plain.distance =
            PC_AHEAD + 4 * signed_bit_field(word, 0, 24) + 2 * (int32_t)bit_field(word, 24, 1);
    if (scanned.plain.flow == FLOW_RETURN && scanned.plain.stack_pointer.base)
        scanned.plain.moves_stack_freely = true;
    return scanned;
}

struct inline_data arm_find_table(const struct code *code, size_t table, uint32_t address,
                                  address_vec *targets)
{
    size_t end = table, limit = code->size;

    for (; table % 4 == 0 && end + 4 <= limit; end += 4) {
        uint32_t word = code_u32(code, end);
        size_t relative = ((uint32_t)table + word) & ~1U, absolute = (word - (address & ~1U)) & ~1U;
        size_t target = absolute < code->size ? absolute : relative;

        if (target >= code->size || (word & 1) != (address & 1) ||
            (target >= table && target <= end))
            break;
        limit = target > table && target < limit ? target : limit;
        vec_push(targets, target);
    }
    return (struct inline_data){table, end - table};
}

static struct inline_data find_data(const struct code *code, size_t offset, uint64_t address,
                                    address_vec *targets)
{
    if (address & 1)
        return thumb_find_data(code, offset, (uint32_t)address, targets);

    struct probed_instruction load = arm_probing.decode(code, offset);

    if ((code_u32(code, offset) & 0x0ffffff0) == 0x079ff100) /* LDR pc, [pc, Rm, LSL #2] */
        return arm_find_table(code, offset + PC_AHEAD, (uint32_t)address, targets);
    return (struct inline_data){offset + (size_t)load.literal_distance, load.literal_size};
}

static void put_jump(struct buffer *bytes, uint64_t from, uint64_t to, bool is_short)
{
    if (is_short)
        buffer_put(bytes, &(uint16_t){0xe000 | bit_field((uint32_t)(to - from - 4), 1, 11)}, 2);
    else if (from & 1)
        thumb_put_wide(bytes, thumb_branch(from, to));
    else
        buffer_put_u32(bytes, arm_branch(ARM_ALWAYS, from, to));
}

/* MOVW, MOVT */
static void put_constant(struct buffer *stub, unsigned target, uint32_t value)
{
    for (uint32_t top = 0; top < 2; top++, value >>= 16)
        buffer_put_u32(stub, 0xe3000000 | top << 22 | bit_field(value, 12, 4) << 16 | target << 12 |
                                 (value & 0xfff));
}

/* Skips `count` instructions unless the condition of `word` holds. */
static void put_skip(struct buffer *stub, uint32_t word, unsigned count)
{
    if (word >> 28 < ARM_ALWAYS)
        buffer_put_u32(stub, arm_branch(word >> 28 ^ 1, 0, 4 + 4 * count));
}

/* Loads r1 with the target of a LITERAL_JUMP, which the loader may have relocated. */
static void put_literal_load(struct mover *mover, size_t offset)
{
    put_constant(mover->stub, 1, (uint32_t)(mover->address + offset + 4));
    buffer_put_u32(mover->stub, 0xe5911000);
}

static bool put_call(struct mover *mover, size_t offset, const struct agent_call *call)
{
    if (mover->address & 1)
        return thumb_put_call(mover, offset, call);

    const uint32_t word = code_u32(&mover->code, offset);
    struct buffer *stub = mover->stub;

    if (call->is_at_branch)
        put_skip(stub, word, call->takes_target ? 8 : 9);
    buffer_put_u32(stub, 0xe92d4003); /* PUSH {r0, r1, lr} */
    if (!call->takes_target)
        put_constant(stub, 1, call->operand);
    else if (word == LITERAL_JUMP)
        put_literal_load(mover, offset);
    else
        buffer_put_u32(stub, 0xe1a01000 | (word & 15)); /* MOV r1 */
    put_constant(stub, 0, call->tag);
    put_constant(stub, ARM_LR, (uint32_t)call->thunk);
    buffer_put_u32(stub, 0xe12fff3e); /* BLX lr */
    buffer_put_u32(stub, 0xe8bd4003);

    /* BX, or MOV to the program counter */
    return !call->takes_target || word == LITERAL_JUMP || (word & 0x0ffffff0) == 0x012fff10 ||
           (word & 0x0ffffff0) == 0x01a0f000;
}

/* A mask of the register fields in which the instruction reads the program counter. */
static uint32_t fields_with_pc(uint32_t word)
{
    const unsigned group = bit_field(word, 25, 3);
    bool is_odd = group == 0 && (word & 0x90) == 0x90; /* multiplications and narrow transfers */
    bool is_data = group < 2 && !is_odd && (word & 0x01900000) != 0x01000000;
    bool is_indexed = group == 3 && !(word & 0x10);
    bool has_base =
        is_data || is_indexed || (is_odd && word & 0x60) || group == 2 || group == 4 || group == 6;
    bool has_operand = (is_data && group == 0) || is_indexed;

    return (has_base && bit_field(word, 16, 4) == ARM_PC ? 0xf0000 : 0) |
           (has_operand && (word & 15) == ARM_PC ? 15 : 0);
}

/* A spare register stands in for the program counter. */
static bool move_pc_user(struct buffer *stub, uint32_t word, uint32_t pc)
{
    const uint32_t fields = fields_with_pc(word), target = bit_field(word, 12, 4);
    const unsigned group = bit_field(word, 25, 3), base = bit_field(word, 16, 4);
    const unsigned operand = group == 0 || group == 3 ? word & 15 : ARM_PC;
    const unsigned spare = arm_spare_register(target, target | 1, fields & 15 ? base : operand);

    buffer_put_u32(stub, 0xe52d0004 | spare << 12); /* PUSH */
    put_constant(stub, spare, pc);
    buffer_put_u32(stub, (word & ~fields) | (fields & spare * 0x10001));
    buffer_put_u32(stub, 0xe49d0004 | spare << 12);
    return group == 6 || (group != 4 && target != ARM_PC && target != ARM_SP && base != ARM_SP &&
                          operand != ARM_SP);
}

static bool move(struct mover *mover, size_t offset)
{
    if (mover->address & 1)
        return thumb_move(mover, offset);

    const struct scanned_instruction decoded = decode(&mover->code, offset, 0);
    const uint32_t word = code_u32(&mover->code, offset),
                   address = (uint32_t)(mover->address + offset);
    const uint32_t target = address + (uint32_t)decoded.plain.distance + decoded.changes_mode;
    struct buffer *stub = mover->stub;

    if (decoded.plain.flow == FLOW_CALL) {
        put_skip(stub, word, is_direct_call(word) ? 4 : 3);
        put_constant(stub, ARM_LR, address + 4);
        if (!is_direct_call(word)) {
            buffer_put_u32(stub, 0xe12fff10 | (word & 15)); /* BX */
            return (word & 15) != ARM_LR;
        }
        buffer_put_u32(stub, LITERAL_JUMP);
        buffer_put_u32(stub, target);
    } else if (word == LITERAL_JUMP) {
        buffer_put_u32(stub, 0xe92d0006); /* PUSH {r1, r2} */
        put_literal_load(mover, offset);
        buffer_put_u32(stub, 0xe58d1004); /* STR r1, [sp, #4] */
        buffer_put_u32(stub, 0xe8bd8002); /* POP {r1, pc} */
    } else if (decoded.plain.flow == FLOW_JUMP) {
        buffer_put_u32(stub,
                       arm_branch(word >> 28, mover_position(mover), mover->target ?: target));
        return (uint32_t)decoded.plain.distance + (16 << 20) < 32 << 20;
    } else if (word >> 28 <= ARM_ALWAYS && fields_with_pc(word)) {
        return move_pc_user(stub, word, address + PC_AHEAD);
    } else {
        buffer_put_u32(stub, word);
        return word != 0xe12fff1f; /* BX pc */
    }
    return true;
}

const struct patching_ops arm_patching = {
    .jump_size = 4,
    .function_alignment = 4,
    .short_reach = {0, 510},
    .reach = 15 << 20,
    .clock_name = "__vdso_clock_gettime",
    .decode = decode,
    .find_data = find_data,
    .put_jump = put_jump,
    .put_call = put_call,
    .move = move,
};
