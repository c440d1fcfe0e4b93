/* Runs an FDE's program, to learn where the caller's registers are at one instruction. */
#pragma once

#include "arch/frames.h"
#include "symbols/elf/cfi_table.h"

/* DWARF's register rules. Each says what a column's `value` is. */
enum cfi_rule {
    CFI_SAME_VALUE, /* also of a register that the program does not mention */
    CFI_UNDEFINED,
    CFI_OFFSET,         /* it is saved at so many bytes from the CFA */
    CFI_VAL_OFFSET,     /* it equals the CFA plus so many bytes */
    CFI_REGISTER,       /* it is in the register with this number */
    CFI_EXPRESSION,     /* it is saved at the address that cfi_row_expression gives */
    CFI_VAL_EXPRESSION, /* it equals what cfi_row_expression gives */
};

struct cfi_column {
    uint32_t rule; /* enum cfi_rule */
    int32_t value;
};

struct cfi_row {
    /* The CFA is given by the expression or, if that is 0, by the register plus the offset. */
    uint32_t cfa_register;
    int32_t cfa_offset, cfa_expression;

    uint8_t return_column; /* below REGISTER_LIMIT */
    bool is_signal_frame;
    struct cfi_column columns[REGISTER_LIMIT]; /* by DWARF number; higher ones are left out */
};

/* Fills *row for an ELF address. False if the table does not cover it, or is damaged there. */
bool cfi_row_find(struct cfi_table *table, uint64_t address, struct cfi_row *row);

/* The operations of an expression, given a row's `cfa_expression` or a column's `value`. */
struct cursor cfi_row_expression(const struct cfi_table *table, int32_t value);

/* Whether the FDE at an offset starts with a frame already set up, as a .cold part's does. */
bool cfi_starts_with_frame(struct cfi_table *table, size_t offset);
