#include "symbols/elf/plt.h"

#include "base/text.h"
#include "symbols/elf/elf_symbols.h"

struct stub {
    uint64_t start;
    uint64_t slot;
    uint64_t end;
};

struct plt_reader {
    const struct elf_image *image;
    const struct symbol_table *functions;
    struct map names_by_slot;
    VEC(struct stub) stubs;
};

static const char *resolver_name(const struct plt_reader *reader, const GElf_Rela *relocation,
                                 bool has_addend)
{
    struct cursor slot = elf_image_cursor_at(reader->image, relocation->r_offset);
    uint64_t address = has_addend ? (uint64_t)relocation->r_addend : cursor_u32(&slot);
    struct carried_symbol resolver;

    address &= ~reader->image->arch->mode_bits;
    if (symbol_table_find(reader->functions, address, &resolver) && resolver.start == address)
        return resolver.name;
    return NULL;
}

static void name_slots(struct plt_reader *reader, const struct elf_section *section,
                       const struct elf_symbols *symbols)
{
    Elf_Data *data = elf_getdata(section->handle, NULL);
    bool has_addend = section->header.sh_type == SHT_RELA;
    GElf_Rela relocation;
    struct elf_symbol symbol;

    for (int i = 0; elf_relocation_get(data, i, &relocation); i++) {
        struct map_entry *slot = map_find(&reader->names_by_slot, relocation.r_offset);
        size_t index = GELF_R_SYM(relocation.r_info);

        if (slot && index == STN_UNDEF)
            slot->pointer = (void *)resolver_name(reader, &relocation, has_addend);
        else if (slot && elf_symbols_get(symbols, index, &symbol))
            slot->pointer = (void *)symbol.name;
    }
}

static void find_stubs(struct plt_reader *reader, const struct elf_section *section)
{
    const struct binary_ops *ops = reader->image->arch->binaries;
    const struct code plt = {section->bytes, section->size};
    const uint64_t start = section->header.sh_addr;
    size_t first = reader->stubs.count;
    struct plt_stub found;

    for (size_t offset = 0; offset < plt.size; offset += ops->plt_alignment) {
        if (!ops->decode_plt_stub(&plt, offset, start + offset, &found))
            continue;
        if (reader->stubs.count > first)
            vec_last(&reader->stubs)->end = found.start;
        vec_push(&reader->stubs, (struct stub){found.start, found.slot, start + plt.size});
        map_put(&reader->names_by_slot, found.slot);
    }
}

void plt_read(struct symbol_table *table, const struct elf_image *binary,
              const struct symbol_table *functions)
{
    struct plt_reader reader = {.image = binary, .functions = functions};
    struct elf_section section = {0};
    AUTO_FREE struct buffer text = {0};
    struct elf_symbols symbols;

    while (elf_image_next_section(binary, &section)) {
        if (text_starts_with(section.name, ".plt") || strcmp(section.name, ".iplt") == 0)
            find_stubs(&reader, &section);
    }
    elf_symbols_open(binary, SHT_DYNSYM, &symbols);
    section = (struct elf_section){0};
    while (reader.stubs.count && elf_image_next_section(binary, &section)) {
        unsigned type = section.header.sh_type;

        if ((type == SHT_RELA || type == SHT_REL) && (section.header.sh_flags & SHF_ALLOC))
            name_slots(&reader, &section, &symbols);
    }
    vec_each (stub, &reader.stubs) {
        const char *name = map_get(&reader.names_by_slot, stub->slot);

        text.size = 0;
        if (name && name[0]) {
            buffer_put(&text, name, strcspn(name, "@"));
            buffer_put_text(&text, "@plt");
        }
        symbol_table_add(table, stub->start, stub->end - stub->start, buffer_text(&text));
    }
    symbol_table_sort(table);
    map_free(&reader.names_by_slot);
    vec_free(&reader.stubs);
}
