/* Decoding for return probes: perch finds a function's exits and puts a uprobe on each. */
#pragma once

#include "arch/arch.h"
#include "arch/instruction.h"

/* A word in memory, at an offset from a register as probes name it. Absent if `base` is NULL. */
struct stack_slot {
    const char *base;
    int32_t offset;
};

/* An instruction, as the search for exits sees it. */
struct probed_instruction {
    uint8_t size; /* 0 if it cannot be decoded */
    enum instruction_flow flow;
    bool is_conditional;
    bool is_probeable;       /* the kernel is known to step or simulate it */
    bool is_switch;          /* an indirect jump in a form that only jump tables use */
    bool saves_link;         /* it pushes the link register, as a prologue does */
    bool keeps_result;       /* it is known to leave the result register alone */
    bool moves_stack_freely; /* it changes the stack pointer by an unknown amount */
    /*
     * From this instruction to the target of a direct jump or call. It is 0 for an indirect call,
     * and for ARM's BLX, whose target is Thumb code.
     */
    int32_t distance;

    /* A switch shows as an ADD, and soon after it a jump through the same register. */
    uint8_t sum_register;  /* that an ADD sets, or NO_REGISTER */
    uint8_t jump_register; /* that an indirect jump goes through, or NO_REGISTER */
    uint32_t table;        /* the ELF address of an array of targets that the jump indexes, or 0 */

    /* The literal that it loads from among the code. The size is 0 if there is none. */
    int32_t literal_distance;
    uint8_t literal_size;
    uint8_t relative_field; /* on x86-64: the offset of a displacement from %rip, or 0 */

    /* A probe fires before the instruction runs, so it must allow for these. x86 leaves them 0. */
    int32_t popped;                   /* bytes added to the stack pointer */
    struct stack_slot return_address; /* where it loads the return address from */
    struct stack_slot stack_pointer;  /* where it loads the stack pointer from */
};

struct probing_ops {
    /* In the syntax of probe arguments. `return_address` is valid only at a function's entry. */
    const char *result;
    const char *return_address;
    const char *program_counter;
    const char *goroutine; /* the register in which Go keeps its `g` */

    uint8_t alignment;         /* of instructions, in bytes */
    uint8_t call_size;         /* of a direct call */
    uint8_t call_pushes;       /* bytes that a call pushes */
    bool skips_untaken_probes; /* a probe fires only if its instruction's condition holds */

    struct probed_instruction (*decode)(const struct code *code, size_t offset);
};

extern const struct probing_ops arm64_probing;
extern const struct probing_ops arm_probing;
extern const struct probing_ops x86_probing;

/*
 * Converts a decoded instruction. `base` is the name of a load's or store's base register in the
 * syntax of probes, such as "%sp". If it is NULL, the load or store is ignored.
 */
struct probed_instruction probed_instruction_from(const struct instruction *instruction,
                                                  const struct arch_ops *arch, const char *base);
