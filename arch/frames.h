/*
 * What an architecture's ABI and kernel say about call frames. Registers have their DWARF numbers.
 *
 * To port the unwinder, fill this table: the registers, the signal frame, the landmarks and
 * follows_call are required. The rest improves stacks where unwind tables are missing or partial.
 */
#pragma once

#include "arch/instruction.h"
#include "base/macros.h"

enum {
    REGISTER_LIMIT = 33,
    SIGINFO_SIZE = 128,
};

#define REGISTER_BIT(number) (1ULL << (number))

enum landmark_kind {
    LANDMARK_NONE,
    LANDMARK_THREAD_START, /* the exit system call after a thread's function returns */
    LANDMARK_SIGNAL_RETURN,
    LANDMARK_FIBRE_END,   /* where glibc's makecontext has a fibre's function return to */
    LANDMARK_THROW,       /* after the call in ARM's _Unwind_RaiseException and its relatives */
    LANDMARK_END_CLEANUP, /* after the first call in ARM's __cxa_end_cleanup */
};

/* Hand-written runtime code, recognised by its bytes since it often lacks unwind tables. */
struct landmark {
    uint8_t kind;
    uint8_t size;
    uint8_t bytes[9];
};

struct frame_ops {
    uint8_t register_count;
    uint8_t stack_pointer;
    uint8_t program_counter;
    uint8_t link_register; /* NO_REGISTER if a call pushes the return address */
    /* Points at a frame record: the caller's frame pointer, then the return address. */
    uint8_t frame_pointer;       /* NO_REGISTER if compilers disagree on that layout */
    uint64_t preserved;          /* a bit for each callee-saved register */
    bool reserves_frame_pointer; /* compilers do not use it as a general register */
    bool signs_return_addresses;

    /*
     * The kernel's entry code fakes a call: it points the return address at the start of a
     * function, and then jumps. So the outermost kernel frame's address does not follow a call.
     */
    bool kernel_entry_jumps;
    bool has_kernel_pages;          /* processes run code in [sigpage] and [vectors] */
    bool vdso_returns_from_signals; /* a signal handler returns into the vDSO */

    /*
     * The size of the first PLT stub, which calls the lazy binder. The unwinder scans that stub as
     * a prologue. It is 0 on x86-64, where that scan is not used.
     */
    uint8_t plt_header_size;
    uint8_t plt_push_end; /* from this offset on, a 16-byte stub has pushed a word; or 0 */
    /* Bytes that the PLT pushes and glibc's lazy binder omits from its CFI. */
    uint8_t binder_cfi_shortfall;
    /*
     * A frame that is larger than this many bytes and saves register 0 is taken to belong to one of
     * libgcc's routines that throw an exception. A value of 0 turns that test off.
     */
    uint16_t least_throw_frame;
    uint8_t go_injected_size; /* bytes that Go's signal handler pushes to fake a call */

    /* A register's index in a sample and in a signal frame. NULL if that is its DWARF number. */
    const uint8_t *sample_index;
    const uint8_t *signal_index;

    uint16_t signal_registers_offset; /* of the saved registers, from a signal frame's start */
    uint64_t signal_mark; /* the first word of a signal frame that lacks its siginfo; or 0 */

    const struct landmark *landmarks; /* ended by LANDMARK_NONE */

    /* Whether a call ends at `offset` in the code. `mode` is an address's mode bits. */
    bool (*follows_call)(const struct code *code, size_t offset, unsigned mode);

    /*
     * Whether the call that ends at `offset` may reach a function that starts between the offsets
     * `lowest` and `highest`. It is true for any indirect call, and for a call through the PLT.
     * This hook is NULL unless `has_partial_decoder` is set.
     */
    bool (*call_may_reach)(const struct code *code, size_t offset, size_t lowest, size_t highest);

    /*
     * Returns the target, as an offset in `code`, of the call that ends at `offset`. Returns 0 if
     * it is not a direct call. This hook is NULL unless `has_partial_decoder` is set.
     */
    size_t (*call_target)(const struct code *code, size_t offset);

    /* An instruction that the decoder does not know is taken to have no effect. */
    struct instruction (*decode)(const struct code *code, size_t offset, unsigned mode);
    /* `decode` cannot be used to scan code backwards, and never overrules an unwind table. */
    bool has_partial_decoder;

    /* Guesses the mode bits, which samples do not give. NULL with only one instruction set. */
    unsigned (*infer_mode)(const struct code *code, size_t offset);
    /*
     * Whether `offset` seems to lie inside an instruction or a literal, rather than at the start of
     * an instruction. This hook may be NULL.
     */
    bool (*is_false_start)(const struct code *code, size_t offset, unsigned mode);
};

extern const struct frame_ops arm64_frames;
extern const struct frame_ops arm_frames;
extern const struct frame_ops x86_frames;
