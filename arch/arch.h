/*
 * What perch knows about each CPU architecture. One program handles all three, so an architecture
 * is a table that a capture, an ELF file or a sample's ABI selects at run time.
 *
 * Code outside arch/ never asks which architecture it has. It reads a field of the table.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct arch_ops {
    const char *name; /* "aarch64", "arm" or "x86_64" */
    uint16_t elf_machine;
    unsigned word_size; /* of a pointer, in bytes */

    /* The architecture of 32-bit programs under this 64-bit kernel, or NULL. */
    const struct arch_ops *compat;

    /* The bits of a code address that select an instruction set: the Thumb bit, or 0. */
    uint64_t mode_bits;

    /* Values of attr.sample_regs_user under this kernel. They cover its 32-bit programs too. */
    uint64_t sampled_registers;    /* for unwinding */
    uint64_t perf_extra_registers; /* further ones that `perf record` may sample */
    uint64_t chain_registers;      /* with frame pointers, to find a leaf's caller; or 0 */

    /* The integer argument registers, as kprobes and uprobes name them. Ends with NULL. */
    const char *const *argument_registers;

    /* perch's eBPF programs work here. They need struct pt_regs to start with the arguments. */
    bool uses_bpf;
    unsigned breakpoint_size; /* attr.bp_len for an instruction */
    uint16_t futex_calls[2];  /* the system call numbers of futex, and of futex_time64 or 0 */

    /* The kernel cannot unwind its own stack from the tracepoint lock:contention_begin. */
    bool lacks_contention_stacks;

    const char *generic_core;        /* the id of the cores/ file for an unknown CPU */
    const char *frame_pointer_flags; /* for GCC, so that the kernel can follow a program's frames */

    const struct binary_ops *binaries; /* see arch/binaries.h */
    const struct frame_ops *frames;    /* see arch/frames.h */
    const struct hooking_ops *hooking; /* see arch/hooking.h */
    const struct probing_ops *probing; /* see arch/probing.h */
};

extern const struct arch_ops arch_arm64;
extern const struct arch_ops arch_arm;
extern const struct arch_ops arch_x86;

/* Each returns NULL if unsupported. `machine` is as `uname -m` prints it, such as armv7l. */
const struct arch_ops *arch_by_name(const char *machine);
const struct arch_ops *arch_by_elf_machine(unsigned elf_machine);
const struct arch_ops *arch_by_sampled_registers(uint64_t sample_regs_user);

/*
 * Returns the Makefile's name for the build of perch that runs on `machine`. Returns NULL if no
 * build runs there, as on ARMv6.
 */
const char *arch_build_for(const char *machine);

/* The architecture that perch was built for. A 32-bit perch may run under a 64-bit kernel. */
const struct arch_ops *arch_native(void);

/* The architecture of the running kernel, even if uname reports a 32-bit one. */
const struct arch_ops *arch_running_kernel(void);

/* The pointer authentication bits of a return address on this machine; 0 if none or unknown. */
uint64_t arch_pointer_auth_mask(void);

/* The mode bits that any program's addresses may have under this kernel. */
static inline uint64_t arch_mode_bits_under(const struct arch_ops *kernel)
{
    return (kernel->compat ?: kernel)->mode_bits;
}
