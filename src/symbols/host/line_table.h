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

/* Set `ranges.code_start` and zero the rest. */
struct line_table {
    struct range_index ranges;
    VEC(struct line_place) places;
};

/* `program` starts at the unit's offset in .debug_line. False, with an empty table, if damaged. */
bool line_table_read(struct line_table *table, struct cursor program);

/* NULL if no line covers the ELF address. */
const struct line_place *line_table_find(const struct line_table *table, uint64_t address);

void line_table_free(struct line_table *table);
