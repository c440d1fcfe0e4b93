/* What differs between architectures in ELF files and in the code that linkers generate. */
#pragma once

#include "arch/instruction.h"
#include "base/vec.h"

enum instruction_set {
    ISA_NONE, /* data among the code */
    ISA_A64,
    ISA_A32,
    ISA_THUMB,
    ISA_X86_64
};

/* Both are ELF addresses. */
struct plt_stub {
    uint64_t start;
    uint64_t slot; /* the GOT entry that it jumps through */
};

typedef VEC(uint64_t) address_vec;

struct binary_ops {
    const char *multiarch; /* Debian's folder of libraries, under /lib and /usr/lib */

    /* Indexed by a function's mode bits. The second is ISA_NONE except on 32-bit ARM. */
    enum instruction_set instruction_sets[2];
    bool has_mapping_symbols; /* $a, $t, $x and $d mark where code and data start */
    bool has_exidx;           /* ARM's own unwind tables, .ARM.exidx */
    bool calls_through_got;   /* with -fno-plt, one instruction names the GOT entry and calls it */

    /* The relocation types that write a 32-bit and a 64-bit address; 0 if there is none. */
    uint16_t absolute32, absolute64;

    bool has_kaslr;
    /* The kernel may realign a module's sections, so only the first has a known address. */
    bool realigns_module_sections;

    /*
     * Returns true, and fills *stub, if the code at `offset` is a stub's jump through the GOT.
     * `address` is the ELF address of that code. On ARM and arm64 the stub may start 4 bytes
     * earlier, with a BX PC or a BTI. *stub may be overwritten even if the result is false.
     */
    bool (*decode_plt_stub)(const struct code *plt, size_t offset, uint64_t address,
                            struct plt_stub *stub);
    uint8_t plt_alignment; /* the step, in bytes, between offsets to try in a PLT */

    /*
     * Appends the PC-relative addresses that a function computes. The function is the first `size`
     * bytes of `code`, and `address` is its ELF address, with mode bits.
     */
    void (*find_computed_addresses)(const struct code *code, size_t size, uint64_t address,
                                    address_vec *found);

    /*
     * Returns the size of the assembly function at the start of `code`, or 0 if it is unknown.
     * `address` is the function's, with mode bits. This hook is NULL on architectures whose
     * assembly functions have unwind tables, since those give the size.
     */
    size_t (*measure_function)(const struct code *code, uint64_t address);
};

extern const struct binary_ops arm64_binaries;
extern const struct binary_ops arm_binaries;
extern const struct binary_ops x86_binaries;
