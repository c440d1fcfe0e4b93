#include "symbols/elf/unwind_ranges.h"

enum {
    INDEX_ROW_SIZE = 8,
    EXIDX_CANNOT_UNWIND = 1
};

static uint32_t row_word(const uint8_t *rows, size_t row, size_t word)
{
    struct cursor cursor = cursor_over(rows + row * INDEX_ROW_SIZE + word * 4, 4);

    return cursor_u32(&cursor);
}

static uint64_t exidx_start(const uint8_t *rows, uint64_t base, size_t row)
{
    uint32_t distance = (uint32_t)signed_bit_field(row_word(rows, row, 0), 0, 31);

    return (uint32_t)(base + row * INDEX_ROW_SIZE + distance) & ~1U;
}

size_t exidx_rows_up_to(const uint8_t *rows, size_t count, uint64_t base, uint64_t address)
{
    return lower_bound(i, count, exidx_start(rows, base, i) <= address);
}

/* An EXIDX_CANTUNWIND row may stand for any number of functions, so it gives no range. */
static bool find_in_exidx(const struct elf_image *image, uint64_t address,
                          struct carried_symbol *range)
{
    GElf_Phdr header;

    if (!image->arch->binaries->has_exidx ||
        !elf_image_program_header(image, PT_ARM_EXIDX, &header))
        return false;
    struct cursor index = elf_image_cursor_at(image, header.p_vaddr);
    const uint8_t *rows = cursor_take(&index, header.p_filesz);
    size_t count = rows ? (size_t)(header.p_filesz / INDEX_ROW_SIZE) : 0;
    size_t before = exidx_rows_up_to(rows, count, header.p_vaddr, address);

    if (before == 0 || before == count || row_word(rows, before - 1, 1) == EXIDX_CANNOT_UNWIND)
        return false;
    range->start = exidx_start(rows, header.p_vaddr, before - 1);
    range->size = exidx_start(rows, header.p_vaddr, before) - range->start;
    range->name = "";
    return true;
}

struct cfi_table *unwind_ranges_eh_frame(struct unwind_ranges *ranges)
{
    if (!ranges->eh_frame.image)
        cfi_table_open_eh_frame(&ranges->eh_frame, ranges->image);
    return &ranges->eh_frame;
}

bool unwind_ranges_find(struct unwind_ranges *ranges, uint64_t address,
                        struct carried_symbol *range)
{
    struct fde fde;

    if (!ranges->image || ranges->image->type == ET_REL)
        return false;
    if (!cfi_table_find(unwind_ranges_eh_frame(ranges), address, &fde))
        return find_in_exidx(ranges->image, address, range);
    *range = (struct carried_symbol){fde.start, symbol_size_cut(fde.size), ""};
    return true;
}

void unwind_ranges_free(struct unwind_ranges *ranges)
{
    cfi_table_close(&ranges->eh_frame);
}
