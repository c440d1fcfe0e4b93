#include <elf.h>

#include "arch/arch.h"
#include "arch/frames.h"

const struct arch_ops arch_arm = {
    .name = "arm",
    .elf_machine = EM_ARM,
    .word_size = 4,
    .mode_bits = 1, /* Thumb */
    .sampled_registers = 0xffff,
    .frames = &arm_frames,
};
