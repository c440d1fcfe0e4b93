/* The scans of instruction_scan.h that read a prologue. */
#include "unwind/rules/instruction_scan.h"

enum {
    PROLOGUE_REACH = 65536, /* the size of an interpreter's loop */
    PUSH_LEAD = 4, /* instructions that may make room before the return address is pushed */
    PROLOGUE_LENGTH = 48,
};

static bool lowers_stack(const struct instruction *instruction, const struct frame_ops *ops)
{
    return instruction->target == ops->stack_pointer && instruction->source == ops->stack_pointer &&
           (instruction->addend < 0 || instruction->index_scale < 0);
}

/* Simulates from `first` to the scan's start or the first call, then inverts the effect. */
static bool rule_from_prologue(const struct scan_start *start, size_t first,
                               struct frame_rule *rule)
{
    const struct frame_ops *ops = start->arch->frames;
    struct path path;

    path_init(&path, ops, first);
    for (unsigned i = 0; i < PROLOGUE_LENGTH && path.offset < start->offset; i++) {
        struct instruction instruction = decode_at(start, path.offset);

        if (instruction.flow != FLOW_NEXT &&
            !(instruction.flow == FLOW_JUMP && instruction.is_conditional))
            break;
        path_execute(&path, start->arch, &instruction);
    }

    struct place top = path.values[ops->stack_pointer];

    if (top.base != ops->stack_pointer || top.is_loaded || top.offset > 0)
        return false;
    *rule = rule_at_entry(start->arch, ORIGIN_GUESS);

    int32_t pushed_by_call = rule->cfa.offset;

    rule->cfa.offset = offset_sum(pushed_by_call, -(int64_t)top.offset);
    for (unsigned number = 0; number < ops->register_count; number++) {
        if (!(path.saved & REGISTER_BIT(number)))
            continue;

        struct place word =
            place_loaded(CFA, offset_sum(path.saved_at[number].offset, -pushed_by_call));

        if (number == ops->link_register)
            rule->return_address = word;
        else
            rule_restore(rule, number, word);
    }
    /* A store outside the new frame is a spill: the link register also serves as a spare one. */
    return rule->return_address.is_loaded ? rule->return_address.offset < 0 : !start->has_frame;
}

/* The earliest instruction that makes room, a little before the one that saves the link. */
static size_t prologue_start(const struct scan_start *start, size_t offset, size_t earliest,
                             size_t step)
{
    struct instruction save = decode_at(start, offset);
    size_t lead = lowers_stack(&save, start->arch->frames) ? PUSH_LEAD : PROLOGUE_LENGTH / 2;
    size_t first = offset;

    for (size_t back = step; back <= 4 * lead && offset >= earliest + back; back += step) {
        struct instruction instruction = decode_at(start, offset - back);

        if (instruction.flow != FLOW_NEXT)
            break;
        if (lowers_stack(&instruction, start->arch->frames) && instruction.size <= back)
            first = offset - back - (instruction.index_scale ? 4 : 0);
    }
    return first;
}

static bool saves_link_at(const struct scan_start *start, size_t offset,
                          const struct instruction *instruction)
{
    const struct frame_ops *ops = start->arch->frames;

    return !instruction->is_load && instruction->base == ops->stack_pointer &&
           memchr(instruction->transferred, ops->link_register, instruction->transfer_count) &&
           !(ops->is_false_start && ops->is_false_start(&start->code, offset, start->mode));
}

/* The cold part of a function has a name, but no prologue: it saves nothing. */
bool scan_from_entry(const struct scan_start *start, size_t entry, struct frame_rule *rule)
{
    return rule_from_prologue(start, entry, rule) && rule->restored_count;
}

bool scan_prologue(const struct scan_start *start, size_t earliest, struct scanned_span *longest,
                   struct frame_rule *rule)
{
    size_t step = start->mode ? 2 : 4;
    size_t offset = start->offset;

    while (offset >= earliest + step && start->offset - offset < PROLOGUE_REACH) {
        offset -= step;

        uintptr_t into_span = (uintptr_t)(start->code.bytes + offset) - (uintptr_t)longest->save;

        if (start->has_frame && into_span < longest->size)
            offset -= MIN(into_span, offset - earliest);

        struct instruction instruction = decode_at(start, offset);

        if (saves_link_at(start, offset, &instruction) &&
            rule_from_prologue(start, prologue_start(start, offset, earliest, step), rule) &&
            rule->return_address.is_loaded) {
            if (start->offset - offset > longest->size)
                *longest =
                    (struct scanned_span){start->code.bytes + offset, start->offset - offset};
            return true;
        }
        /* That return ends the function before, so this one is a leaf. */
        if (instruction.flow == FLOW_RETURN && !start->has_frame)
            return rule_from_prologue(start, offset + instruction.size, rule);
    }
    return offset == earliest && rule_from_prologue(start, earliest, rule);
}

bool scan_awaits_frame_pointer(const struct scan_start *start)
{
    const struct frame_ops *ops = start->arch->frames;

    for (size_t i = 0, offset = start->offset; i < PROLOGUE_LENGTH; i++) {
        struct instruction instruction = decode_at(start, offset);

        if (instruction.flow != FLOW_NEXT)
            break;
        if (instruction.target == ops->frame_pointer && instruction.source == ops->stack_pointer)
            return true;
        offset += instruction.size;
    }
    return false;
}
