#include "arch/arch.h"

#include "base/text.h"

const struct arch_ops *arch_by_name(const char *machine)
{
    if (text_starts_with(machine, "aarch64") || text_starts_with(machine, "arm64"))
        return &arch_arm64;
    if (text_starts_with(machine, "arm"))
        return &arch_arm;
    return text_starts_with(machine, "x86_64") ? &arch_x86 : NULL;
}

const struct arch_ops *arch_by_elf_machine(unsigned elf_machine)
{
    static const struct arch_ops *const all[] = {&arch_arm64, &arch_arm, &arch_x86};

    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (all[i]->elf_machine == elf_machine)
            return all[i];
    }
    return NULL;
}

const struct arch_ops *arch_native(void)
{
#if defined(__aarch64__)
    return &arch_arm64;
#elif defined(__arm__)
    return &arch_arm;
#elif defined(__x86_64__)
    return &arch_x86;
#else
#error "perch runs on aarch64, 32-bit ARM and x86-64"
#endif
}
