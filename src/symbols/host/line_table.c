#include "symbols/host/line_table.h"

#include <dwarf.h>

enum {
    ROWS_IN_A_STRETCH = 16
};

/* Returns the program's instructions; `overrun` is set if the header is damaged. */
static struct cursor read_header(struct cursor bytes, struct line_header *header)
{
    uint64_t length = cursor_u32(&bytes);
    bool is_wide = length == UINT32_MAX;
    struct cursor unit = cursor_slice(&bytes, is_wide ? cursor_u64(&bytes) : length);
    uint16_t version = cursor_u16(&unit);

    if (version >= 5)
        cursor_u16(&unit);
    struct cursor fields = cursor_slice(&unit, is_wide ? cursor_u64(&unit) : cursor_u32(&unit));
    header->instruction_size = cursor_u8(&fields);
    cursor_take(&fields, version >= 4 ? 2 : 1);
    header->line_base = (int8_t)cursor_u8(&fields);
    header->line_range = cursor_u8(&fields);
    header->opcode_base = cursor_u8(&fields);
    header->operand_counts = cursor_take(&fields, header->opcode_base - 1ULL);
    if (fields.overrun || version < 2 || version > 5 || !header->line_range)
        return (struct cursor){.overrun = true};
    return unit;
}

/* This and run_standard return whether the instruction makes a row. */
static bool run_extended(struct line_machine *machine)
{
    struct cursor operation = cursor_slice(&machine->code, cursor_varint(&machine->code));
    uint8_t opcode = cursor_u8(&operation);

    if (opcode == DW_LNE_set_address)
        machine->address = operation.left == 8 ? cursor_u64(&operation) : cursor_u32(&operation);
    return machine->ends_sequence = opcode == DW_LNE_end_sequence;
}

static uint64_t special_advance(const struct line_header *header, uint8_t opcode)
{
    return (uint64_t)((opcode - header->opcode_base) / header->line_range) *
           header->instruction_size;
}

static bool run_standard(struct line_machine *machine, const struct line_header *header,
                         uint8_t opcode)
{
    struct cursor *code = &machine->code;

    switch (opcode) {
    case DW_LNS_advance_pc:
        machine->address += cursor_varint(code) * header->instruction_size;
        break;
    case DW_LNS_advance_line:
        machine->place.line += (uint32_t)cursor_signed_varint(code);
        break;
    case DW_LNS_set_file:
        machine->place.file = (uint32_t)cursor_varint(code);
        break;
    case DW_LNS_const_add_pc:
        machine->address += special_advance(header, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->address += cursor_u16(code);
        break;
    case DW_LNS_set_column: /* these three are most of a compiler's instructions */
        cursor_varint(code);
        break;
    case DW_LNS_negate_stmt:
    case DW_LNS_copy:
        break;
    default:
        for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
            cursor_varint(code);
    }
    return opcode == DW_LNS_copy;
}

/* False at the program's end. */
static bool run_to_next_row(struct line_machine *machine, const struct line_header *header)
{
    if (machine->ends_sequence)
        *machine = (struct line_machine){machine->code, .place = {1, 1}};
    while (machine->code.left) {
        uint8_t opcode = cursor_u8(&machine->code);

        if (opcode >= header->opcode_base) {
            machine->address += special_advance(header, opcode);
            machine->place.line +=
                (uint32_t)(header->line_base + (opcode - header->opcode_base) % header->line_range);
            return true;
        }
        if (opcode ? run_standard(machine, header, opcode) : run_extended(machine))
            return true;
    }
    return false;
}

/* Adds a sequence whose first row `machine` is at. False if the program ends before it does. */
static bool add_sequence(struct line_table *table, struct line_machine *machine)
{
    const bool is_discarded =
        machine->address < table->ranges.code_start || (uint32_t)machine->address == UINT32_MAX;

    while (!machine->ends_sequence) {
        const struct line_machine first = *machine;
        uint64_t end = first.address;

        for (unsigned rows = 0; rows < ROWS_IN_A_STRETCH && !machine->ends_sequence; rows++) {
            if (!run_to_next_row(machine, &table->header))
                return false;
            if (machine->address < end)
                break;
            end = machine->address;
        }
        if (!is_discarded && end > first.address) {
            range_index_add(&table->ranges, first.address, end, table->stretches.count);
            vec_push(&table->stretches, first);
        }
    }
    return true;
}

__attribute__((flatten)) bool line_table_read(struct line_table *table, struct cursor program)
{
    struct line_machine machine = {read_header(program, &table->header), .place = {1, 1}};
    bool is_whole = true;

    while (is_whole && run_to_next_row(&machine, &table->header))
        is_whole = add_sequence(table, &machine);
    if (!is_whole || machine.code.overrun) {
        line_table_free(table);
        return false;
    }
    range_index_sort(&table->ranges);
    return true;
}

/* Of several rows for one address, the last is the instruction's. */
bool line_table_find(const struct line_table *table, uint64_t address, struct line_place *place)
{
    size_t stretch;

    if (!range_index_find(&table->ranges, address, &stretch))
        return false;

    struct line_machine machine = table->stretches.items[stretch];

    do
        *place = machine.place;
    while (run_to_next_row(&machine, &table->header) && machine.address <= address);
    return true;
}

void line_table_free(struct line_table *table)
{
    range_index_free(&table->ranges);
    vec_free(&table->stretches);
}
