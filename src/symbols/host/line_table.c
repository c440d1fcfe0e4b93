#include "symbols/host/line_table.h"

#include <dwarf.h>

/* DWARF 5, section 6.2. None of our targets packs several operations into one instruction. */
struct line_program {
    struct cursor code;
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    const uint8_t *operand_counts;
};

struct line_machine {
    struct line_table *table;
    uint64_t address;
    struct line_place place;

    bool has_row; /* the last row of this sequence, whose end is not yet known */
    bool is_discarded;
    uint64_t row_address;
    struct line_place row_place;
};

static bool read_header(struct cursor bytes, struct line_program *program)
{
    uint64_t length = cursor_u32(&bytes);
    bool is_wide = length == UINT32_MAX;
    struct cursor unit = cursor_slice(&bytes, is_wide ? cursor_u64(&bytes) : length);
    uint16_t version = cursor_u16(&unit);

    if (version >= 5)
        cursor_u16(&unit);
    struct cursor header = cursor_slice(&unit, is_wide ? cursor_u64(&unit) : cursor_u32(&unit));
    program->code = unit;
    program->instruction_size = cursor_u8(&header);
    cursor_take(&header, version >= 4 ? 2 : 1);
    program->line_base = (int8_t)cursor_u8(&header);
    program->line_range = cursor_u8(&header);
    program->opcode_base = cursor_u8(&header);
    program->operand_counts = cursor_take(&header, program->opcode_base - 1ULL);
    return !header.overrun && version >= 2 && version <= 5 && program->line_range;
}

/* Of several rows for one address, the last is the instruction's. */
static void add_row(struct line_machine *machine)
{
    struct line_table *table = machine->table;

    if (!machine->has_row) {
        machine->is_discarded =
            machine->address < table->ranges.code_start || (uint32_t)machine->address == UINT32_MAX;
    } else if (!machine->is_discarded && machine->address > machine->row_address) {
        range_index_add(&table->ranges, machine->row_address, machine->address,
                        table->places.count);
        vec_push(&table->places, machine->row_place);
    }
    machine->has_row = true;
    machine->row_address = machine->address;
    machine->row_place = machine->place;
}

static void run_extended(struct line_machine *machine, struct cursor *code)
{
    struct cursor operation = cursor_slice(code, cursor_varint(code));
    uint8_t opcode = cursor_u8(&operation);

    if (opcode == DW_LNE_set_address) {
        machine->address = operation.left == 8 ? cursor_u64(&operation) : cursor_u32(&operation);
    } else if (opcode == DW_LNE_end_sequence) {
        add_row(machine);
        *machine = (struct line_machine){.table = machine->table, .place = {1, 1}};
    }
}

static uint64_t special_advance(const struct line_program *program, uint8_t opcode)
{
    return (uint64_t)((opcode - program->opcode_base) / program->line_range) *
           program->instruction_size;
}

static void run_standard(struct line_machine *machine, struct line_program *program, uint8_t opcode)
{
    struct cursor *code = &program->code;

    switch (opcode) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        machine->address += cursor_varint(code) * program->instruction_size;
        break;
    case DW_LNS_advance_line:
        machine->place.line += (uint32_t)(uint64_t)cursor_signed_varint(code);
        break;
    case DW_LNS_set_file:
        machine->place.file = (uint32_t)cursor_varint(code);
        break;
    case DW_LNS_const_add_pc:
        machine->address += special_advance(program, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->address += cursor_u16(code);
        break;
    default:
        for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
            cursor_varint(code);
    }
}

bool line_table_read(struct line_table *table, struct cursor bytes)
{
    struct line_machine machine = {.table = table, .place = {1, 1}};
    struct line_program program;

    if (!read_header(bytes, &program))
        return false;
    while (program.code.left) {
        uint8_t opcode = cursor_u8(&program.code);

        if (opcode >= program.opcode_base) {
            machine.address += special_advance(&program, opcode);
            machine.place.line +=
                (uint32_t)(program.line_base + (opcode - program.opcode_base) % program.line_range);
            add_row(&machine);
        } else if (opcode == 0) {
            run_extended(&machine, &program.code);
        } else {
            run_standard(&machine, &program, opcode);
        }
    }
    if (program.code.overrun || machine.has_row) {
        line_table_free(table);
        return false;
    }
    range_index_sort(&table->ranges);
    return true;
}

const struct line_place *line_table_find(const struct line_table *table, uint64_t address)
{
    size_t place;

    return range_index_find(&table->ranges, address, &place) ? &table->places.items[place] : NULL;
}

void line_table_free(struct line_table *table)
{
    range_index_free(&table->ranges);
    vec_free(&table->places);
}
