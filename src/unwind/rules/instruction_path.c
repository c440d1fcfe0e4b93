#include "unwind/rules/instruction_path.h"

static struct place unknown(void)
{
    return place_at(UNKNOWN_VALUE, 0);
}

void path_pass_call(struct path *path, const struct frame_ops *ops)
{
    struct place top = path->values[ops->stack_pointer];

    if (top.base == ops->stack_pointer && !top.is_loaded)
        path->top_at_call = MAX(path->top_at_call, top.offset);
    for (unsigned number = 0; number < ops->register_count; number++) {
        if (!(ops->preserved & REGISTER_BIT(number)) && number != ops->stack_pointer)
            path->values[number] = unknown();
    }
}

void path_init(struct path *path, const struct frame_ops *ops, size_t offset)
{
    path->offset = offset;
    path->calls = path->conditional_left = 0;
    path->is_past_switch = false;
    path->top_at_call = INT32_MIN;
    path->saved = 0;
    for (unsigned number = 0; number < REGISTER_LIMIT; number++)
        path->values[number] = place_at(number, 0);
    path->values[ops->program_counter] = unknown();
}

static struct place path_load(const struct path *path, struct place word)
{
    for (uint64_t left = path->saved; left; left &= left - 1) {
        unsigned number = (unsigned)__builtin_ctzll(left);

        if (place_equals(path->saved_at[number], word))
            return place_at(number, 0);
    }
    return word;
}

/* A later copy of a register is not its first value: not every write to it is followed. */
static void path_store(struct path *path, const struct frame_ops *ops, unsigned number,
                       struct place word)
{
    if (is_worth_saving(ops, number) && word.base == ops->stack_pointer &&
        place_equals(path->values[number], place_at(number, 0)) &&
        !(path->saved & REGISTER_BIT(number))) {
        path->saved |= REGISTER_BIT(number);
        path->saved_at[number] = word;
    }
}

static void path_transfer(struct path *path, const struct arch_ops *arch,
                          const struct instruction *instruction)
{
    struct place base = path->values[instruction->base];

    for (unsigned i = 0; i < instruction->transfer_count; i++) {
        unsigned number = instruction->transferred[i];
        int32_t offset =
            offset_sum(base.offset, instruction->offset + (int64_t)i * arch->word_size);
        struct place word = is_register_sum(base) ? place_loaded(base.base, offset) : unknown();

        if (number == NO_REGISTER)
            continue;
        if (instruction->is_load)
            path->values[number] = path_load(path, word);
        else
            path_store(path, arch->frames, number, word);
    }
}

static struct place path_sum(const struct path *path, const struct instruction *instruction)
{
    unsigned source = instruction->source;
    struct place sum = source < REGISTER_LIMIT ? path->values[source] : place_at(source, 0);
    int64_t addend = instruction->addend;

    if (instruction->index_scale) {
        struct place index = path->values[instruction->index];

        if (index.base != NO_REGISTER)
            return unknown();
        addend += (int64_t)instruction->index_scale * index.offset;
    }
    if (sum.is_loaded && addend)
        return unknown();
    sum.offset = offset_sum(sum.offset, addend);
    return sum;
}

void path_execute(struct path *path, const struct arch_ops *arch,
                  const struct instruction *instruction)
{
    path_transfer(path, arch, instruction);
    if (instruction->target != NO_REGISTER)
        path->values[instruction->target] = path_sum(path, instruction);
    path->offset += instruction->size;
}
