#include "unwind/registers.h"

unsigned registers_sample_index(const struct frame_ops *ops, unsigned number)
{
    return ops->sample_index ? ops->sample_index[number] : number;
}

void registers_from_sample(const struct record *sample, const struct arch_ops *kernel,
                           const struct arch_ops *arch, struct frame_state *frame)
{
    const struct frame_ops *ops = arch->frames;
    const uint64_t all = REGISTER_BIT(ops->register_count) - 1;

    /* On ARM, the sample has them in the order of their DWARF numbers. */
    if (sample->sample.registers && arch == kernel && !ops->sample_index &&
        (sample->event->attr.sample_regs_user & all) == all) {
        memcpy(frame->values, sample->sample.registers, ops->register_count * sizeof(uint64_t));
        for (unsigned number = 0; arch->word_size == 4 && number < ops->register_count; number++)
            frame->values[number] = (uint32_t)frame->values[number];
        frame->known |= all;
        return;
    }

    const uint64_t mask = sample->sample.registers ? sample->event->attr.sample_regs_user : 0;
    const uint8_t *word = sample->sample.registers;
    uint64_t by_index[64];

    for (uint64_t left = mask; left; left &= left - 1, word += sizeof(*by_index))
        __builtin_memcpy(&by_index[__builtin_ctzll(left)], word, sizeof(*by_index));
    for (unsigned number = 0; number < ops->register_count; number++) {
        unsigned index = registers_sample_index(ops, number);
        uint64_t *value = &frame->values[number];

        if (mask >> index & 1) {
            *value = by_index[index];
            frame->known |= REGISTER_BIT(number);
        }
        /* Older 64-bit kernels give a 32-bit program's address only under their own index. */
        if (number == ops->program_counter && arch != kernel)
            record_register(sample,
                            registers_sample_index(kernel->frames, kernel->frames->program_counter),
                            value);
        if (arch->word_size == 4)
            *value = (uint32_t)*value;
    }
}

void registers_to_sample(const struct frame_state *frame, const struct arch_ops *kernel,
                         const struct arch_ops *arch, uint64_t mask, uint64_t words[64])
{
    const struct frame_ops *ops = arch->frames;
    uint64_t by_index[64] = {0};

    for (unsigned number = 0; number < ops->register_count; number++) {
        if (frame->known & REGISTER_BIT(number))
            by_index[registers_sample_index(ops, number)] = frame->values[number];
    }
    if (arch != kernel) {
        by_index[kernel->frames->stack_pointer] = by_index[ops->stack_pointer];
        by_index[kernel->frames->link_register] = by_index[ops->link_register];
        by_index[kernel->frames->program_counter] = by_index[ops->program_counter];
    }
    for (; mask; mask &= mask - 1)
        *words++ = by_index[__builtin_ctzll(mask)];
}
