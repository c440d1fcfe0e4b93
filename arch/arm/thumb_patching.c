/* Encodings: ARMv7-A Reference Manual, A6 and A8. Code starts at a multiple of 4. */
#include "arch/arm/patching.h"

enum {
    PC_AHEAD = 4,
    NOP = 0xbf00,
    IT = 0xbf00,
};

static uint32_t wide_at(const struct code *code, size_t offset)
{
    return code_u16(code, offset) << 16 | code_u16(code, offset + 2);
}

static void put_narrow(struct buffer *stub, uint32_t half)
{
    buffer_put(stub, &(uint16_t){(uint16_t)half}, 2);
}

void thumb_put_wide(struct buffer *stub, uint32_t instruction)
{
    buffer_put_u32(stub, rotate_right(instruction, 16));
}

uint32_t thumb_branch(uint64_t from, uint64_t to)
{
    uint32_t distance = (uint32_t)(to - from - PC_AHEAD), is_forward = !(distance >> 31);

    return 0xf0009000 | !is_forward << 26 | bit_field(distance, 12, 10) << 16 |
           (bit_field(distance, 23, 1) ^ is_forward) << 13 |
           (bit_field(distance, 22, 1) ^ is_forward) << 11 | bit_field(distance, 1, 11);
}

/* MOVW, MOVT */
static void put_constant(struct buffer *stub, unsigned target, uint32_t value)
{
    for (uint32_t top = 0; top < 2; top++, value >>= 16)
        thumb_put_wide(stub, 0xf2400000 | top << 23 | bit_field(value, 11, 1) << 26 |
                                 bit_field(value, 12, 4) << 16 | bit_field(value, 8, 3) << 12 |
                                 target << 8 | (value & 0xff));
}

struct scanned_instruction thumb_scan(const struct code *code, size_t offset)
{
    const struct instruction decoded = thumb_decode(code, offset);
    const uint32_t word = wide_at(code, offset), half = word >> 16;
    struct scanned_instruction scanned = {
        .plain = probed_instruction_from(&decoded, &arch_arm, NULL),
        .conditional_after = decoded.conditional_after,
        .is_padding = half == NOP || half == 0x46c0 || word == 0xf3af8000,
        .is_system_call = half >> 8 == 0xdf};

    if (!half) /* MOVS r0, r0 */
        scanned.plain.flow = FLOW_NEXT;
    if (decoded.flow == FLOW_CALL && decoded.size == 4) {
        scanned.changes_mode = !bit_field(word, 12, 1);
        scanned.plain.distance =
            thumb_branch_offset(word) + PC_AHEAD - (scanned.changes_mode ? (int32_t)offset & 2 : 0);
    }
    if (decoded.flow == FLOW_INDIRECT && decoded.size == 2)
        scanned.plain.jump_register = decoded.through;
    if (half >> 8 == 0x44) /* ADD of a register */
        scanned.plain.sum_register = decoded.target;
    if (decoded.flow == FLOW_RETURN && decoded.is_load && decoded.base != ARM_SP)
        scanned.plain.moves_stack_freely = true;
    return scanned;
}

/* TBB and TBH. The table ends where the first of its targets begins. */
static struct inline_data find_branch_table(const struct code *code, size_t table, size_t width,
                                            address_vec *targets)
{
    size_t end = table;

    for (size_t limit = code->size; end < limit; end += width) {
        size_t target = table + 2 * (size_t)(width == 1 ? code_u8 : code_u16)(code, end);

        if (target < end + width || target >= code->size)
            break;
        limit = target < limit ? target : limit;
        vec_push(targets, target);
    }
    return (struct inline_data){table, end - table + (end & 1)};
}

struct inline_data thumb_find_data(const struct code *code, size_t offset, uint32_t address,
                                   address_vec *targets)
{
    const uint32_t word = wide_at(code, offset), half = word >> 16;
    const size_t pc = (offset + PC_AHEAD) & ~(size_t)3;
    const bool is_ahead = bit_field(word, 23, 1),
               is_wide_address = (word & 0xfbff8000) == 0xf20f0000;

    if (half >> 11 == 0x09) /* LDR */
        return (struct inline_data){pc + 4 * (half & 0xff), 4};
    if ((word & 0xffffffe0) == 0xe8dff000)
        return find_branch_table(code, offset + PC_AHEAD, word & 0x10 ? 2 : 1, targets);
    if ((half & 0xfe1f) == 0xf81f)
        return (struct inline_data){pc + (size_t)with_sign(word & 0xfff, is_ahead),
                                    half & 0x40 ? 4 : 2};
    if ((half & 0xff7f) == 0xe95f ||
        ((half & 0xff3f) == 0xed1f && (word & 0xe00) == 0xa00)) /* LDRD, VLDR */
        return (struct inline_data){pc + (size_t)with_sign(4 * (word & 0xff), is_ahead),
                                    half & 0x400 && !(word & 0x100) ? 4 : 8};
    if (half >> 11 != 0x14 && !is_wide_address)
        return (struct inline_data){0};

    /* ADR, of a jump table or before an LDRD. With an odd result it gives a function. */
    size_t place = pc + (is_wide_address ? bit_field(word, 26, 1) << 11 |
                                               bit_field(word, 12, 3) << 8 | (word & 0xff)
                                         : 4 * (half & 0xff));
    uint32_t next = wide_at(code, offset + (is_wide_address ? 4 : 2));

    if ((next & 0xfff00ff0) == 0xf8500020) /* LDR Rt, [Rn, Rm, LSL #2] */
        return arm_find_table(code, place, address, targets);
    return (struct inline_data){place, place % 4 ? 0 : 8};
}

/* Begins a branch that is taken unless the instruction's condition holds. Returns its end, or 0. */
static size_t begin_skip(struct mover *mover, size_t offset)
{
    const struct instruction decoded = thumb_decode(&mover->code, offset);
    const uint32_t half = code_u16(&mover->code, offset);
    unsigned condition = decoded.is_conditional ? bit_field(half, decoded.size == 2 ? 8 : 6, 4)
                         : mover->state         ? mover->state >> 4
                                                : ARM_ALWAYS;

    if ((half & 0xf500) == 0xb100) /* CBZ, CBNZ */
        put_narrow(mover->stub, (half ^ 0x0800) & 0xfd07);
    else if (condition < ARM_ALWAYS)
        put_narrow(mover->stub, 0xd000 | (condition ^ 1) << 8);
    else
        return 0;
    return mover->stub->size;
}

static void end_skip(struct buffer *stub, size_t start)
{
    if (start)
        stub->bytes[start - 2] |=
            (uint8_t)((stub->size - start - 2) / 2 << (stub->bytes[start - 1] >> 4 == 0xd ? 0 : 3));
}

bool thumb_put_call(struct mover *mover, size_t offset, const struct agent_call *call)
{
    const uint32_t half = code_u16(&mover->code, offset);
    const size_t skip = call->is_at_branch ? begin_skip(mover, offset) : 0;
    struct buffer *stub = mover->stub;

    put_narrow(stub, 0xb503); /* PUSH {r0, r1, lr} */
    if (call->takes_target)
        put_narrow(stub, 0x4601 | (half & 0x78)); /* MOV r1 */
    else
        put_constant(stub, 1, call->operand);
    put_constant(stub, 0, call->tag);
    put_constant(stub, ARM_LR, (uint32_t)call->thunk);
    put_narrow(stub, 0x47f0); /* BLX lr */
    thumb_put_wide(stub, 0xe8bd4003);
    end_skip(stub, skip);
    return !call->takes_target || (half & 0xff87) == 0x4700;
}

/* Loads, ADR and the forms with a high register, whose operand may be the program counter. */
static bool reads_pc(uint32_t first, bool is_wide)
{
    if (!is_wide)
        return first >> 11 == 0x09 || first >> 11 == 0x14 || (first & 0xfc78) == 0x4478 ||
               (first & 0xfe87) == 0x4487;
    return (first & 15) == ARM_PC && ((first & 0xfe00) == 0xf800 || (first & 0xfe40) == 0xe840 ||
                                      (first & 0xfe00) == 0xec00 || (first & 0xfb50) == 0xf200);
}

/* Where a constant will not do, a spare register stands in for the program counter. */
static bool move_pc_user(struct buffer *stub, uint32_t word, bool is_wide, uint32_t pc)
{
    const uint32_t half = word >> 16, low = half >> 8 & 7;
    const unsigned first = is_wide ? bit_field(word, 12, 4) : (half >> 4 & 8) | (half & 7);
    const unsigned second = is_wide ? bit_field(word, 8, 4) : first;
    const unsigned spare = arm_spare_register(first, second, second);

    if (half >> 11 == 0x09 || half >> 11 == 0x14) { /* LDR, ADR */
        put_constant(stub, low, (pc & ~3U) + 4 * (half & 0xff));
        if (half >> 11 == 0x09)
            put_narrow(stub, 0x6800 | low << 3 | low);
        return true;
    }
    put_narrow(stub, 0xb400 | 1 << spare); /* PUSH */
    put_constant(stub, spare, is_wide ? pc & ~3U : pc);
    if (is_wide)
        thumb_put_wide(stub, (word & ~0xf0000U) | spare << 16);
    else
        put_narrow(stub, (half & ~0x78U) | spare << 3);
    put_narrow(stub, 0xbc00 | 1 << spare);
    if ((half & 0xfe00) == 0xec00 || (half & 0xfb50) == 0xf200) /* VLDR, ADR */
        return true;

    /* A load with a negative offset is encoded differently for any base but the PC. */
    return first != ARM_PC && first != ARM_SP && half >> 8 != 0x47 &&
           ((half & 0xfe00) != 0xf800 || half & 0x80);
}

static bool move_call(struct mover *mover, const struct scanned_instruction *call, size_t offset)
{
    const uint32_t address = (uint32_t)(mover->address + offset);
    const uint32_t half = code_u16(&mover->code, offset);

    put_constant(mover->stub, ARM_LR, address + call->plain.size);
    if (call->plain.size == 2) {
        put_narrow(mover->stub, half & ~0x80U); /* BLX becomes BX */
        return bit_field(half, 3, 4) != ARM_LR;
    }
    if (mover->stub->size % 4)
        put_narrow(mover->stub, NOP);
    thumb_put_wide(mover->stub, 0xf8dff000); /* LDR pc, from the next word */

    /* A hooked function's code may start anywhere. */
    uint32_t target = address + (uint32_t)call->plain.distance;

    buffer_put_u32(mover->stub,
                   call->changes_mode ? target + (offset & 2) - (address & 3) : target);
    return true;
}

/* `state` is the CPU's ITSTATE. Each instruction of a block gets a condition of its own. */
bool thumb_move(struct mover *mover, size_t offset)
{
    const struct scanned_instruction decoded = thumb_scan(&mover->code, offset);
    const struct probed_instruction *plain = &decoded.plain;
    const uint32_t word = wide_at(&mover->code, offset),
                   address = (uint32_t)(mover->address - 1 + offset);
    const uint8_t state = mover->state;
    bool is_moved = true;

    if (decoded.conditional_after) {
        mover->state = (uint8_t)(word >> 16);
        return true;
    }
    if (plain->flow != FLOW_JUMP && plain->flow != FLOW_CALL &&
        !reads_pc(word >> 16, plain->size == 4)) {
        if (state)
            put_narrow(mover->stub, IT | (state & 0xf0) | 8);
        buffer_put(mover->stub, mover->code.bytes + offset, plain->size);
    } else {
        size_t skip = begin_skip(mover, offset);

        if (plain->flow == FLOW_CALL) {
            is_moved = move_call(mover, &decoded, offset);
        } else if (plain->flow == FLOW_JUMP) {
            is_moved = (uint32_t)plain->distance + arm_hooking.reach <= 2 * arm_hooking.reach;
            thumb_put_wide(mover->stub,
                           thumb_branch(mover_position(mover),
                                        mover->target ?: address + (uint32_t)plain->distance));
        } else {
            is_moved = move_pc_user(mover->stub, word, plain->size == 4, address + PC_AHEAD);
        }
        end_skip(mover->stub, skip);
    }
    mover->state = thumb_advance_block(state);
    return is_moved;
}
