/*
 * libunwind does not expose the decoded table. So it steps once through a made-up process, in which
 * each register and stack word holds a value that encodes its own place. The results are the rule.
 */
#include "unwind/rules/exidx.h"

#include <libunwind-arm/libunwind.h>

#include "base/memory.h"
#include "symbols/elf/unwind_ranges.h"

enum {
    ENTRY_SIZE = 8,
    CANTUNWIND = 1,
    MORE_WORDS_LIMIT = 5, /* libunwind's buffer holds no more, and it does not check */

    /* The made-up process has a table of one entry. Each register points into its own span. */
    TABLE_ADDRESS = 0x1000,
    SPAN_BITS = 26,
    SPAN_MIDDLE = 1 << (SPAN_BITS - 1),
};

/* In a table: the word holds instructions. In a value: it was loaded. */
#define TOP_BIT 0x80000000U

struct simulation {
    uint32_t table[4 + MORE_WORDS_LIMIT];
    bool has_given_table;
};

/* Copies an entry of .ARM.extab to just after the simulation's index entry. */
static bool copy_long_entry(struct code entry, struct simulation *simulation)
{
    uint32_t first = code_u32(&entry, 0);
    uint32_t more_words = code_u32(&entry, 4) >> 24; /* after a personality routine's address */

    if (first & TOP_BIT)
        more_words = bit_field(first, 24, 4) ? bit_field(first, 16, 8) : 0;
    simulation->table[1] = 4;
    for (size_t i = 2; i < COUNT_OF(simulation->table); i++)
        simulation->table[i] = code_u32(&entry, 4 * (i - 2));
    return entry.size >= 4 && more_words <= MORE_WORDS_LIMIT;
}

/* libunwind's own search loses the sign of these offsets when it runs on a 64-bit machine. */
static bool copy_entry(const struct elf_image *image, uint64_t address,
                       struct simulation *simulation)
{
    GElf_Phdr header;

    if (!elf_image_program_header(image, PT_ARM_EXIDX, &header))
        return false;

    struct code index = elf_image_code_at(image, header.p_vaddr);
    size_t count = (size_t)MIN(header.p_filesz, index.size) / ENTRY_SIZE;
    size_t before = exidx_rows_up_to(index.bytes, count, header.p_vaddr, address);

    if (!before)
        return false;

    size_t offset = before * ENTRY_SIZE - 4;
    uint32_t word = code_u32(&index, offset);
    uint32_t long_entry =
        (uint32_t)(header.p_vaddr + offset) + (uint32_t)signed_bit_field(word, 0, 31);

    simulation->table[1] = word;
    if (word == CANTUNWIND || word & TOP_BIT)
        return word != CANTUNWIND;
    return copy_long_entry(elf_image_code_at(image, long_entry), simulation);
}

/* If exidx fails, libunwind asks again, for DWARF. An error then keeps it from guessing. */
static int give_table(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                      int needs_table, void *context)
{
    struct simulation *simulation = context;

    (void)space, (void)address, (void)needs_table;
    if (simulation->has_given_table)
        return -UNW_EINVAL;
    simulation->has_given_table = true;
    info->format = UNW_INFO_FORMAT_ARM_EXIDX;
    info->unwind_info = (void *)TABLE_ADDRESS; // NOLINT(performance-no-int-to-ptr): remote
    return 0;
}

static void take_table_back(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
    (void)space, (void)info, (void)context;
}

static int give_no_dynamic_tables(unw_addr_space_t space, unw_word_t *list, void *context)
{
    (void)space, (void)list, (void)context;
    return -UNW_ENOINFO;
}

static int give_word(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int is_write,
                     void *context)
{
    const struct simulation *simulation = context;

    (void)space, (void)is_write;
    if (address - TABLE_ADDRESS < sizeof(simulation->table))
        *value = simulation->table[(address - TABLE_ADDRESS) / 4];
    else
        *value = address & TOP_BIT ? 0 : address | TOP_BIT;
    return 0;
}

static int give_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                         int is_write, void *context)
{
    (void)space, (void)is_write, (void)context;
    *value = ((unw_word_t)number + 1) << SPAN_BITS | SPAN_MIDDLE;
    return 0;
}

static struct place place_of(unw_cursor_t *cursor, unsigned number)
{
    unw_word_t value = 0;

    unw_get_reg(cursor, (unw_regnum_t)number, &value);

    unsigned base = ((value & ~TOP_BIT) >> SPAN_BITS) - 1;
    struct place place = place_at(base < UNW_ARM_R15 ? base : UNKNOWN_VALUE,
                                  (int32_t)bit_field(value, 0, SPAN_BITS) - SPAN_MIDDLE);

    place.is_loaded = value & TOP_BIT;
    return place;
}

static void read_rule(unw_cursor_t *cursor, struct frame_rule *rule)
{
    *rule = (struct frame_rule){
        .kind = RULE_STEP,
        .origin = ORIGIN_CHECKED,
        .cfa = place_of(cursor, UNW_ARM_R13),
        .return_address = place_of(cursor, UNW_ARM_R15),
    };
    for (unsigned number = UNW_ARM_R4; number <= UNW_ARM_R11; number++) {
        struct place place = place_of(cursor, number);

        if (!place_equals(place, place_at(number, 0)))
            rule_restore(rule, number, place);
    }
}

bool exidx_find_rule(const struct elf_image *image, uint64_t address, struct frame_rule *rule)
{
    unw_accessors_t accessors = {
        .find_proc_info = give_table,
        .put_unwind_info = take_table_back,
        .get_dyn_info_list_addr = give_no_dynamic_tables,
        .access_mem = give_word,
        .access_reg = give_register,
    };
    struct simulation simulation = {0};
    unw_cursor_t cursor;

    if (!copy_entry(image, address, &simulation))
        return false;

    unw_addr_space_t space = memory_check(unw_create_addr_space(&accessors, 0));
    bool has_stepped = unw_init_remote(&cursor, space, &simulation) == 0 && unw_step(&cursor) > 0;

    if (has_stepped)
        read_rule(&cursor, rule);
    unw_destroy_addr_space(space);
    return has_stepped;
}
