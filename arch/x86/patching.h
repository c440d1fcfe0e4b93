/* Helpers for writing x86-64 stubs. */
#pragma once

#include "arch/patching.h"
#include "arch/x86/instructions.h"

enum {
    X86_JUMP_SIZE = 5,
    X86_PUSH_THROUGH_TABLE = 0x35ff,
};

/* Appends an opcode of one or two bytes, low byte first, and a 32-bit displacement to `target`. */
void x86_put_relative(struct mover *mover, uint16_t opcode, uint64_t target);
