#include "symbols/elf/unwind_ranges.h"

#include <dwarf.h>

enum {
    INDEX_ROW_SIZE = 8, /* in .eh_frame_hdr and in .ARM.exidx */
    EXIDX_CANNOT_UNWIND = 1
};

static uint64_t add_signed(uint64_t base, uint32_t distance)
{
    return base + (uint64_t)(int64_t)(int32_t)distance;
}

/* Compilers for all our targets give an FDE's start as 32 bits, relative to the field itself. */
static bool read_fde(const struct elf_image *image, uint64_t address, struct carried_symbol *range)
{
    struct cursor entry = elf_image_cursor_at(image, address);

    cursor_u32(&entry);
    bool is_cie = cursor_u32(&entry) == 0;
    range->start = add_signed(address + 8, cursor_u32(&entry)) & ~image->arch->mode_bits;
    range->size = cursor_u32(&entry);
    range->name = "";

    const struct elf_segment *segment = elf_image_segment_at(image, range->start);
    return !is_cie && !entry.overrun && segment && segment->is_code;
}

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

static bool find_in_eh_index(const struct elf_image *image, uint64_t base, uint64_t address,
                             struct carried_symbol *range)
{
    static const uint8_t usual_encodings[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                              DW_EH_PE_datarel | DW_EH_PE_sdata4};
    struct cursor index = elf_image_cursor_at(image, base);
    const void *encodings = cursor_take(&index, sizeof(usual_encodings));

    cursor_u32(&index);
    uint32_t count = cursor_u32(&index);
    const uint8_t *rows = cursor_take_array(&index, count, INDEX_ROW_SIZE);
    if (index.overrun || memcmp(encodings, usual_encodings, sizeof(usual_encodings)) != 0)
        return false;

    size_t before = lower_bound(i, count, add_signed(base, row_word(rows, i, 0)) <= address);
    return before && read_fde(image, add_signed(base, row_word(rows, before - 1, 1)), range) &&
           address - range->start < range->size;
}

/* In a file without sections, .eh_frame_hdr points to .eh_frame. */
static bool find_eh_frame(const struct elf_image *image, struct elf_section *section)
{
    GElf_Phdr header;

    if (!elf_image_program_header(image, PT_GNU_EH_FRAME, &header))
        return false;

    struct code index = elf_image_code_at(image, header.p_vaddr);
    uint64_t address = add_signed(header.p_vaddr + 4, code_u32(&index, 4));
    struct code entries = elf_image_code_at(image, address);

    *section = (struct elf_section){
        .header.sh_addr = address, .bytes = entries.bytes, .size = entries.size};
    return code_u8(&index, 1) == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

/* Whether an FDE changes a rule before it advances. Every compiler gives it augmentation data. */
static bool starts_with_frame(struct cursor fde)
{
    cursor_take(&fde, 12);
    cursor_take(&fde, cursor_u8(&fde));

    unsigned operation = cursor_u8(&fde);

    return operation > DW_CFA_advance_loc4 && operation >> 6 != DW_CFA_advance_loc >> 6;
}

const struct symbol_table *unwind_ranges_list(struct unwind_ranges *ranges)
{
    struct elf_section section;
    struct carried_symbol range;

    if (ranges->has_scanned)
        return &ranges->scanned;
    ranges->has_scanned = true;
    ranges->scanned.mapped_strings = "\0"; /* either value of the flag gives the name "" */
    if (!elf_image_section(ranges->image, ".eh_frame", &section) &&
        !find_eh_frame(ranges->image, &section))
        return &ranges->scanned;
    for (struct cursor entries = cursor_over(section.bytes, section.size); entries.left;) {
        uint64_t address = section.header.sh_addr + (section.size - entries.left);
        uint32_t length = cursor_u32(&entries);
        struct cursor entry = cursor_slice(&entries, length);

        if (!length && !section.handle)
            break;
        if (length && !entries.overrun && read_fde(ranges->image, address, &range))
            vec_push(&ranges->scanned.entries,
                     (struct symbol_entry){range.start, symbol_size_cut(range.size),
                                           starts_with_frame(entry)});
    }
    symbol_table_sort(&ranges->scanned);
    return &ranges->scanned;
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

bool unwind_ranges_find(struct unwind_ranges *ranges, uint64_t address,
                        struct carried_symbol *range)
{
    const struct elf_image *image = ranges->image;
    GElf_Phdr header;

    if (!image || image->type == ET_REL)
        return false;
    if (elf_image_program_header(image, PT_GNU_EH_FRAME, &header)) {
        if (find_in_eh_index(image, header.p_vaddr, address, range))
            return true;
    } else {
        unwind_ranges_list(ranges);
    }
    return symbol_table_find(&ranges->scanned, address, range) ||
           find_in_exidx(image, address, range);
}

void unwind_ranges_free(struct unwind_ranges *ranges)
{
    symbol_table_free(&ranges->scanned);
}
