/*
 * The line table of one compilation unit. libdw merges all sequences into one list, where the lines
 * of functions that the linker discarded overlap real code. This reader drops those.
 */
#pragma once

#include "base/cursor.h"
#include "symbols/host/range_index.h"

struct line_place {
    uint32_t file; /* an index in the unit's files */
    uint32_t line;
};

/* DWARF 5, section 6.2. None of our targets packs several operations into one instruction. */
struct line_header {
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    const uint8_t *operand_counts;
};

/* The state of the line program at one row. */
struct line_machine {
    struct cursor code; /* what follows the row */
    uint64_t address;
    struct line_place place;
    bool ends_sequence;
};

/*
 * Set `ranges.code_start` and zero the rest. Few rows are ever needed, so it keeps only the first
 * of each stretch, and runs the program on from there.
 */
struct line_table {
    struct line_header header;
    struct range_index ranges; /* numbers the stretches */
    VEC(struct line_machine) stretches;
};

/* `program` starts at the unit's offset in .debug_line. False, with an empty table, if damaged. */
bool line_table_read(struct line_table *table, struct cursor program);

/* Sets *place. False if no line covers the ELF address. */
bool line_table_find(const struct line_table *table, uint64_t address, struct line_place *place);

void line_table_free(struct line_table *table);
