#include <elf.h>
#include <stddef.h>

#include "arch/arch.h"
#include "arch/frames.h"

const struct arch_ops arch_x86 = {
    .name = "x86_64",
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .sampled_registers = 0xff01ff, /* all but the flags and the segments */
    .argument_registers = (const char *const[]){"di", "si", "dx", "cx", "r8", "r9", NULL},
    .breakpoint_size = 8,
    .futex_calls = {202},
    .frames = &x86_frames,
};
