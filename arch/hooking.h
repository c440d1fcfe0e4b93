/*
 * What perch needs to put its agent into a process: making a system call there, and diverting a
 * function. A jump replaces the function's first instructions, and leads to a stub:
 *
 *     header     STUB_CODE bytes, with the three addresses below
 *     entry:     jump to the address at STUB_FIRST, which is to_thunk or a shortcut
 *     to_thunk:  hand over the address at STUB_SELF, and jump to that at STUB_THUNK
 *     original:  the displaced instructions, then a jump to the rest of the function
 */
#pragma once

#include "arch/arch.h"
#include "arch/instruction.h"
#include "base/buffer.h"

/* Offsets in a stub, and sizes, in bytes. */
enum {
    STUB_FIRST = 24,
    STUB_THUNK = 32,
    STUB_SELF = 40,
    STUB_CODE = 80,
    STUB_SIZE = 256,
    JUMP_SIZE_LIMIT = 8,
};

struct patch_site {
    struct code code;     /* from the function's start to the end of its segment */
    size_t function_size; /* from its symbol */
    uint64_t address;     /* in the process, with its mode bits */
    uint64_t stub;        /* its address: a multiple of STUB_SIZE, within hooking_ops.reach */
};

struct patch {
    uint8_t offset;    /* of the jump in the function, past any BTI or ENDBR64 */
    uint8_t size;      /* of the jump */
    uint8_t displaced; /* bytes from `offset` whose instructions move to the stub */
    uint8_t prologue;  /* bytes from before the jump, copied to just before `original` */
    uint8_t jump[JUMP_SIZE_LIMIT];
    uint64_t to_thunk, original; /* addresses in the stub, with mode bits */
};

/* A system call that fails with EINTR if ptrace stops the thread while it waits. */
struct waiting_call {
    uint16_t number;
    uint8_t timeout_argument; /* its index, or 0 for none: it is never the first argument */
    bool is_in_milliseconds;  /* if false, the argument points to a timespec */
};

/* Registers have their indexes in ptrace's NT_PRSTATUS. */
struct hooking_ops {
    uint8_t register_count;
    uint8_t program_counter, stack_pointer;
    uint8_t thumb_status; /* the CPSR, or NO_REGISTER */

    /* Where the kernel keeps an interrupted call's number and first argument, or NO_REGISTER. */
    uint8_t original_call, original_argument;
    uint8_t call_number, call_result, call_arguments[6];

    uint32_t audit_arch; /* as seccomp sees it */
    /* The numbers of system calls: those that perch injects, then those that the agent makes. */
    uint16_t mmap_call, mprotect_call, munlock_call, munmap_call, madvise_call, restart_call,
        exit_call, close_call;
    struct {
        uint16_t getpid, gettid, tgkill, sigprocmask, nanosleep, clock_gettime, sigaltstack;
    } agent_calls;
    struct waiting_call waiting_calls[10]; /* ends with a number of 0 */

    /*
     * Makes a system call, then pops the registers listed in `popped`, the program counter last.
     * That takes the thread back to where it was, so it survives if perch is killed meanwhile.
     */
    struct code call_and_return;
    uint8_t call_size; /* of the instruction that it starts with */
    uint8_t popped[10], popped_count;
    uint8_t red_zone; /* bytes below the stack pointer that a function may use */

    uint8_t frame_bases[2]; /* DWARF registers, besides SP, that the agent can base a CFA on */
    const uint8_t *frame_registers; /* the index of each DWARF register; NULL if they are equal */
    uint8_t arguments[4];           /* the DWARF numbers of a function's first arguments */
    uint16_t thunk_frame_size; /* from the registers that the agent saves to its caller's frame */
    uint32_t reach;            /* how many bytes a stub may be from its function */

    /*
     * Returns the offset of the first instruction in a PLT stub that runs for every caller. If this
     * hook is NULL, the offset is 0.
     */
    size_t (*plt_entry)(const struct code *stub);

    /*
     * Fills *patch, and appends the stub's code to `stub`, which already holds the header. Returns
     * NULL on success, or else the reason why the function cannot be diverted.
     */
    const char *(*write_stub)(const struct patch_site *site, struct buffer *stub,
                              struct patch *patch);

    const struct patching_ops *patching; /* see arch/patching.h */
    const struct stepping_ops *stepping; /* see arch/stepping.h */
};

extern const struct hooking_ops arm64_hooking;
extern const struct hooking_ops arm_hooking;
extern const struct hooking_ops x86_hooking;

/* Reasons that write_stub returns. */
#define UNMOVABLE "it starts with an instruction that cannot be moved"
#define TOO_SHORT "it is too short for a jump"
#define JUMPED_INTO "it jumps back into its first instructions"
