/* Where functions start and end according to the unwind tables, which strip leaves in place. */
#pragma once

#include "symbols/elf/cfi_table.h"

/* Set `image`, which may be NULL, and zero the rest. */
struct unwind_ranges {
    const struct elf_image *image;
    struct cfi_table eh_frame; /* reach it through unwind_ranges_eh_frame */
};

/*
 * Sets *range to the function that covers an ELF address, with the name "". A range from .ARM.exidx
 * may span several functions. Always false in a kernel module.
 */
bool unwind_ranges_find(struct unwind_ranges *ranges, uint64_t address,
                        struct carried_symbol *range);

/* The image's .eh_frame, which is opened at the first call. */
struct cfi_table *unwind_ranges_eh_frame(struct unwind_ranges *ranges);

void unwind_ranges_free(struct unwind_ranges *ranges);

/* How many rows of .ARM.exidx start at or before `address`. `base` is the table's ELF address. */
size_t exidx_rows_up_to(const uint8_t *rows, size_t count, uint64_t base, uint64_t address);
