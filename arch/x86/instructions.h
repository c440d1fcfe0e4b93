/* Splits an x86-64 instruction into its parts. */
#pragma once

#include "arch/instruction.h"

/* DWARF's numbers. */
enum {
    X86_RBP = 6,
    X86_RSP = 7,
    X86_RIP = 16,
};

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    TWO_BYTES = 0x0f00, /* added to the second byte of such an opcode */
};

#define X86_ENDBR64 0xfa1e0ff3
#define X86_JUMP_THROUGH_TABLE 0x25ff /* JMP *DISTANCE(%rip) */

/* A part that the instruction lacks is 0. */
struct x86_encoding {
    uint8_t size; /* 0 if the instruction is invalid or cut short */
    uint8_t prefix_count, rex;
    uint8_t repeat;                               /* the prefix 0xf2 or 0xf3 */
    bool is_narrow, has_short_address, is_locked; /* the prefixes 0x66, 0x67 and LOCK */
    bool is_untracked;                            /* it has NOTRACK */
    bool has_null_segment;                        /* ES, CS, SS or DS */
    bool has_segment_base;                        /* FS or GS */
    bool is_vector; /* `opcode` is then the first byte of VEX, EVEX or XOP */
    uint16_t opcode;
    uint8_t modrm, sib;
    uint8_t relative_field; /* the offset of a displacement from %rip */
    int32_t displacement, immediate;
};

struct x86_encoding x86_parse(const struct code *code, size_t offset);

/* Jcc, short or long; LOOP and JRCXZ. */
static inline bool x86_is_conditional_jump(unsigned opcode)
{
    return opcode >> 4 == 7 || opcode >> 4 == (TWO_BYTES + 0x80) >> 4 || opcode >> 2 == 0xe0 >> 2;
}
