/*
 * The entries of .eh_frame or .debug_frame, read in place. libdw reads these too, but it allocates
 * for every look-up, which is too slow for the recorder.
 */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/symbol_table.h"

/* A common information entry: what the FDEs that name it share. */
struct cie {
    size_t offset; /* in its table */
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_column;
    uint8_t address_encoding; /* a DW_EH_PE_ value */
    bool has_augmentation_data;
    bool is_signal_frame;
    struct cursor program; /* sets up the first row of each FDE */
};

/* A frame description entry: a stretch of code, and the program that describes its frames. */
struct fde {
    uint64_t start, size; /* an ELF address, without mode bits, and a number of bytes */
    struct cursor program;
    const struct cie *cie; /* valid until the table is next used */
};

/* A zeroed one is empty. It must not outlast its image. */
struct cfi_table {
    const struct elf_image *image;
    const uint8_t *bytes; /* NULL if the image has no such table */
    size_t size;
    uint64_t address;    /* of `bytes`, in the ELF file */
    bool has_known_size; /* if not, `size` runs to the end of the segment */
    bool is_debug_frame;
    void *inflated; /* owns `bytes` if the section was compressed */

    const uint8_t *index; /* the sorted rows of .eh_frame_hdr, or NULL */
    size_t index_count;
    uint64_t index_base;

    bool is_listed;
    struct symbol_table listed; /* the result of cfi_table_list */
    struct cie last_cie;
};

/* These fill a zeroed table. `image` may be NULL. The second inflates a compressed section. */
void cfi_table_open_eh_frame(struct cfi_table *table, const struct elf_image *image);
void cfi_table_open_debug_frame(struct cfi_table *table, const struct elf_image *image);

/* Sets *fde to the entry that covers an ELF address. False if there is none, or it is damaged. */
bool cfi_table_find(struct cfi_table *table, uint64_t address, struct fde *fde);

/* The ranges of all FDEs that describe code, sorted. An entry's `name` is the FDE's offset. */
const struct symbol_table *cfi_table_list(struct cfi_table *table);

/* Reads the FDE at an offset in the table. False if none is there, or it is damaged. */
bool cfi_table_read(struct cfi_table *table, size_t offset, struct fde *fde);

/* Reads an address in a DW_EH_PE_ encoding. `cursor` is in the table. A failure sets `overrun`. */
uint64_t cfi_table_take_address(const struct cfi_table *table, struct cursor *cursor,
                                unsigned encoding);

/* The table's bytes from an offset on; empty if that is past the end. */
static inline struct cursor cfi_table_cursor(const struct cfi_table *table, uint64_t offset)
{
    return offset < table->size ? cursor_over(table->bytes + offset, table->size - (size_t)offset)
                                : (struct cursor){0};
}

void cfi_table_close(struct cfi_table *table);
