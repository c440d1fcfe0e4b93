#include "symbols/variants.h"

#include <sys/param.h>

#include "symbols/elf_symbols.h"
#include "symbols/plt.h"

enum {
    RESOLVER_SIZE_LIMIT = 4096
};

typedef VEC(uint64_t) address_vec;

/* adrp xN, PAGE; ...; add xM, xN, #OFFSET */
static void find_a64_addresses(struct cursor code, uint64_t address, address_vec *taken)
{
    uint64_t pages[32] = {0};
    uint32_t holds_page = 0; /* a bit for each register */

    for (; code.left; address += sizeof(uint32_t)) {
        uint32_t word = cursor_u32(&code);
        unsigned target = word & 31, source = word >> 5 & 31;
        bool ends_path = (word & 0x7c000000) == 0x14000000 || (word & 0xfe000000) == 0xd6000000;
        bool is_conditional_jump = word >> 24 == 0x54 || (word & 0x7c000000) == 0x34000000;

        if ((word & 0xffc00000) == 0x91000000 && holds_page >> source & 1)
            vec_push(taken, pages[source] + (word >> 10 & 0xfff));
        if (!is_conditional_jump)
            holds_page &= ends_path ? 0 : ~(1U << target);
        if ((word & 0x9f000000) == 0x90000000) {
            pages[target] = a64_page_of(word, address);
            holds_page |= 1U << target;
        }
    }
}

/* lea DISTANCE(%rip), %REGISTER */
static void find_x86_addresses(struct cursor code, uint64_t address, address_vec *taken)
{
    for (; code.left; address++, cursor_u8(&code)) {
        struct cursor ahead = code;

        if ((cursor_u8(&ahead) & 0xfb) == 0x48 && cursor_u8(&ahead) == 0x8d &&
            (cursor_u8(&ahead) & 0xc7) == 0x05)
            vec_push(taken, address + 7 + (uint64_t)(int64_t)(int32_t)cursor_u32(&ahead));
    }
}

static void find_addresses(const struct elf_image *image, const struct carried_symbol *resolver,
                           address_vec *taken)
{
    struct cursor code = elf_image_cursor_at(image, resolver->start);

    code.left = (size_t)MIN(code.left, MIN(resolver->size, RESOLVER_SIZE_LIMIT));
    taken->count = 0;
    if (image->arch->elf_machine == EM_AARCH64)
        find_a64_addresses(code, resolver->start, taken);
    else if (image->arch->elf_machine == EM_X86_64)
        find_x86_addresses(code, resolver->start, taken);
}

void variants_read(struct symbol_table *table, struct unwind_ranges *ranges,
                   const struct symbol_table *exported)
{
    struct carried_symbol resolver, range;
    struct elf_symbols symbols;
    struct elf_symbol symbol;
    struct map names = {0}; /* by a variant's start */
    address_vec taken = {0};

    if (!ranges->image || !elf_symbols_open(ranges->image, SHT_DYNSYM, &symbols))
        return;
    for (size_t i = 0; i < symbols.count; i++) {
        if (!elf_symbols_get(&symbols, i, &symbol) ||
            GELF_ST_TYPE(symbol.entry.st_info) != STT_GNU_IFUNC ||
            !symbol_table_find(exported, symbol.address, &resolver))
            continue;
        find_addresses(ranges->image, &resolver, &taken);
        vec_each (address, &taken) {
            struct map_entry *name = map_put(&names, *address);

            /* memcpy and memmove can share their code. */
            if (!name->pointer || strcmp(resolver.name, name->pointer) < 0)
                name->pointer = (void *)resolver.name;
        }
    }
    map_each (name, &names) {
        if (unwind_ranges_find(ranges, name->key, &range) && range.start == name->key)
            symbol_table_add(table, range.start, range.size, name->pointer);
    }
    symbol_table_sort(table);
    map_free(&names);
    vec_free(&taken);
}
