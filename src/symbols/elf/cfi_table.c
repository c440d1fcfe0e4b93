/* The formats are in section 6.4 of DWARF 5, and under "Exception Frames" in the LSB. */
#include "symbols/elf/cfi_table.h"

#include <dwarf.h>

#include "symbols/elf/section_inflate.h"

enum {
    INDEX_ROW_SIZE = 8, /* a function's start and its FDE, each as 32 bits from the index's start */
    FORMAT_MASK = 0x0f, /* of a DW_EH_PE_ value: the rest says what the number is relative to */
};

static uint64_t take_number(const struct cfi_table *table, struct cursor *cursor, unsigned encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(cursor);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_absptr:
        return table->image->arch->word_size == 4 ? cursor_u32(cursor) : cursor_u64(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    case DW_EH_PE_udata2:
        return cursor_u16(cursor);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)cursor_u16(cursor);
    case DW_EH_PE_uleb128:
        return cursor_varint(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_signed_varint(cursor);
    default:
        cursor->overrun = true;
        return 0;
    }
}

uint64_t cfi_table_take_address(const struct cfi_table *table, struct cursor *cursor,
                                unsigned encoding)
{
    const unsigned base = encoding & ~FORMAT_MASK;
    uint64_t own_address = table->address + (uint64_t)(cursor->next - table->bytes);

    cursor->overrun |= base && base != DW_EH_PE_pcrel;
    return (take_number(table, cursor, encoding) + (base ? own_address : 0)) &
           ~table->image->arch->mode_bits;
}

struct entry {
    struct cursor body; /* what follows the CIE pointer */
    size_t end;         /* the offset of the next entry, or 0 if there is none */
    bool is_cie;
    uint64_t cie_offset; /* for an FDE */
};

static struct entry read_entry(const struct cfi_table *table, uint64_t offset)
{
    struct cursor rest = cfi_table_cursor(table, offset);
    uint64_t length = cursor_u32(&rest);
    const bool is_wide = length == UINT32_MAX;
    struct entry entry = {.body = cursor_slice(&rest, is_wide ? cursor_u64(&rest) : length)};
    const size_t own_offset = table->size - rest.left - entry.body.left;
    uint64_t pointer = is_wide ? cursor_u64(&entry.body) : cursor_u32(&entry.body);

    entry.end = rest.overrun ? 0 : table->size - rest.left;
    entry.is_cie = pointer == (!table->is_debug_frame ? 0 : is_wide ? UINT64_MAX : UINT32_MAX);
    entry.cie_offset = table->is_debug_frame ? pointer : own_offset - pointer;
    return entry;
}

/* After a letter that is not known, the place of the others' data is not known either. */
static void read_augmentation(const struct cfi_table *table, const char *letters,
                              struct cursor *data, struct cie *cie)
{
    for (; *letters && strchr("zRPLSBG", *letters); letters++) {
        if (*letters == 'R')
            cie->address_encoding = cursor_u8(data);
        else if (*letters == 'P')
            take_number(table, data, cursor_u8(data));
        else if (*letters == 'L')
            cursor_u8(data);
        cie->is_signal_frame |= *letters == 'S';
    }
}

static bool read_cie(const struct cfi_table *table, uint64_t offset, struct cie *cie)
{
    struct entry entry = read_entry(table, offset);
    struct cursor *body = &entry.body;
    unsigned version = cursor_u8(body);
    const char *letters = cursor_string(body);

    *cie = (struct cie){.offset = (size_t)offset, .has_augmentation_data = *letters == 'z'};
    if (version >= 4) /* the sizes of an address and of a segment selector */
        cursor_u16(body);
    cie->code_factor = cursor_varint(body);
    cie->data_factor = cursor_signed_varint(body);
    cie->return_column = version == 1 ? cursor_u8(body) : cursor_varint(body);

    struct cursor data = cursor_slice(body, cie->has_augmentation_data ? cursor_varint(body) : 0);

    read_augmentation(table, letters, &data, cie);
    if (!entry.is_cie || data.overrun || (version != 1 && version != 3 && version != 4))
        return false;
    cie->program = *body;
    return true;
}

bool cfi_table_read(struct cfi_table *table, size_t offset, struct fde *fde)
{
    struct entry entry = read_entry(table, offset);
    struct cie *cie = &table->last_cie;

    if (entry.is_cie || entry.body.overrun ||
        !((cie->program.next && cie->offset == entry.cie_offset) ||
          read_cie(table, entry.cie_offset, cie)))
        return false;
    fde->start = cfi_table_take_address(table, &entry.body, cie->address_encoding);
    fde->size = take_number(table, &entry.body, cie->address_encoding);
    if (cie->has_augmentation_data)
        cursor_take(&entry.body, cursor_varint(&entry.body));
    fde->program = entry.body;
    fde->cie = cie;
    return !entry.body.overrun;
}

/* The linker leaves the FDE of a dropped function at address 0, where it could cover live code. */
static bool describes_code(const struct cfi_table *table, const struct fde *fde)
{
    const struct elf_segment *segment = elf_image_segment_at(table->image, fde->start);

    return fde->start && segment && segment->is_code;
}

const struct symbol_table *cfi_table_list(struct cfi_table *table)
{
    struct fde fde;

    if (table->is_listed || !table->bytes)
        return &table->listed;
    table->is_listed = true;

    size_t offset = 0;

    do {
        struct entry entry = read_entry(table, offset);

        /* Where no section gives the size, an empty entry ends the table. */
        if (entry.body.overrun && !table->has_known_size)
            break;
        if (cfi_table_read(table, offset, &fde) && describes_code(table, &fde))
            vec_push(&table->listed.entries,
                     (struct symbol_entry){fde.start, symbol_size_cut(fde.size), (uint32_t)offset});
        offset = entry.end;
    } while (offset);
    symbol_table_sort(&table->listed);
    return &table->listed;
}

static uint64_t index_word(const struct cfi_table *table, size_t row, size_t word)
{
    int32_t distance;

    __builtin_memcpy(&distance, table->index + row * INDEX_ROW_SIZE + word * 4, sizeof(distance));
    return table->index_base + (uint64_t)distance;
}

/* The offset of the only FDE that may cover the address, or SIZE_MAX. */
static size_t find_candidate(struct cfi_table *table, uint64_t address)
{
    if (!table->index) {
        const struct symbol_entry *listed = symbol_table_cover(cfi_table_list(table), address);

        return listed ? listed->name : SIZE_MAX;
    }

    size_t before = lower_bound(i, table->index_count, index_word(table, i, 0) <= address);

    return before ? (size_t)(index_word(table, before - 1, 1) - table->address) : SIZE_MAX;
}

bool cfi_table_find(struct cfi_table *table, uint64_t address, struct fde *fde)
{
    return cfi_table_read(table, find_candidate(table, address), fde) &&
           address - fde->start < fde->size;
}

/* Linkers for all our targets write these encodings. The index also leads to .eh_frame itself. */
static void read_index(struct cfi_table *table, uint64_t base)
{
    static const uint8_t encodings[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                        DW_EH_PE_datarel | DW_EH_PE_sdata4};
    struct cursor index = elf_image_cursor_at(table->image, base);
    const uint8_t *start = cursor_take(&index, sizeof(encodings));
    uint64_t address = base + sizeof(encodings) + (uint64_t)(int32_t)cursor_u32(&index);

    if (index.overrun || memcmp(start, encodings, 2) != 0)
        return;
    if (!table->bytes) {
        struct cursor entries = elf_image_cursor_at(table->image, address);

        table->bytes = entries.next;
        table->size = entries.left;
        table->address = address;
    }
    if (memcmp(start, encodings, sizeof(encodings)) != 0)
        return;
    table->index_count = cursor_u32(&index);
    table->index = cursor_take_array(&index, table->index_count, INDEX_ROW_SIZE);
    table->index_base = base;
}

void cfi_table_open_eh_frame(struct cfi_table *table, const struct elf_image *image)
{
    struct elf_section section;
    GElf_Phdr header;

    table->image = image;
    if (!image || image->type == ET_REL)
        return;
    if (elf_image_section(image, ".eh_frame", &section))
        *table = (struct cfi_table){image, section.bytes, section.size, section.header.sh_addr,
                                    .has_known_size = true};
    if (elf_image_program_header(image, PT_GNU_EH_FRAME, &header))
        read_index(table, header.p_vaddr);
}

void cfi_table_open_debug_frame(struct cfi_table *table, const struct elf_image *image)
{
    struct elf_section section;

    if (!image || !(elf_image_section(image, ".debug_frame", &section) ||
                    elf_image_section(image, ".zdebug_frame", &section)))
        return;

    struct cursor contents = elf_section_inflate(image, &section, &table->inflated);

    *table = (struct cfi_table){image,
                                contents.next,
                                contents.left,
                                .has_known_size = true,
                                .is_debug_frame = true,
                                .inflated = table->inflated};
}

void cfi_table_close(struct cfi_table *table)
{
    symbol_table_free(&table->listed);
    free(table->inflated);
    *table = (struct cfi_table){0};
}
