#include <elf.h>
#include <stddef.h>

#include "arch/arch.h"
#include "arch/frames.h"

const struct arch_ops arch_arm64 = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .compat = &arch_arm,
    .sampled_registers = 0x1ffffffff,
    .argument_registers =
        (const char *const[]){"x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", NULL},
    .breakpoint_size = 4,
    .futex_calls = {98},
    .frames = &arm64_frames,
};
