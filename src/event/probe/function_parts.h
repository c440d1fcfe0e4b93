/* Where the functions of an ELF file start and end, and their instructions. For placing uprobes. */
#pragma once

#include "arch/probing.h"
#include "symbols/elf/unwind_ranges.h"

struct function_parts {
    const struct elf_image *image;
    const struct probing_ops *ops;
    struct symbol_table symbols;
    struct symbol_table stubs; /* of the PLT */
    struct unwind_ranges ranges;
};

/* A function, or a piece that the compiler moved out of one. All addresses here are ELF ones. */
struct function_part {
    uint64_t start, end;
    const char *name;      /* NULL without a symbol */
    bool is_end_exact;     /* otherwise `end` is only an upper bound */
    bool has_landing_pads; /* it may have code that no jump leads to */
};

struct placed_instruction {
    uint64_t address;
    struct probed_instruction is;
};

typedef VEC(struct placed_instruction) instruction_vec;

/* Where a direct jump or call leads. */
static inline uint64_t instruction_target(const struct placed_instruction *instruction)
{
    return instruction->address + (uint64_t)(int64_t)instruction->is.distance;
}

void function_parts_open(struct function_parts *parts, const struct elf_image *image);
void function_parts_close(struct function_parts *parts);

/*
 * Returns the part that holds `address`. If no symbol or unwind range gives its bounds, the part is
 * taken to start at `address`. On 32-bit ARM only a symbol gives them, because one row of
 * .ARM.exidx may cover several functions.
 */
struct function_part function_part_at(struct function_parts *parts, uint64_t address);

/*
 * Appends the part's instructions, without the data among them, and lowers `part->end` to the real
 * end if it was only an upper bound. Returns NULL, or why the part cannot be decoded safely.
 */
const char *function_part_decode(const struct function_parts *parts, struct function_part *part,
                                 instruction_vec *instructions);

/* Whether the address is known to be inside an instruction, or in data among the code. */
bool function_lacks_instruction_at(struct function_parts *parts, uint64_t address);

/*
 * Finds the direct calls of the function at `start`, and appends the instruction after each. It
 * searches only the segment that holds the function, and skips calls in Thumb code.
 */
void function_return_sites(const struct function_parts *parts, uint64_t start,
                           instruction_vec *sites);

/* Whether the unwind tables say that a stack frame is set up at that instruction. */
bool function_has_frame_at(struct function_parts *parts, uint64_t address);

/* For a stub in the PLT, NAME@plt, or "" if it has no name. NULL for any other address. */
const char *function_stub_name(const struct function_parts *parts, uint64_t address);

/*
 * Returns the address of the exported function `name`, ignoring any @ suffix of `name`. Returns 0
 * if there is no such function, or if it is Thumb code.
 */
uint64_t function_exported_as(const struct function_parts *parts, const char *name);

/* Whether the address is in Go code, whose stacks move, rather than in C code of the same file. */
bool function_is_go(struct function_parts *parts, uint64_t address);
