#include <elf.h>

#include "arch/arch.h"
#include "arch/frames.h"

const struct arch_ops arch_arm64 = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .compat = &arch_arm,
    .sampled_registers = 0x1ffffffff,
    .frames = &arm64_frames,
};
