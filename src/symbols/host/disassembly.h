/* A function's bytes as instructions, by Capstone. x86-64 is in AT&T syntax, as perf shows it. */
#pragma once

#include "arch/host/effect.h"
#include "symbols/host/code_map.h"

struct code_line {
    uint64_t address; /* an ELF address */
    uint8_t size;
    bool is_data, is_call, has_target;
    const char *mnemonic;
    const char *operands; /* without the target of a direct branch */
    uint64_t target;

    /* The mangled name of the callee according to a relocation, or NULL. It overrides `target`. */
    const char *linked_name;

    const struct effect *effect;
};

enum {
    LONGEST_KNOWN_INSTRUCTION = 8
};

/* Capstone, and what it has said so far: most instructions of a program are repeats. */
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
    uint32_t *line_of_byte;
    bool is_guess;           /* nothing says whether this is A32 or Thumb */
    bool may_hide_data;      /* 32-bit ARM code without mapping symbols */
    size_t unknown_count;    /* of instructions that Capstone cannot name */
    unsigned stack_pointer;  /* its number in the effects */
    struct decoder *decoder; /* private */
};

/* `files` must have a binary. Call disassembly_free even if this fails. */
int disassembly_read(struct disassembly *disassembly, const struct module_files *files,
                     uint64_t address, uint64_t size, struct error *err);

/*
 * The same in two steps. The second is the slow one, and any thread may take it. `disassembler`
 * starts zeroed, serves one thread at a time, and must outlive the lines.
 */
int disassembly_plan(struct disassembly *disassembly, const struct module_files *files,
                     struct code_marks *marks, uint64_t address, uint64_t size, struct error *err);
int disassembly_decode(struct disassembly *disassembly, struct disassembler *disassembler,
                       struct error *err);

void disassembly_free(struct disassembly *disassembly);
void disassembler_free(struct disassembler *disassembler);
