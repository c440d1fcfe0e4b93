#include "unwind/rules/cfi.h"

#include <dwarf.h>

#include "symbols/elf/cfi_row.h"

/*
 * An expression is worked out once, with registers left as symbols. That covers what toolchains
 * write: PLT stubs, realigned stacks, and assembly code that keeps its stack pointer in memory.
 */
struct term {
    struct place place;
    int32_t addend; /* after the load, if there is one */
};

struct evaluation {
    const struct cfi_table *table;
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

/* The operand of an operation from DW_OP_const1u to DW_OP_consts. Places hold only 32 bits. */
static uint64_t take_constant(unsigned operation, struct cursor *operands)
{
    switch (operation) {
    case DW_OP_const1u:
        return cursor_u8(operands);
    case DW_OP_const1s:
        return (uint64_t)(int8_t)cursor_u8(operands);
    case DW_OP_const2u:
        return cursor_u16(operands);
    case DW_OP_const2s:
        return (uint64_t)(int16_t)cursor_u16(operands);
    case DW_OP_const4u:
    case DW_OP_const4s:
        return cursor_u32(operands);
    case DW_OP_constu:
        return cursor_varint(operands);
    case DW_OP_consts:
        return (uint64_t)cursor_signed_varint(operands);
    default:
        return cursor_u64(operands);
    }
}

static bool apply(struct evaluation *evaluation, unsigned operation, struct cursor *operands)
{
    struct term *top = evaluation->depth ? &evaluation->stack[evaluation->depth - 1] : NULL;
    uint64_t number;

    switch (operation) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(evaluation, NO_REGISTER, operation - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(evaluation, NO_REGISTER, take_constant(operation, operands));
    case DW_OP_breg0 ... DW_OP_breg31:
    case DW_OP_bregx:
        number = operation == DW_OP_bregx ? cursor_varint(operands) : operation - DW_OP_breg0;
        return push_register(evaluation, number, (uint64_t)cursor_signed_varint(operands));
    case DW_OP_plus_uconst:
        return top && combine(top, DW_OP_plus, (int32_t)(uint32_t)cursor_varint(operands));
    case DW_OP_deref:
        return top && load(top);
    default:
        if (evaluation->depth < 2 || !is_constant(top))
            return false;
        evaluation->depth--;
        return combine(top - 1, operation, top->place.offset);
    }
}

/* A register's expression starts with the CFA on its stack, and the CFA's own with nothing. */
static bool evaluate(struct evaluation *evaluation, int32_t expression, bool is_of_cfa,
                     struct term *result)
{
    struct cursor operations = cfi_row_expression(evaluation->table, expression);

    evaluation->depth = 0;
    if (!is_of_cfa)
        push(evaluation, CFA, 0);
    while (operations.left) {
        if (!apply(evaluation, cursor_u8(&operations), &operations))
            return false;
    }
    if (!evaluation->depth || operations.overrun)
        return false;
    *result = evaluation->stack[evaluation->depth - 1];
    return !is_constant(result);
}

/* Where the caller's register is, or UNKNOWN_VALUE. An undefined one counts as unchanged. */
static struct place recover(struct evaluation *evaluation, const struct cfi_row *row,
                            unsigned number)
{
    const struct cfi_column column = row->columns[number];
    struct term term;

    switch (column.rule) {
    case CFI_OFFSET:
        return place_loaded(CFA, column.value);
    case CFI_VAL_OFFSET:
        return place_at(CFA, column.value);
    case CFI_REGISTER:
        return place_at(column.value < evaluation->ops->register_count ? (unsigned)column.value
                                                                       : UNKNOWN_VALUE,
                        0);
    case CFI_EXPRESSION:
    case CFI_VAL_EXPRESSION:
        return evaluate(evaluation, column.value, false, &term) &&
                       (column.rule == CFI_VAL_EXPRESSION || load(&term)) && !term.addend
                   ? term.place
                   : place_at(UNKNOWN_VALUE, 0);
    default:
        return place_at(number, 0);
    }
}

static void add_restored(struct evaluation *evaluation, const struct cfi_row *row,
                         struct frame_rule *rule)
{
    const struct frame_ops *ops = evaluation->ops;

    for (uint64_t left = ops->preserved | REGISTER_BIT(ops->stack_pointer); left;
         left &= left - 1) {
        unsigned number = (unsigned)__builtin_ctzll(left);

        if (row->columns[number].rule <= CFI_UNDEFINED)
            continue;

        struct place place = recover(evaluation, row, number);

        if (!place_equals(place, place_at(number == ops->stack_pointer ? CFA : number, 0)))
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
static bool may_jump_to_handler(struct evaluation *evaluation, const struct cfi_row *row,
                                const struct frame_rule *rule)
{
    return evaluation->ops->least_throw_frame &&
           rule->cfa.offset > evaluation->ops->least_throw_frame &&
           recover(evaluation, row, 0).is_loaded;
}

bool cfi_find_rule(struct cfi_table *table, const struct arch_ops *arch, uint64_t address,
                   struct frame_rule *rule)
{
    struct evaluation evaluation = {.table = table, .ops = arch->frames, .address = address};
    struct cfi_row row;

    if (!cfi_row_find(table, address, &row) || row.return_column >= arch->frames->register_count)
        return false;
    *rule = (struct frame_rule){.kind = RULE_STEP, .origin = ORIGIN_EXACT};
    if (row.is_signal_frame || row.columns[row.return_column].rule == CFI_UNDEFINED) {
        rule->kind = row.is_signal_frame ? RULE_SIGNAL : RULE_ROOT;
        return true;
    }

    struct term cfa = {place_at(row.cfa_register, row.cfa_offset), 0};

    rule->return_address = recover(&evaluation, &row, row.return_column);
    if (rule->return_address.base == UNKNOWN_VALUE ||
        !(row.cfa_expression ? evaluate(&evaluation, row.cfa_expression, true, &cfa)
                             : row.cfa_register < arch->frames->register_count))
        return false;
    rule->cfa = cfa.place;
    rule->cfa_addend = cfa.addend;
    add_restored(&evaluation, &row, rule);
    enclose_return_address(rule, arch);
    rule->may_jump_to_handler = may_jump_to_handler(&evaluation, &row, rule);
    return true;
}
