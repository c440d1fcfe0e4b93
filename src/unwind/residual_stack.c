#include "unwind/residual_stack.h"

#define BLANK UINT64_MAX /* not zero, which as a return address means a root */

enum {
    ROOT_FRAME_REACH = 512, /* within so many bytes of the top, zeros are kept: they mark a root */
    ARGUMENTS_SIZE_LIMIT = 16 * MIB,
};

static inline uint64_t word_at(const struct walk_input *input, uint64_t address)
{
    uint64_t word = 0;

    walk_read(input, address, &word);
    return word;
}

/* The kernel puts these two entries side by side in every auxiliary vector. 0 if absent. */
static uint64_t find_auxiliary_vector(const struct walk_input *input, uint64_t start, uint64_t end)
{
    const unsigned size = input->arch->word_size;

    for (uint64_t address = end; address - start >= size;) {
        address -= size;
        if (word_at(input, address) == AT_PAGESZ &&
            word_at(input, address + 2 * size) == AT_CLKTCK &&
            word_at(input, address + 3 * size) == 100)
            return address;
    }
    return 0;
}

/* Below the vector are the pointers to the environment and the arguments, then their count. */
static uint64_t find_arguments(const struct walk_input *input, uint64_t start, uint64_t end)
{
    const unsigned size = input->arch->word_size;
    uint64_t vector = find_auxiliary_vector(input, start, end);
    uint64_t address = vector;

    if (!vector)
        return end;
    while (address > start && word_at(input, address))
        address -= size;
    while (address > start &&
           (!word_at(input, address) || word_at(input, address) - vector < ARGUMENTS_SIZE_LIMIT))
        address -= size;
    return address + size;
}

/* The part of the stack that is kept. */
struct residue {
    const struct walk_input *input;
    uint64_t start, end;
    uint64_t first_mapped;
    uint64_t data_start, data_end; /* holds no code; most pointers lead to one such place */
    uint64_t code_start, code_end; /* and most return addresses to one mapping */
};

static bool is_code_address(struct residue *residue, uint64_t address)
{
    const struct mapping *next = address_space_from(residue->input->space, address);
    bool is_mapped = next && next->start <= address;

    if (is_mapped && next->is_code) {
        residue->code_start = next->start;
        residue->code_end = next->end;
        return true;
    }
    residue->data_start = is_mapped ? next->start : address;
    residue->data_end = !next ? UINT64_MAX : is_mapped ? next->end : next->start;
    return false;
}

/* A frame pointer may lead a little past the copy's end, or below its own frame. */
static inline bool is_useful(struct residue *residue, uint64_t word)
{
    uint64_t address = word & ~residue->input->signature_mask;

    if (word >= residue->start && word <= residue->end + 64 * KIB)
        return true;
    return address >= residue->first_mapped &&
           ((address >= residue->code_start && address < residue->code_end) ||
            word == residue->input->arch->frames->signal_mark ||
            ((address < residue->data_start || address >= residue->data_end) &&
             is_code_address(residue, address)));
}

/* Inlined for each size of word, since it is most of the cost of a stack that is kept. */
static inline __attribute__((always_inline)) void copy_useful_words(struct residue *residue,
                                                                    uint8_t *to, size_t size)
{
    const uint8_t *from = residue->input->stack + (residue->start - residue->input->stack_start);

    for (size_t left = (size_t)(residue->end - residue->start); left; left -= size) {
        uint64_t word = stack_word(from, size == sizeof(word));

        if (word ? !is_useful(residue, word) : left > ROOT_FRAME_REACH)
            word = BLANK;
        __builtin_memcpy(to, &word, size);
        from += size;
        to += size;
    }
}

void residual_stack_take(const struct walk_input *input, struct frame_state *frame, uint64_t top,
                         struct buffer *bytes)
{
    const struct frame_ops *ops = input->arch->frames;
    const unsigned size = input->arch->word_size;
    const struct mapping *first = address_space_from(input->space, 0);
    uint64_t start = frame->values[ops->stack_pointer];
    uint64_t offset = start - input->stack_start;
    uint64_t available = offset < input->stack_size ? input->stack_size - offset : 0;
    uint64_t end = start + available - available % size;

    end = top >= start && top ? MIN(top, end) : MIN(find_arguments(input, start, end), end);

    struct residue residue = {input, start, start + ALIGN_UP(MAX(end, start) - start, size),
                              .first_mapped = first ? first->start : UINT64_MAX};

    bytes->size = 0;
    if (end > start && size == sizeof(uint64_t))
        copy_useful_words(&residue, buffer_extend(bytes, residue.end - start), sizeof(uint64_t));
    else if (end > start)
        copy_useful_words(&residue, buffer_extend(bytes, residue.end - start), sizeof(uint32_t));
    for (unsigned number = 0; number < ops->register_count; number++) {
        if (number != ops->program_counter && !is_useful(&residue, frame->values[number]))
            frame->known &= ~REGISTER_BIT(number);
    }
}
