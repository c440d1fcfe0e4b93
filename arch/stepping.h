/*
 * What perch needs to single-step a thread and follow its data. Registers have their indexes in
 * ptrace's NT_PRSTATUS, and floating-point ones count from FIRST_FLOAT_REGISTER.
 */
#pragma once

#include "arch/instruction.h"

enum {
    FIRST_FLOAT_REGISTER = 32,
    FOLLOWED_REGISTER_LIMIT = 64,
};

#define INPUT(number) (1ULL << (number))

/*
 * Only common forms of instructions are decoded. An atomic or ordered access is never classed as
 * OPERATION_LOAD, OPERATION_STORE or OPERATION_UPDATE.
 */
enum operation_kind {
    OPERATION_OTHER,
    OPERATION_COMPUTE,     /* `data` gets a function of `inputs` */
    OPERATION_LOAD,        /* `data` gets the memory's value, on x86 combined with `inputs` */
    OPERATION_STORE,       /* of `data`, which is NO_REGISTER for a constant */
    OPERATION_UPDATE,      /* x86's read-modify-write without LOCK */
    OPERATION_BOUNDARY,    /* a conditional branch, a barrier or an atomic access */
    OPERATION_UNSTEPPABLE, /* a system call, a trap, or an instruction that a step would disturb */
};

struct operation {
    enum operation_kind kind;
    uint8_t data;
    uint8_t size;    /* of the access, in bytes; of a pair of registers, only the first's */
    uint64_t inputs; /* INPUT bits */
    uint64_t address;
};

/* Executable memory in the process, which no other thread runs. */
struct scratch_pad {
    uint64_t address;

    /*
     * Runs `code` at `address` with these registers, and updates them. Returns false if no
     * instruction has run.
     */
    bool (*run)(struct scratch_pad *self, struct code code, uint64_t *registers);
};

/* `code` starts at the program counter. */
struct stepping_ops {
    struct operation (*decode)(const struct code *code, const uint64_t *registers);

    /*
     * NULL if the CPU has hardware stepping. Carries out one instruction, by emulation or in `pad`,
     * and updates `registers`. If it cannot, returns false and leaves them unchanged.
     */
    bool (*step_displaced)(const struct code *code, uint64_t *registers, struct scratch_pad *pad);

    /*
     * Machine code that adds a system call's result, if positive, to the word at the stack pointer.
     * It totals the bytes of a read or write that was resumed after a ptrace stop.
     */
    struct code add_result;
};

extern const struct stepping_ops arm64_stepping;
extern const struct stepping_ops arm_stepping;
extern const struct stepping_ops x86_stepping;

static inline struct operation operation_of(enum operation_kind kind)
{
    return (struct operation){.kind = kind};
}

static inline struct operation operation_compute(unsigned data, uint64_t inputs)
{
    return (struct operation){OPERATION_COMPUTE, (uint8_t)data, 0, inputs, 0};
}

static inline struct operation operation_access(bool is_load, unsigned data, unsigned size,
                                                uint64_t address)
{
    return (struct operation){is_load ? OPERATION_LOAD : OPERATION_STORE, (uint8_t)data,
                              (uint8_t)size, 0, address};
}
