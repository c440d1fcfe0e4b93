/* Where functions start and end according to the unwind tables, which strip leaves in place. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/symbol_table.h"

/* Set `image`, which may be NULL, and zero the rest. */
struct unwind_ranges {
    const struct elf_image *image;
    bool has_scanned;
    struct symbol_table scanned; /* the result of unwind_ranges_list */
};

/*
 * Sets *range to the function that covers an ELF address, with the name "". A range from .ARM.exidx
 * may span several functions. Always false in a kernel module.
 */
bool unwind_ranges_find(struct unwind_ranges *ranges, uint64_t address,
                        struct carried_symbol *range);

enum {
    UNWIND_RANGE_HAS_FRAME = 1
};

/*
 * The FDEs of .eh_frame, sorted. `image` must not be NULL. An entry's `name` holds a flag:
 * UNWIND_RANGE_HAS_FRAME if its code starts with a frame already set up, as a .cold part does.
 */
const struct symbol_table *unwind_ranges_list(struct unwind_ranges *ranges);

void unwind_ranges_free(struct unwind_ranges *ranges);

/* How many rows of .ARM.exidx start at or before `address`. `base` is the table's ELF address. */
size_t exidx_rows_up_to(const uint8_t *rows, size_t count, uint64_t base, uint64_t address);
