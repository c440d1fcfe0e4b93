/* Which architecture a captured thread's program is for, and so whose system calls it makes. */
#pragma once

#include "arch/arch.h"
#include "capture/machine.h"

/* `kernel`, or its 32-bit `compat` if the thread has mappings and all lie below 4 GiB. */
static inline const struct arch_ops *thread_arch(const struct thread *thread,
                                                 const struct arch_ops *kernel)
{
    const struct address_space *space = thread->space;
    bool is_narrow = space->mappings.count && address_space_end(space) <= 1ULL << 32;

    return is_narrow && kernel->compat ? kernel->compat : kernel;
}
