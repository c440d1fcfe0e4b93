#include <elf.h>

#include "arch/arch.h"
#include "arch/frames.h"

const struct arch_ops arch_x86 = {
    .name = "x86_64",
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .sampled_registers = 0xff01ff, /* all but the flags and the segments */
    .frames = &x86_frames,
};
