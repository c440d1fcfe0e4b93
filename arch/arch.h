/*
 * An architecture is a value, chosen at run time by a capture, an ELF file or a sample's ABI. Each
 * folder of arch/ exports one constant table.
 */
#pragma once

#include <stdint.h>

struct arch_ops {
    const char *name;
    uint16_t elf_machine;
    unsigned word_size;

    /* What 32-bit programs are under this 64-bit kernel, or NULL. */
    const struct arch_ops *compat;

    /* Bits of a function's address that select an instruction set and are not part of it. */
    uint64_t mode_bits;

    /* attr.sample_regs_user under a kernel of this architecture, for its 32-bit programs too. */
    uint64_t sampled_registers;

    /* The registers of a function's integer arguments, as probes name them. It ends with NULL. */
    const char *const *argument_registers;
    unsigned breakpoint_size; /* attr.bp_len for an instruction */
    uint16_t futex_calls[2];  /* the numbers of futex, and of futex_time64 or 0 */

    const struct frame_ops *frames; /* see arch/frames.h */
};

extern const struct arch_ops arch_arm64;
extern const struct arch_ops arch_arm;
extern const struct arch_ops arch_x86;

/* By the name that uname or a capture gives, such as armv7l. NULL if it is not supported. */
const struct arch_ops *arch_by_name(const char *machine);
const struct arch_ops *arch_by_elf_machine(unsigned elf_machine);

/* What this program was compiled for. The kernel may be its 64-bit relative. */
const struct arch_ops *arch_native(void);

/* What the running kernel was compiled for, even if it poses as a 32-bit one. */
const struct arch_ops *arch_running_kernel(void);

/* The bits of a return address that this machine fills with a signature; 0 if none or unknown. */
uint64_t arch_pointer_auth_mask(void);
