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

static inline void put_word(uint8_t *bytes, uint64_t word, size_t size)
{
    if (size == sizeof(word))
        __builtin_memcpy(bytes, &word, sizeof(word));
    else
        __builtin_memcpy(bytes, &word, sizeof(uint32_t));
}

/* `depth` is the word's distance below the top. */
static __attribute__((noinline)) void keep_word(struct residue *residue, uint64_t word,
                                                size_t depth, struct residual_stack *stack)
{
    const size_t size = residue->input->arch->word_size;

    put_word(stack->sampled + RESIDUAL_STACK_LIMIT - depth, word, size);
    if (word ? !is_useful(residue, word) : depth > ROOT_FRAME_REACH)
        word = BLANK;
    put_word(stack->kept + RESIDUAL_STACK_LIMIT - depth, word, size);
}

/* Most words are as they were in the last sample. Inlined for each size of word. */
static inline __attribute__((always_inline)) void
keep_changed_words(struct residue *residue, struct residual_stack *stack, size_t size)
{
    const uint8_t *top = residue->input->stack + (residue->end - residue->input->stack_start);
    const uint8_t *word = top - (residue->end - residue->start);
    const bool is_wide = size == sizeof(uint64_t);

    for (; (size_t)(top - word) > stack->size; word += size)
        keep_word(residue, stack_word(word, is_wide), (size_t)(top - word), stack);
    for (const uint8_t *last = stack->sampled + RESIDUAL_STACK_LIMIT - (top - word); word != top;
         word += size, last += size) {
        if (__builtin_expect(stack_word(word, is_wide) != stack_word(last, is_wide), false))
            keep_word(residue, stack_word(word, is_wide), (size_t)(top - word), stack);
    }
}

struct cursor residual_stack_take(struct residual_stack *stack, const struct walk_input *input,
                                  struct frame_state *frame, uint64_t top)
{
    const struct frame_ops *ops = input->arch->frames;
    const unsigned size = input->arch->word_size;
    const struct mapping *first = address_space_from(input->space, 0);
    uint64_t start = frame->values[ops->stack_pointer];
    uint64_t offset = start - input->stack_start;
    uint64_t available =
        offset < input->stack_size ? MIN(input->stack_size - offset, RESIDUAL_STACK_LIMIT) : 0;
    uint64_t end = start + available - available % size;

    end = top >= start && top ? MIN(top, end) : MIN(find_arguments(input, start, end), end);

    struct residue residue = {input, start, start + ALIGN_UP(MAX(end, start) - start, size),
                              .first_mapped = first ? first->start : UINT64_MAX};
    const size_t length = (size_t)(residue.end - start);

    if (stack->generation != input->space->generation || stack->top != residue.end)
        stack->size = 0;
    if (length && size == sizeof(uint64_t))
        keep_changed_words(&residue, stack, sizeof(uint64_t));
    else if (length)
        keep_changed_words(&residue, stack, sizeof(uint32_t));
    stack->generation = input->space->generation;
    stack->top = residue.end;
    stack->size = MAX(stack->size, length);
    for (unsigned number = 0; number < ops->register_count; number++) {
        if (number != ops->program_counter && !is_useful(&residue, frame->values[number]))
            frame->known &= ~REGISTER_BIT(number);
    }
    return cursor_over(stack->kept + RESIDUAL_STACK_LIMIT - length, length);
}
