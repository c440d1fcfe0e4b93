/*
 * Go's table of functions, the pclntab, read in place. The runtime needs it, so it survives strip.
 * All four formats since Go 1.2 are read.
 */
#pragma once

#include "symbols/elf/elf_image.h"

/* Named for the release that brought each. */
enum go_format {
    GO_NO_TABLE,
    GO_1_2,
    GO_1_16,
    GO_1_18,
    GO_1_20,
};

/* A zeroed one is empty. It points into the image. */
struct go_table {
    const struct elf_image *image;
    enum go_format format;
    uint64_t address;          /* the table's own ELF address */
    unsigned instruction_unit; /* bytes in one step of a pc-value table */
    size_t function_count;
    uint64_t text_start; /* what the addresses in the index are relative to */

    struct cursor index, functions, names, pc_values;
    struct cursor file_offsets, file_names;
};

struct go_function {
    uint64_t start, end; /* ELF addresses */
    const char *name;
    bool writes_stack_pointer; /* so the frame sizes do not describe it */

    /* Each is a `rows_offset` for go_table_value. */
    uint32_t frame_sizes, files, lines;

    uint32_t first_file; /* of its package, in `file_offsets` */
    struct cursor pcdata, funcdata;
};

/* `image` may be NULL. Unless it is a Go program or library, *table is set to empty. */
void go_table_open(const struct elf_image *image, struct go_table *table);

/* Finds the function that holds an ELF address. False if there is none, or it is damaged. */
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* The value of one of the function's pc-value tables at `address`, or -1 if it has none. */
int32_t go_table_value(const struct go_table *table, const struct go_function *function,
                       uint32_t rows_offset, uint64_t address);

/*
 * Word `index` of the Go runtime's moduledata structure, or 0 if that is not found. Each call
 * searches the file's segments for it, which is slow. The table must not be empty.
 */
uint64_t go_table_module_word(const struct go_table *table, unsigned index);

/* A copy of the cursor, advanced by `offset`. */
static inline struct cursor go_part_at(struct cursor part, uint64_t offset)
{
    cursor_take(&part, offset);
    return part;
}
