/* A small x86-64 decoder, for the instructions of stubs and simple JIT code. */
#pragma once

#include "arch/instruction.h"

/* DWARF's numbers. */
enum {
    X86_RBP = 6,
    X86_RSP = 7,
    X86_RIP = 16,
};

#define X86_ENDBR64 0xfa1e0ff3
#define X86_JUMP_THROUGH_TABLE 0x25ff /* JMP *DISTANCE(%rip) */

/* The size of the ModRM byte at `offset`, plus any SIB byte and displacement. */
unsigned x86_operand_size(const struct code *code, size_t offset);

/* The size of the VEX or EVEX instruction that `code` starts with, or 0 if there is none. */
size_t x86_vector_instruction_size(const struct code *code);

/* Decodes common integer and branch instructions. All others give FLOW_STOP. */
struct instruction x86_decode_simple(const struct code *code, size_t offset, unsigned mode);
