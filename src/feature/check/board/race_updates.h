/*
 * Spots unlocked read-modify-writes in a stream of instructions: stores of a value that was made
 * from a load of the same address, with no synchronisation or conditional branch since. A lone load
 * or store is no evidence, since a relaxed atomic compiles to the same instruction.
 */
#pragma once

#include "arch/stepping.h"
#include "kernel/ptrace/tracee.h"

enum {
    FOLLOWED_ACCESS_LIMIT = 32 /* after so many loads and stores, all are forgotten */
};

/*
 * A zeroed one has seen nothing. Each `origins` is a mask, in which bit N means that the value was
 * made from what accesses[N] loaded.
 */
struct race_updates {
    struct followed_access {
        uint64_t address;
        uint64_t value; /* that a load brought, if `is_value_known` */
        uint32_t origins;
        bool is_value_known;
    } accesses[FOLLOWED_ACCESS_LIMIT];
    unsigned count;
    uint32_t origins[FOLLOWED_REGISTER_LIMIT]; /* by register */
};

/* Call it for each instruction of one thread, once that has run. */
void race_updates_take(struct race_updates *updates, const struct operation *operation,
                       const struct tracee_registers *before, const struct tracee_registers *after);

/* Whether the instruction that is about to run writes the result of a read-modify-write. */
bool race_updates_ends_one(const struct race_updates *updates, const struct operation *next,
                           const struct tracee_registers *registers);
