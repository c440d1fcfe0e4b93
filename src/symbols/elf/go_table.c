/* The layouts are those of pcHeader, _func and moduledata in Go's package runtime. */
#include "symbols/elf/go_table.h"

enum {
    MODULE_TEXT_START = 22, /* the index of moduledata.text */
    FLAG_WRITES_SP = 2,
};

static uint64_t take_word(const struct go_table *table, struct cursor *cursor)
{
    return table->image->arch->word_size == 8 ? cursor_u64(cursor) : cursor_u32(cursor);
}

/* The index and the functions hold addresses, which Go 1.18 shortened to 32-bit offsets. */
static unsigned field_size(const struct go_table *table)
{
    return table->format >= GO_1_18 ? 4 : table->image->arch->word_size;
}

/* The index has each function's start and its offset in `functions`, then the end of the last. */
static uint64_t index_field(const struct go_table *table, uint64_t number)
{
    struct cursor field = go_part_at(table->index, number * field_size(table));

    return field_size(table) == 8 ? cursor_u64(&field) : cursor_u32(&field);
}

static enum go_format format_of(uint32_t magic)
{
    switch (magic) {
    case 0xfffffffb:
        return GO_1_2;
    case 0xfffffffa:
        return GO_1_16;
    case 0xfffffff0:
        return GO_1_18;
    case 0xfffffff1:
        return GO_1_20;
    default:
        return GO_NO_TABLE;
    }
}

static void find_parts(struct go_table *table, struct cursor whole, struct cursor header)
{
    if (table->format == GO_1_2) {
        table->index = header;

        uint64_t files = index_field(table, 2 * (uint64_t)table->function_count + 1);

        table->functions = table->names = table->pc_values = table->file_names = whole;
        table->file_offsets = go_part_at(whole, (uint32_t)files);
        return;
    }
    take_word(table, &header); /* the number of files */
    if (table->format >= GO_1_18)
        table->text_start = take_word(table, &header);
    table->names = go_part_at(whole, take_word(table, &header));
    table->file_offsets = go_part_at(whole, take_word(table, &header));
    table->file_names = go_part_at(whole, take_word(table, &header));
    table->pc_values = go_part_at(whole, take_word(table, &header));
    table->index = table->functions = go_part_at(whole, take_word(table, &header));
}

/* Tells a table from a stray magic number: the first function repeats its start from the index. */
static bool is_consistent(const struct go_table *table)
{
    struct cursor first = go_part_at(table->functions, index_field(table, 1));
    uint64_t start = field_size(table) == 8 ? cursor_u64(&first) : cursor_u32(&first);

    return table->function_count && table->function_count < table->index.left / 8 &&
           !first.overrun && start == index_field(table, 0) && start < index_field(table, 2);
}

static bool read_header(const struct elf_image *image, uint64_t address, struct go_table *table)
{
    struct cursor whole = elf_image_cursor_at(image, address), header = whole;

    *table = (struct go_table){image, format_of(cursor_u32(&header)), .address = address};

    unsigned padding = cursor_u16(&header);

    table->instruction_unit = cursor_u8(&header);
    if (!table->format || padding || cursor_u8(&header) != image->arch->word_size)
        return false;
    table->function_count = (size_t)take_word(table, &header);
    find_parts(table, whole, header);
    return is_consistent(table);
}

/* The table may lie inside another section, as in a PIE, or the file may have no sections. */
static bool search_segments(const struct elf_image *image, struct go_table *table)
{
    vec_each (segment, &image->segments) {
        uint64_t address = ALIGN_UP(segment->address, 4);

        for (struct cursor words = elf_image_cursor_at(image, address); words.left; address += 4) {
            if (format_of(cursor_u32(&words)) && read_header(image, address, table))
                return true;
        }
    }
    return false;
}

void go_table_open(const struct elf_image *image, struct go_table *table)
{
    struct elf_section section;

    if (!image || !image->is_go ||
        !((elf_image_section(image, ".gopclntab", &section) &&
           read_header(image, section.header.sh_addr, table)) ||
          search_segments(image, table))) {
        *table = (struct go_table){0};
        return;
    }
    /* Since Go 1.26 the header has no text start. */
    if (table->format >= GO_1_18 && !table->text_start)
        table->text_start = go_table_module_word(table, MODULE_TEXT_START);
    if (table->format >= GO_1_18 && !table->text_start)
        table->function_count = 0;
}

/* moduledata is found by its first two words: the addresses of the table and of its names. */
uint64_t go_table_module_word(const struct go_table *table, unsigned index)
{
    const struct elf_image *image = table->image;
    const unsigned size = image->arch->word_size;
    uint64_t names =
        table->address + (elf_image_cursor_at(image, table->address).left - table->names.left);

    for (size_t i = image->segments.count; i > 0; i--) {
        uint64_t start = ALIGN_UP(image->segments.items[i - 1].address, size);

        for (struct cursor words = elf_image_cursor_at(image, start); words.left;) {
            struct cursor module = words, next = go_part_at(words, size);

            if (take_word(table, &words) == table->address && take_word(table, &next) == names) {
                cursor_take_array(&module, index, size);
                return take_word(table, &module);
            }
        }
    }
    return 0;
}

static bool read_function(const struct go_table *table, uint64_t offset,
                          struct go_function *function)
{
    struct cursor fields = go_part_at(table->functions, offset);

    cursor_take(&fields, field_size(table)); /* its start */

    struct cursor name = go_part_at(table->names, cursor_u32(&fields));

    function->name = cursor_string(&name);
    cursor_take(&fields, 8); /* the size of its arguments, and where deferred calls return */
    function->frame_sizes = cursor_u32(&fields);
    function->files = cursor_u32(&fields);
    function->lines = cursor_u32(&fields);
    if (table->format == GO_1_2)
        return !fields.overrun;

    uint32_t pcdata_count = cursor_u32(&fields);

    function->first_file = cursor_u32(&fields);
    cursor_take(&fields, table->format >= GO_1_20 ? 5 : 1); /* its first line, and its kind */
    function->writes_stack_pointer = cursor_u16(&fields) & FLAG_WRITES_SP;

    unsigned funcdata_count = cursor_u8(&fields);

    function->pcdata = cursor_slice(&fields, 4 * (uint64_t)pcdata_count);
    function->funcdata = cursor_slice(&fields, 4 * (uint64_t)funcdata_count);
    return !fields.overrun;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    uint64_t offset = address - table->text_start;
    uint64_t low =
        lower_bound(i, table->function_count, index_field(table, 2 * (uint64_t)i) <= offset);

    if (!low || offset >= index_field(table, 2 * low))
        return false;
    *function = (struct go_function){.start = table->text_start + index_field(table, 2 * low - 2),
                                     .end = table->text_start + index_field(table, 2 * low)};
    return read_function(table, index_field(table, 2 * low - 1), function) && function->name[0];
}

/* Each row is a change of the value, with its sign in bit 0, and the length of code that has it. */
int32_t go_table_value(const struct go_table *table, const struct go_function *function,
                       uint32_t rows_offset, uint64_t address)
{
    struct cursor rows = go_part_at(table->pc_values, rows_offset);
    uint64_t end = function->start;
    uint32_t value = UINT32_MAX;

    while (rows_offset && rows.left) {
        uint64_t change = cursor_varint(&rows);

        if (!change && end != function->start)
            break;
        value += (uint32_t)zigzag_decode(change);
        end += cursor_varint(&rows) * table->instruction_unit;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}
