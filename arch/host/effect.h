/*
 * An instruction, reduced to the memory that it touches and to its arithmetic on addresses. Only
 * general registers appear, under their DWARF numbers. The widths of registers are ignored.
 */
#pragma once

#include "arch/instruction.h"

struct cs_insn;

enum {
    SCRATCH_REGISTER = 32, /* carries a memory operand into the arithmetic, and back */
    IMAGE_REGISTER,        /* the load bias: a PC-relative address is this plus an ELF address */
    EFFECT_REGISTERS,
    MOST_TRANSFERRED = 16
};

/* base + index * scale + offset. Either register may be NO_REGISTER. */
struct register_sum {
    uint8_t base, index;
    int32_t scale;
    int64_t offset;
};

enum effect_flow {
    EFFECT_CONTINUES,
    EFFECT_PADS, /* a no-op */
    EFFECT_CALLS,
    EFFECT_JUMPS, /* directly, or through a register or a table */
    EFFECT_RETURNS
};

enum effect_operation {
    OPERATION_NONE,
    OPERATION_SUM,
    OPERATION_PRODUCT,  /* the sum, with `index` also multiplied by the register `factor` */
    OPERATION_MULTIPLE, /* the sum, with an unknown number in place of `index` */
    OPERATION_SELECT,   /* either `base` or `index` */
    OPERATION_INSERT,   /* `base` without the 16 bits from bit `scale` on, plus `offset` */
};

struct effect {
    uint8_t flow; /* enum effect_flow */
    bool is_conditional;

    bool reads, writes;
    bool is_atomic; /* of a write: atomic, exclusive or, on arm64, releasing */
    uint16_t size;  /* of the access, in bytes */
    struct register_sum address;
    uint8_t transferred[MOST_TRANSFERRED]; /* the registers loaded or stored, in memory order */
    uint8_t transferred_count;             /* each has an equal part of `size` */

    bool compares; /* it compares the two registers in `compared` */
    uint8_t compared[2];
    bool jumps_if_unequal;

    uint8_t operation; /* enum effect_operation, on `value`; the result goes to `target` */
    uint8_t target, factor;
    struct register_sum value;
    uint64_t clobbered; /* a bit for each register that gets a value that is not followed */
};

/* Each fills a zeroed effect from an instruction with Capstone's details. */
void a64_read_effect(const struct cs_insn *instruction, struct effect *effect);
void a32_read_effect(const struct cs_insn *instruction, struct effect *effect);
void thumb_read_effect(const struct cs_insn *instruction, struct effect *effect);
void x86_read_effect(const struct cs_insn *instruction, struct effect *effect);

static inline struct register_sum sum_of(unsigned base, int64_t offset)
{
    return (struct register_sum){(uint8_t)base, NO_REGISTER, 0, offset};
}

static inline struct register_sum indexed_sum(unsigned base, unsigned index, int64_t scale)
{
    return (struct register_sum){(uint8_t)base, (uint8_t)index, (int32_t)scale, 0};
}

static inline void effect_clobber(struct effect *effect, unsigned target)
{
    effect->clobbered |= target < EFFECT_REGISTERS ? 1ULL << target : 0;
}

/* A source of UNKNOWN_VALUE makes the result unknown. */
static inline void effect_assign(struct effect *effect, enum effect_operation operation,
                                 unsigned target, struct register_sum value)
{
    if (target >= EFFECT_REGISTERS || value.base == UNKNOWN_VALUE || value.index == UNKNOWN_VALUE) {
        effect_clobber(effect, target);
        return;
    }
    effect->operation = operation;
    effect->target = (uint8_t)target;
    effect->value = value;
}

/* For an AND with a constant: the result is a multiple of the lowest set bit of `mask`. */
static inline void effect_mask(struct effect *effect, unsigned target, uint64_t mask)
{
    effect_assign(effect, OPERATION_MULTIPLE, target,
                  indexed_sum(NO_REGISTER, NO_REGISTER, 1 << __builtin_ctzll(mask | 1 << 30)));
}

/* For MOVK and MOVT. */
static inline void effect_insert(struct effect *effect, unsigned target, unsigned shift,
                                 int64_t bits)
{
    effect_assign(effect, OPERATION_INSERT, target,
                  (struct register_sum){(uint8_t)target, NO_REGISTER, (int32_t)shift, bits});
}

static inline void effect_compare(struct effect *effect, unsigned left, unsigned right)
{
    effect->compares = left < SCRATCH_REGISTER && right < SCRATCH_REGISTER;
    effect->compared[0] = (uint8_t)left;
    effect->compared[1] = (uint8_t)right;
}

static inline void effect_transfer(struct effect *effect, unsigned number, unsigned size)
{
    effect->size += size;
    if (effect->transferred_count < MOST_TRANSFERRED)
        effect->transferred[effect->transferred_count++] = (uint8_t)number;
}
