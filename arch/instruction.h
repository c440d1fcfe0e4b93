/* An instruction, reduced to what it can do to the stack, to saved registers and to the flow. */
#pragma once

#include "base/cursor.h"

enum {
    NO_REGISTER = 0xff,
    UNKNOWN_VALUE = 0xfe /* in place of a register: a value that is not tracked */
};

struct code {
    const uint8_t *bytes;
    size_t size;
};

/* The readers below give 0 outside the code, also at an offset that has wrapped below zero. */
static inline struct cursor code_cursor(const struct code *code, size_t offset)
{
    struct cursor cursor = cursor_over(code->bytes, code->size);

    cursor_take(&cursor, offset);
    return cursor;
}

#define CODE_READER(name, reader)                                       \
    static inline uint32_t name(const struct code *code, size_t offset) \
    {                                                                   \
        struct cursor cursor = code_cursor(code, offset);               \
        return reader(&cursor);                                         \
    }
CODE_READER(code_u8, cursor_u8)
CODE_READER(code_u16, cursor_u16)
CODE_READER(code_u32, cursor_u32)

enum instruction_flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_JUMP,     /* by `distance` */
    FLOW_RETURN,   /* to the address in register `through`, after any load */
    FLOW_INDIRECT, /* a tail call through a pointer, or a switch */
    FLOW_STOP,     /* a trap, padding or an unknown target */
};

struct instruction {
    uint8_t size;
    enum instruction_flow flow;
    bool is_conditional;
    uint8_t conditional_after; /* how many of the following instructions it makes conditional */
    uint8_t through;
    int32_t distance; /* from the instruction's own address */

    /* First, registers are loaded or stored at base + offset. A NO_REGISTER skips its word. */
    bool is_load;
    uint8_t transfer_count;
    uint8_t transferred[16];
    uint8_t base;
    int32_t offset;

    /*
     * Then, unless `target` is NO_REGISTER: target = source + addend + index_scale * index. A
     * source of NO_REGISTER counts as 0. Registers have their DWARF numbers.
     */
    uint8_t target;
    uint8_t source;
    uint8_t index;
    int8_t index_scale;
    int32_t addend;
};

static inline struct instruction instruction_of_size(uint8_t size)
{
    return (struct instruction){.size = size, .target = NO_REGISTER};
}

static inline void instruction_sum(struct instruction *instruction, unsigned target,
                                   unsigned source, int32_t addend)
{
    instruction->target = (uint8_t)target;
    instruction->source = (uint8_t)source;
    instruction->addend = addend;
}

static inline void instruction_jump(struct instruction *instruction, int32_t distance)
{
    instruction->flow = FLOW_JUMP;
    instruction->distance = distance;
}

static inline void instruction_transfer(struct instruction *instruction, unsigned number)
{
    instruction->transferred[instruction->transfer_count++] = (uint8_t)number;
}

/*
 * Sets the address of a load or store. With `offset_applies` the access is at base + offset, and
 * otherwise at base. With `moves_base`, the offset is then added to the base register.
 */
static inline void instruction_address(struct instruction *instruction, unsigned base,
                                       int32_t offset, bool offset_applies, bool moves_base)
{
    instruction->base = (uint8_t)base;
    instruction->offset = offset_applies ? offset : 0;
    if (moves_base)
        instruction_sum(instruction, base, base, offset);
}

/* `count` bits from bit `lowest` up. `count` is below 32. */
static inline uint32_t bit_field(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

static inline int32_t signed_bit_field(uint32_t word, unsigned lowest, unsigned count)
{
    return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

static inline int32_t with_sign(uint32_t magnitude, bool is_positive)
{
    return (int32_t)(is_positive ? magnitude : -magnitude);
}
