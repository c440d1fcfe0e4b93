/* Encodings: ARMv7-A Reference Manual, A5 and A6. A wide instruction has its first half on top. */
#include "arch/arm/displaced_step.h"

#include <string.h>

#include "arch/arm/instructions.h"

#define BLOCK_STATE_BITS 0x0600fc00U
#define ARM_BREAKPOINT 0xe7f001f0 /* Linux's two, for ptrace */
#define THUMB_BREAKPOINT 0xde01

/* The register fields of an instruction. */
#define FIELD_0 0x0000000fU
#define FIELD_12 0x0000f000U
#define FIELD_16 0x000f0000U

enum {
    REGISTER_COUNT = 18,
    ALWAYS_AND_LAST = ARM_ALWAYS << 4 | 8, /* a block state */
};

struct step {
    uint64_t registers[REGISTER_COUNT]; /* the program counter is that of the next instruction */
    struct scratch_pad *pad;
    bool is_thumb, is_in_block;
    uint32_t word;
    uint32_t pc; /* as the instruction reads it */

    /* A register that takes the place of the program counter in the copy; or NO_REGISTER. */
    unsigned stand_in;
    bool jumps; /* to the stand-in's value afterwards */
};

static bool condition_holds(const struct step *step, unsigned condition)
{
    /* For each even condition, a bit for each value of NZCV. */
    static const uint16_t truths[] = {0xf0f0, 0xcccc, 0xff00, 0xaaaa, 0x0c0c, 0xaa55, 0x0a05};
    uint32_t flags = (uint32_t)step->registers[ARM_STATUS] >> 28;

    return condition >= ARM_ALWAYS || bit_field(truths[condition / 2], flags, 1) != (condition & 1);
}

static void set_block_state(uint64_t *registers, unsigned state)
{
    registers[ARM_STATUS] =
        (registers[ARM_STATUS] & ~BLOCK_STATE_BITS) | state >> 2 << 10 | (state & 3) << 25;
}

static uint32_t value_of(const struct step *step, unsigned number)
{
    return number == ARM_PC ? step->pc : (uint32_t)step->registers[number];
}

/* The target's lowest bit selects Thumb. */
static bool branch(struct step *step, uint32_t target, bool links)
{
    uint64_t *registers = step->registers;

    if (links)
        registers[ARM_LR] = registers[ARM_PC] | step->is_thumb;
    registers[ARM_PC] = target & ~1U;
    registers[ARM_STATUS] = (registers[ARM_STATUS] & ~ARM_THUMB_BIT) | (target & 1) * ARM_THUMB_BIT;
    return true;
}

static bool run_copy(struct step *step)
{
    uint64_t *registers = step->registers, next = registers[ARM_PC], saved = 0;
    uint32_t copy[] = {step->word, ARM_BREAKPOINT};

    if (step->is_thumb) {
        copy[0] = step->word >> 16 ? rotate_right(step->word, 16)
                                   : (uint32_t)THUMB_BREAKPOINT << 16 | step->word;
        copy[1] = THUMB_BREAKPOINT;
    }
    if (step->stand_in != NO_REGISTER) {
        saved = registers[step->stand_in];
        registers[step->stand_in] = step->pc;
    }

    /* Inside an IT block, narrow instructions leave the flags alone. */
    set_block_state(registers, step->is_in_block ? ALWAYS_AND_LAST : 0);
    registers[ARM_PC] = step->pad->address;
    if (!step->pad->run(step->pad, (struct code){(const uint8_t *)copy, sizeof(copy)}, registers))
        return false;
    registers[ARM_PC] = next;
    if (step->jumps)
        branch(step, (uint32_t)registers[step->stand_in], false);
    if (step->stand_in != NO_REGISTER)
        registers[step->stand_in] = saved;
    return true;
}

/* Runs a copy in which an unused register replaces the program counter in each of `fields`. */
static bool run_with_stand_in(struct step *step, uint32_t fields, bool writes_field_12)
{
    uint32_t word = step->word, used = 2U << bit_field(word, 12, 4); /* the second of a pair */

    for (unsigned lowest = 0; lowest <= 16; lowest += 4)
        used |= 1U << bit_field(word, lowest, 4);
    for (unsigned lowest = 0; lowest <= 16; lowest += 4) {
        if (bit_field(word & fields, lowest, 4) != ARM_PC)
            continue;
        step->stand_in = (unsigned)__builtin_ctz(~used);
        step->word ^= (ARM_PC ^ step->stand_in) << lowest;
        step->jumps |= lowest == 12 && writes_field_12;
    }
    return run_copy(step);
}

/* LDM and STM. A return loads the link register in place of the program counter. */
static bool run_multiple(struct step *step)
{
    uint32_t word = step->word;

    if (bit_field(word, 22, 1) || bit_field(word, 16, 4) >= ARM_LR)
        return false;
    if (bit_field(word, ARM_PC, 1)) {
        if (!bit_field(word, 20, 1) || bit_field(word, ARM_LR, 1))
            return false;
        step->word ^= 1U << ARM_PC | 1U << ARM_LR;
        step->stand_in = ARM_LR;
        step->jumps = true;
    }
    return run_copy(step);
}

static bool step_arm(struct step *step)
{
    uint32_t word = step->word, group = bit_field(word, 25, 3);
    uint32_t target = step->pc + (uint32_t)(4 * signed_bit_field(word, 0, 24));

    if (word >> 25 == 0xfa >> 1) /* BLX */
        return branch(step, target + 2 * bit_field(word, 24, 1) + 1, true);
    if (word >> 28 > ARM_ALWAYS) /* NEON, preloads and barriers; ARMv8's floating point */
        return ((group >= 1 && group <= 3) || word >> 24 == 0xfe) && run_copy(step);
    if (!condition_holds(step, word >> 28))
        return true;
    if (group == 5) /* B, BL */
        return branch(step, target, bit_field(word, 24, 1));
    if ((word & 0x0fffffc0) == 0x012fff00) /* BX, BLX; but not BXJ */
        return bit_field(word, 4, 1) &&
               branch(step, value_of(step, word & 15), bit_field(word, 5, 1));
    if (group == 4)
        return run_multiple(step);
    if (group == 6) /* VLDR and its kin */
        return run_with_stand_in(step, FIELD_16, false);
    if (group == 0 && (word & 0x90) == 0x90) /* LDRH, LDRD and their kin; multiplications */
        return run_with_stand_in(step, word & 0x60 ? FIELD_16 : 0, false);
    if (group == 2 || (group == 3 && !bit_field(word, 4, 1))) /* LDR, STR */
        return run_with_stand_in(step, FIELD_16 | FIELD_12 | (group == 3 ? FIELD_0 : 0),
                                 bit_field(word, 20, 1));
    if (group < 2 && (word & 0x01900000) != 0x01000000) /* data; but not a return from a trap */
        return (word & 0x0010f000) != 0x0010f000 &&
               run_with_stand_in(step, FIELD_16 | FIELD_12 | (group == 0 ? FIELD_0 : 0), true);
    return run_copy(step);
}

static bool step_wide(struct step *step)
{
    uint32_t word = step->word;
    bool is_single = (word & 0xfe000000) == 0xf8000000, is_based_on_pc = !(~word & FIELD_16);

    if ((word & 0xf800c000) == 0xf000c000) { /* BL, BLX */
        uint32_t base = bit_field(word, 12, 1) ? step->pc + 1 : step->pc & ~3U;

        return branch(step, base + (uint32_t)thumb_branch_offset(word), true);
    }
    step->pc &= ~3U;
    if ((word & 0xf8008000) == 0xf0008000) /* of the rest of this group, hints and barriers */
        return (word & 0xffef0000) == 0xf3af0000 && run_copy(step);
    if ((word & 0xfe400000) == 0xe8000000)
        return bit_field(word, 23, 1) != bit_field(word, 24, 1) && run_multiple(step);
    if (is_single && is_based_on_pc && !bit_field(word, 23, 1)) /* no other base has this form */
        return false;
    if ((word & 0xff700000) == 0xf8500000) /* LDR */
        return run_with_stand_in(step, FIELD_16 | FIELD_12, true);

    /* Other loads, LDRD, VLDR and ADR. Elsewhere, 15 in that field means no register. */
    if (is_single || (word & 0xfe400000) == 0xe8400000 || (word & 0xee000000) == 0xec000000 ||
        (word & 0xfb5f8000) == 0xf20f0000)
        return run_with_stand_in(step, FIELD_16, false);
    return run_copy(step);
}

static bool step_narrow(struct step *step)
{
    uint32_t half = step->word, named = bit_field(half, 8, 3), low = half & 0xff;
    unsigned target = bit_field(half, 7, 1) << 3 | (half & 7);
    uint32_t source = value_of(step, bit_field(half, 3, 4));

    if ((half & 0xff00) == 0x4700) /* BX, BLX */
        return branch(step, source, bit_field(half, 7, 1));
    if ((half & 0xfd00) == 0x4400) { /* ADD and MOV of any registers */
        source += bit_field(half, 9, 1) ? 0 : value_of(step, target);
        step->registers[target] = target == ARM_PC ? source & ~1U : source;
        return true;
    }
    if (half >> 11 == 0x09) /* These four go on as wide instructions: LDR of a literal, */
        step->word = 0xf8df0000 | named << 12 | 4 * low;
    else if (half >> 11 == 0x14) /* ADR, */
        step->word = 0xf20f0000 | low >> 6 << 12 | named << 8 | (4 * low & 0xff);
    else if (half >> 8 == 0xbd) /* and POP of the program counter, with others or alone. */
        step->word = low ? 0xe8bd8000 | low : 0xf85dfb04;
    else
        return run_copy(step);
    return step_wide(step);
}

static bool is_taken(const struct step *step, const struct instruction *jump)
{
    uint32_t word = step->word;

    if (!jump->is_conditional)
        return true;
    if (word >> 12 == 0xb) /* CBZ, CBNZ */
        return !!value_of(step, word & 7) == bit_field(word, 11, 1);
    return condition_holds(step, bit_field(word, jump->size == 2 ? 8 : 22, 4));
}

static bool step_thumb(struct step *step, const struct code *code)
{
    struct instruction decoded = thumb_decode(code, 0);
    unsigned state = thumb_block_state(step->registers);
    unsigned next_state = thumb_advance_block(state);
    uint32_t address = step->pc - 4;
    bool is_done = true;

    step->word = decoded.size == 2 ? step->word & 0xffff : rotate_right(step->word, 16);
    step->registers[ARM_PC] = address + decoded.size;
    step->is_in_block = state & 15;
    if (decoded.conditional_after)
        next_state = step->word & 0xff;
    else if (step->is_in_block && !condition_holds(step, state >> 4))
        is_done = true;
    else if (decoded.flow != FLOW_JUMP)
        is_done = decoded.size == 2 ? step_narrow(step) : step_wide(step);
    else if (is_taken(step, &decoded))
        step->registers[ARM_PC] = address + (uint32_t)decoded.distance;
    set_block_state(step->registers, next_state);
    return is_done;
}

bool arm_step_displaced(const struct code *code, uint64_t *registers, struct scratch_pad *pad)
{
    bool is_thumb = registers[ARM_STATUS] & ARM_THUMB_BIT;
    struct step step = {.pad = pad,
                        .is_thumb = is_thumb,
                        .word = code_u32(code, 0),
                        .pc = (uint32_t)registers[ARM_PC] + (is_thumb ? 4 : 8),
                        .stand_in = NO_REGISTER};

    memcpy(step.registers, registers, sizeof(step.registers));
    step.registers[ARM_PC] += 4;
    if (!(is_thumb ? step_thumb(&step, code) : step_arm(&step)))
        return false;
    memcpy(registers, step.registers, sizeof(step.registers));
    return true;
}
