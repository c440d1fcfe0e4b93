/* One thread that is stopped under ptrace: its registers, its memory, and system calls in it. */
#pragma once

#include <signal.h>

#include "arch/frames.h"
#include "arch/hooking.h"
#include "base/error.h"

enum {
    TRACEE_REGISTER_LIMIT = 34,
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
};

struct tracee_registers {
    const struct arch_ops *arch;
    uint64_t values[TRACEE_REGISTER_LIMIT]; /* indexed as in struct hooking_ops */
};

/* False if the thread has gone, or has an ABI that perch does not know. */
bool tracee_get_registers(int tid, struct tracee_registers *registers);
bool tracee_set_registers(int tid, const struct tracee_registers *registers);

/*
 * Sets the PC in `registers`, and writes them all to the thread. On 32-bit ARM the thread stays in
 * ARM or Thumb mode, but leaves any IT block.
 */
void tracee_move(int tid, struct tracee_registers *registers, uint64_t address);

static inline uint64_t tracee_stack_pointer(const struct tracee_registers *registers)
{
    return registers->values[registers->arch->hooking->stack_pointer];
}

static inline uint64_t tracee_program_counter(const struct tracee_registers *registers)
{
    return registers->values[registers->arch->hooking->program_counter];
}

/* Fills `values` by DWARF number, for the unwinder. In Thumb mode the PC gets bit 0 set. */
void tracee_frame_registers(const struct tracee_registers *registers,
                            uint64_t values[REGISTER_LIMIT]);

/* The number of the system call that the thread has stopped in. */
static inline uint64_t tracee_call_number(const struct tracee_registers *registers)
{
    const struct hooking_ops *ops = registers->arch->hooking;

    return registers
        ->values[ops->original_call == NO_REGISTER ? ops->call_number : ops->original_call];
}

#define SIGNAL_BIT(signal) (1ULL << ((signal)-1))

/* A thread's state letter and its masks of SIGNAL_BITs, from /proc. It need not be stopped. */
struct tracee_signals {
    char state; /* 0 if the thread has gone */
    uint64_t caught, blocked;
    uint64_t ignored, set_ignored; /* `ignored` adds those that are ignored by default */
    uint64_t pending, own_pending; /* `pending` adds those sent to the whole process */
    uint64_t due;                  /* caught, pending and not blocked */
};

struct tracee_signals tracee_signals(int tid);

/*
 * Sets the remedy for a refused ptrace, and returns `err->status`. If perch runs as root, the
 * remedy starts with `first_advice`, which may be "". For other users that text is left out.
 */
int tracee_remedy(struct error *err, const char *first_advice);

/*
 * Opens /proc/TID/mem, or returns -1. This is the descriptor that the functions below take as
 * `memory`. It can write even to read-only code. It stops working when the process execs.
 */
int tracee_open_memory(int tid);

/* Both return false unless all of `size` was copied. The process need not be stopped. */
bool tracee_read(int memory, uint64_t address, void *bytes, size_t size);
bool tracee_write(int memory, uint64_t address, const void *bytes, size_t size);

/* The size of a system call instruction in the thread's mode, and whether `address` holds one. */
size_t tracee_call_size(const struct tracee_registers *registers);
bool tracee_has_call_at(int memory, const struct tracee_registers *registers, uint64_t address);

/* Moves a thread from its exec event to the end of that system call. */
bool tracee_finish_exec(int tid);

/*
 * Makes a system call in the thread, waits, and restores the registers. `code` is the address of a
 * copy of hooking_ops.call_and_return in the process. Returns the result or -errno: -ESRCH if the
 * call was not made. Even after a success, the thread may be left in a stop from which ptrace
 * cannot pass a signal on.
 */
int64_t tracee_call(int tid, int memory, uint64_t code, unsigned number,
                    const uint64_t arguments[6]);

/*
 * Sets up a system call as tracee_call does, but does not run it. Once the thread is resumed, it
 * makes the call, and then goes on from the PC in `call`.
 */
bool tracee_begin_call(int tid, int memory, struct tracee_registers call, uint64_t code,
                       unsigned number, const uint64_t arguments[6]);

/*
 * Takes a thread from the entry of a system call to its exit, without making the call. Pass the
 * entry's `registers`; they are changed so as to repeat the call. The caller must then apply them
 * with tracee_set_registers, and clear the thread's `is_in_call`.
 */
bool tracee_postpone_call(int tid, struct tracee_registers *registers);
