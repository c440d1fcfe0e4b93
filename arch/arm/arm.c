#include <elf.h>
#include <stddef.h>

#include "arch/arch.h"
#include "arch/frames.h"

const struct arch_ops arch_arm = {
    .name = "arm",
    .elf_machine = EM_ARM,
    .word_size = 4,
    .mode_bits = 1, /* Thumb */
    .sampled_registers = 0xffff,
    .argument_registers = (const char *const[]){"r0", "r1", "r2", "r3", NULL},
    .breakpoint_size = 4,
    .futex_calls = {240, 422},
    .frames = &arm_frames,
};
