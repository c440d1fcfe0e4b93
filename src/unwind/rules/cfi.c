#include "unwind/rules/cfi.h"

#include <dwarf.h>

#include "base/memory.h"

/*
 * An expression is worked out once, with registers left as symbols. That covers what toolchains
 * write: PLT stubs, realigned stacks, and assembly code that keeps its stack pointer in memory.
 */
struct term {
    struct place place;
    int32_t addend; /* after the load, if there is one */
};

struct evaluation {
    const struct frame_ops *ops;
    uint64_t address;
    struct term stack[8];
    size_t depth;
};

static bool push(struct evaluation *evaluation, uint64_t base, uint64_t offset)
{
    if (evaluation->depth == COUNT_OF(evaluation->stack))
        return false;
    evaluation->stack[evaluation->depth++] =
        (struct term){place_at((unsigned)base, offset_sum(0, (int64_t)offset)), 0};
    return true;
}

static bool push_register(struct evaluation *evaluation, uint64_t number, uint64_t offset)
{
    /* PLT stubs test its low bits, which loading does not change. */
    if (number == evaluation->ops->program_counter)
        return push(evaluation, NO_REGISTER, evaluation->address + offset);
    return number < evaluation->ops->register_count && push(evaluation, number, offset);
}

static bool is_constant(const struct term *term)
{
    return term->place.base == NO_REGISTER;
}

static bool load(struct term *term)
{
    if (term->place.is_loaded || is_constant(term))
        return false;
    term->place.is_loaded = true;
    return true;
}

static bool combine(struct term *left, unsigned operation, int64_t right)
{
    int32_t *sum = left->place.is_loaded ? &left->addend : &left->place.offset;

    switch (operation) {
    case DW_OP_plus:
    case DW_OP_minus:
        *sum = offset_sum(*sum, operation == DW_OP_plus ? right : -right);
        return true;
    case DW_OP_and:
        left->place.offset &= (int32_t)right;
        return is_constant(left);
    case DW_OP_ge:
        left->place.offset = left->place.offset >= right;
        return is_constant(left);
    case DW_OP_shl:
        left->place.offset = (int32_t)((uint32_t)left->place.offset << (right & 31));
        return is_constant(left);
    default:
        return false;
    }
}

static bool apply(struct evaluation *evaluation, const Dwarf_Op *op)
{
    struct term *top = evaluation->depth ? &evaluation->stack[evaluation->depth - 1] : NULL;

    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(evaluation, NO_REGISTER, op->atom - DW_OP_lit0);
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return push(evaluation, NO_REGISTER, op->number);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return push_register(evaluation, op->atom - DW_OP_breg0, op->number);
    switch (op->atom) {
    case DW_OP_bregx:
        return push_register(evaluation, op->number, op->number2);
    case DW_OP_regx:
        return push_register(evaluation, op->number, 0);
    case DW_OP_call_frame_cfa:
        return push(evaluation, CFA, 0);
    case DW_OP_plus_uconst:
        return top && combine(top, DW_OP_plus, (int64_t)op->number);
    case DW_OP_deref:
        return top && load(top);
    case DW_OP_stack_value:
        return true;
    default:
        if (evaluation->depth < 2 || !is_constant(top))
            return false;
        evaluation->depth--;
        return combine(top - 1, op->atom, top->place.offset);
    }
}

static bool evaluate(struct evaluation *evaluation, const Dwarf_Op *ops, size_t count,
                     bool is_location, struct term *result)
{
    evaluation->depth = 0;
    for (size_t i = 0; i < count; i++) {
        if (!apply(evaluation, &ops[i]))
            return false;
    }
    if (!evaluation->depth)
        return false;
    *result = evaluation->stack[evaluation->depth - 1];
    return is_location ? load(result) : !is_constant(result);
}

enum recovery {
    RECOVERY_UNDEFINED,
    RECOVERY_FOUND,
    RECOVERY_FAILED
};

static enum recovery recover(struct evaluation *evaluation, Dwarf_Frame *frame, unsigned number,
                             struct place *place)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    struct term term;

    if (dwarf_frame_register(frame, (int)number, room, &ops, &count) != 0)
        return RECOVERY_FAILED;
    if (!count) {
        *place = place_at(number, 0);
        return ops ? RECOVERY_UNDEFINED : RECOVERY_FOUND;
    }

    unsigned last = ops[count - 1].atom;

    if (!evaluate(evaluation, ops, count, last != DW_OP_stack_value && last != DW_OP_regx, &term) ||
        term.addend)
        return RECOVERY_FAILED;
    *place = term.place;
    return RECOVERY_FOUND;
}

/* libdw calls rbx and r9 undefined by default, so "undefined" has to mean "as it was". */
static void add_restored(struct evaluation *evaluation, Dwarf_Frame *frame, struct frame_rule *rule)
{
    const struct frame_ops *ops = evaluation->ops;
    uint64_t wanted = ops->preserved | REGISTER_BIT(ops->stack_pointer);

    for (unsigned number = 0; number < ops->register_count; number++) {
        struct place usual = place_at(number == ops->stack_pointer ? CFA : number, 0);
        struct place place;

        if (!(wanted & REGISTER_BIT(number)))
            continue;

        enum recovery recovery = recover(evaluation, frame, number, &place);

        if (recovery == RECOVERY_FAILED)
            rule_restore(rule, number, place_at(UNKNOWN_VALUE, 0));
        else if (recovery == RECOVERY_FOUND && !place_equals(place, usual))
            rule_restore(rule, number, place);
    }
}

/*
 * glibc's lazy binder for arm64 leaves out of its frame the two words that the PLT pushed, one of
 * which is the return address.
 */
static void enclose_return_address(struct frame_rule *rule, const struct arch_ops *arch)
{
    struct place *address = &rule->return_address;
    int32_t shortfall = arch->frames->binder_cfi_shortfall;

    if (!shortfall ||
        !place_equals(*address, place_loaded(CFA, shortfall - (int32_t)arch->word_size)))
        return;
    for (unsigned i = 0; i < rule->restored_count; i++) {
        if (rule->restored[i].target == arch->frames->stack_pointer)
            return;
    }
    rule_restore(rule, arch->frames->stack_pointer, place_at(CFA, shortfall));
}

/* Register 0 carries the exception to its handler, and only libgcc's throw routines save it. */
static bool may_jump_to_handler(struct evaluation *evaluation, Dwarf_Frame *frame,
                                const struct frame_rule *rule)
{
    struct place place;

    return evaluation->ops->least_throw_frame &&
           rule->cfa.offset > evaluation->ops->least_throw_frame &&
           recover(evaluation, frame, 0, &place) == RECOVERY_FOUND && place.is_loaded;
}

bool cfi_find_rule(Dwarf_CFI *cfi, const struct arch_ops *arch, uint64_t address,
                   struct frame_rule *rule)
{
    struct evaluation evaluation = {.ops = arch->frames, .address = address};
    AUTO_FREE Dwarf_Frame *frame = NULL;
    Dwarf_Op *ops;
    size_t count;
    struct term cfa;
    bool is_signal;

    if (dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return false;

    int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);

    if (return_column < 0 || return_column >= arch->frames->register_count)
        return false;
    *rule = (struct frame_rule){.kind = RULE_STEP, .origin = ORIGIN_EXACT};

    enum recovery recovery =
        recover(&evaluation, frame, (unsigned)return_column, &rule->return_address);

    if (is_signal || recovery == RECOVERY_UNDEFINED) {
        rule->kind = is_signal ? RULE_SIGNAL : RULE_ROOT;
        return true;
    }
    if (recovery == RECOVERY_FAILED || dwarf_frame_cfa(frame, &ops, &count) != 0 ||
        !evaluate(&evaluation, ops, count, false, &cfa) || cfa.place.base == CFA)
        return false;
    rule->cfa = cfa.place;
    rule->cfa_addend = cfa.addend;
    add_restored(&evaluation, frame, rule);
    enclose_return_address(rule, arch);
    rule->may_jump_to_handler = may_jump_to_handler(&evaluation, frame, rule);
    return true;
}
