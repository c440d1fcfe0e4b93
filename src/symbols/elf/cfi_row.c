/* The instructions are in section 6.4.2 of DWARF 5. */
#include "symbols/elf/cfi_row.h"

#include <dwarf.h>

enum {
    OPERAND_MASK = 0x3f,  /* three instructions have an operand in their own byte */
    REMEMBERED_LIMIT = 8, /* compilers nest DW_CFA_remember_state once or twice */
    CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
};

struct interpreter {
    const struct cfi_table *table;
    const struct cie *cie;
    uint64_t location; /* the address from which `row` holds */
    struct cfi_row *row;
    const struct cfi_row *initial; /* as the CIE left it */
    struct cfi_row *remembered;
    size_t depth;
};

/* Numbers come from files, so they wrap and never overflow. */
static int32_t factored(const struct interpreter *state, uint64_t offset)
{
    return (int32_t)(uint32_t)(offset * (uint64_t)state->cie->data_factor);
}

static uint32_t take_register(struct cursor *program)
{
    uint64_t number = cursor_varint(program);

    return (uint32_t)MIN(number, REGISTER_LIMIT);
}

/* Returns where the expression's length is in the table. */
static int32_t skip_expression(const struct interpreter *state, struct cursor *program)
{
    uint32_t offset = (uint32_t)(program->next - state->table->bytes);

    cursor_take(program, cursor_varint(program));
    return (int32_t)offset;
}

static void set_column(struct interpreter *state, uint32_t number, enum cfi_rule rule,
                       int32_t value)
{
    if (number < REGISTER_LIMIT)
        state->row->columns[number] = (struct cfi_column){rule, value};
}

static void restore_column(struct interpreter *state, uint32_t number)
{
    if (number < REGISTER_LIMIT)
        state->row->columns[number] = state->initial->columns[number];
}

/* The instructions whose first operand is a register, and which change its rule. */
static bool change_column(struct interpreter *state, unsigned operation, struct cursor *program)
{
    const uint32_t number = take_register(program);

    switch (operation) {
    case DW_CFA_restore_extended:
        restore_column(state, number);
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        set_column(state, number, operation == DW_CFA_undefined ? CFI_UNDEFINED : CFI_SAME_VALUE,
                   0);
        return true;
    case DW_CFA_register:
        set_column(state, number, CFI_REGISTER, (int32_t)take_register(program));
        return true;
    case DW_CFA_offset_extended:
    case DW_CFA_val_offset:
        set_column(state, number, operation == DW_CFA_val_offset ? CFI_VAL_OFFSET : CFI_OFFSET,
                   factored(state, cursor_varint(program)));
        return true;
    case DW_CFA_offset_extended_sf:
    case DW_CFA_val_offset_sf:
        set_column(state, number, operation == DW_CFA_val_offset_sf ? CFI_VAL_OFFSET : CFI_OFFSET,
                   factored(state, (uint64_t)cursor_signed_varint(program)));
        return true;
    case DW_CFA_GNU_negative_offset_extended:
        set_column(state, number, CFI_OFFSET, factored(state, -cursor_varint(program)));
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        set_column(state, number,
                   operation == DW_CFA_expression ? CFI_EXPRESSION : CFI_VAL_EXPRESSION,
                   skip_expression(state, program));
        return true;
    default:
        return false;
    }
}

/* Through a copy of the cursor, so that the compiler may keep the real one in registers. */
static bool set_location(struct interpreter *state, struct cursor *program)
{
    struct cursor rest = *program;

    state->location = cfi_table_take_address(state->table, &rest, state->cie->address_encoding);
    *program = rest;
    return true;
}

static bool execute(struct interpreter *state, unsigned operation, struct cursor *program)
{
    struct cfi_row *row = state->row;

    switch (operation) {
    case DW_CFA_advance_loc ... DW_CFA_advance_loc | OPERAND_MASK:
        state->location += (operation & OPERAND_MASK) * state->cie->code_factor;
        return true;
    case DW_CFA_offset ... DW_CFA_offset | OPERAND_MASK:
        set_column(state, operation & OPERAND_MASK, CFI_OFFSET,
                   factored(state, cursor_varint(program)));
        return true;
    case DW_CFA_restore ... DW_CFA_restore | OPERAND_MASK:
        restore_column(state, operation & OPERAND_MASK);
        return true;
    case DW_CFA_advance_loc1:
        state->location += cursor_u8(program) * state->cie->code_factor;
        return true;
    case DW_CFA_advance_loc2:
        state->location += cursor_u16(program) * state->cie->code_factor;
        return true;
    case DW_CFA_advance_loc4:
        state->location += cursor_u32(program) * state->cie->code_factor;
        return true;
    case DW_CFA_set_loc:
        return set_location(state, program);
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
        row->cfa_register = take_register(program);
        row->cfa_expression = 0;
        if (operation == DW_CFA_def_cfa_register)
            return true;
        __attribute__((fallthrough));
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        row->cfa_offset = operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_offset
                              ? (int32_t)(uint32_t)cursor_varint(program)
                              : factored(state, (uint64_t)cursor_signed_varint(program));
        return true;
    case DW_CFA_def_cfa_expression:
        row->cfa_expression = skip_expression(state, program);
        return true;
    case DW_CFA_remember_state:
        if (state->depth == REMEMBERED_LIMIT)
            return false;
        state->remembered[state->depth++] = *row;
        return true;
    case DW_CFA_restore_state:
        if (!state->depth)
            return false;
        *row = state->remembered[--state->depth];
        return true;
    case DW_CFA_GNU_args_size:
        cursor_varint(program);
        return true;
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: /* the unwinder clears every address's signature */
    case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
        return true;
    default:
        return change_column(state, operation, program);
    }
}

static __attribute__((flatten)) bool run_up_to(struct interpreter *state, struct cursor program,
                                               uint64_t address)
{
    while (program.left && state->location <= address) {
        if (!execute(state, cursor_u8(&program), &program))
            return false;
    }
    return !program.overrun;
}

bool cfi_row_find(struct cfi_table *table, uint64_t address, struct cfi_row *row)
{
    struct cfi_row remembered[REMEMBERED_LIMIT];
    struct fde fde;

    if (!cfi_table_find(table, address, &fde) || fde.cie->return_column >= REGISTER_LIMIT)
        return false;

    struct cfi_row initial = {.cfa_register = REGISTER_LIMIT,
                              .return_column = (uint8_t)fde.cie->return_column,
                              .is_signal_frame = fde.cie->is_signal_frame};
    struct interpreter state = {table, fde.cie, fde.start, &initial, &initial, remembered, 0};

    if (!run_up_to(&state, fde.cie->program, UINT64_MAX))
        return false;
    *row = initial;
    state.row = row;
    return run_up_to(&state, fde.program, address);
}

struct cursor cfi_row_expression(const struct cfi_table *table, int32_t value)
{
    struct cursor rest = cfi_table_cursor(table, (uint32_t)value);

    return cursor_slice(&rest, cursor_varint(&rest));
}

/* That is, whether its program changes a rule before it advances. */
bool cfi_starts_with_frame(struct cfi_table *table, size_t offset)
{
    struct fde fde;
    unsigned operation = cfi_table_read(table, offset, &fde) ? cursor_u8(&fde.program) : DW_CFA_nop;

    return operation > DW_CFA_advance_loc4 && (operation & ~OPERAND_MASK) != DW_CFA_advance_loc;
}
