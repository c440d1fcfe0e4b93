/* A function's bytes as instructions, by Capstone. x86-64 is in AT&T syntax, as perf shows it. */
#pragma once

#include "arch/host/effect.h"
#include "symbols/host/code_map.h"

/* One instruction, or up to four bytes of data. */
struct code_line {
    uint64_t address; /* an ELF address */
    uint8_t size;
    bool is_data, is_call, has_target;
    const char *mnemonic;
    const char *operands; /* without the target of a direct branch */
    uint64_t target;      /* an ELF address, if `has_target` */

    /* The mangled name of the callee according to a relocation, or NULL. It overrides `target`. */
    const char *linked_name;

    const struct effect *effect; /* never NULL; zeroed for data and unknown instructions */
};

enum {
    LONGEST_KNOWN_INSTRUCTION = 8
};

/* Capstone's handles, and a cache of decoded instructions: most of a program's are repeats. */
struct disassembler {
    struct known_code {
        size_t handle;
        struct cs_insn *instruction;
        struct map lines[LONGEST_KNOWN_INSTRUCTION]; /* by size, then by the bytes */
    } sets[ISA_X86_64 + 1];
    struct arena arena; /* holds the text of every line */
};

struct disassembly {
    VEC(struct code_line) lines; /* they cover the function, in order */
    uint32_t *line_of_byte;      /* an index in `lines`, by the offset from the function's start */
    bool is_guess;               /* nothing says whether this is A32 or Thumb */
    bool may_hide_data;          /* 32-bit ARM code without mapping symbols */
    size_t unknown_count;        /* of instructions that Capstone cannot name */
    unsigned stack_pointer;      /* its register number, as in struct effect */
    struct decoder *decoder;     /* private */
};

/*
 * Disassembles `size` bytes at an ELF address. `files->binary` must not be NULL. Call
 * disassembly_free even after a failure.
 */
int disassembly_read(struct disassembly *disassembly, const struct module_files *files,
                     uint64_t address, uint64_t size, struct error *err);

/*
 * disassembly_read in two steps. Decode only after a successful plan; it is the slow step, and any
 * thread may run it. `marks` must last until it ends. `disassembler` starts zeroed, serves one
 * thread at a time, and must outlive the lines.
 */
int disassembly_plan(struct disassembly *disassembly, const struct module_files *files,
                     struct code_marks *marks, uint64_t address, uint64_t size, struct error *err);
int disassembly_decode(struct disassembly *disassembly, struct disassembler *disassembler,
                       struct error *err);

void disassembly_free(struct disassembly *disassembly);
void disassembler_free(struct disassembler *disassembler);
