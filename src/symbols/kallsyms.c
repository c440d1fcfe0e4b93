#include "symbols/kallsyms.h"

#include "base/text.h"

#define STRINGS_SIZE_LIMIT (256 * MIB)

enum {
    BLOCK_SIZE = 32 * 1024,
    /* The list has no sizes: the last function of a stretch of code is taken to end in its page. */
    PAGE = 4096,
    FUNCTION_SIZE_LIMIT = 256 * 1024
};

/* While the list is read, an entry's `size` is owner * PREAMBLE_LIMIT + its preamble's size. */
enum {
    PREAMBLE_LIMIT = 128
};

enum {
    OWNER_NONE, /* not a function: it only ends the one before */
    OWNER_KERNEL,
    OWNER_FIRST_MODULE
};

/*
 * Reading the list is a quarter of a short recording's cost, so each line is passed over once,
 * without fgets and strtoull.
 */
static bool ends_line(char letter)
{
    return letter == '\n' || !letter;
}

static char *skip_blanks(char *text)
{
    while ((unsigned char)*text <= ' ' && !ends_line(*text))
        text++;
    return text;
}

#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

/* This and skip_address read eight bytes at a time up to `limit`, and single bytes after it. */
static inline char *skip_word(char *text, const char *limit)
{
    for (uint64_t bytes; limit - text >= 8; text += 8) {
        __builtin_memcpy(&bytes, text, sizeof(bytes));

        uint64_t blanks = (bytes - EACH_BYTE(' ' + 1)) & ~bytes & EACH_BYTE(0x80);

        if (blanks)
            return text + __builtin_ctzll(blanks) / 8;
    }
    while ((unsigned char)*text > ' ')
        text++;
    return text;
}

/* False unless all eight are hexadecimal digits in lower case. */
static inline bool read_eight_digits(const char *digits, uint32_t *value)
{
    uint64_t bytes;

    __builtin_memcpy(&bytes, digits, sizeof(bytes));

    uint64_t parts = (bytes + (bytes >> 6 & EACH_BYTE(1)) * 9) & EACH_BYTE(15);
    uint64_t letters = (parts + EACH_BYTE(6)) >> 4 & EACH_BYTE(1);

    if (parts + EACH_BYTE('0') + letters * ('a' - '0' - 10) != bytes)
        return false;
    parts = (parts << 4 | parts >> 8) & 0x00ff00ff00ff00ff;
    parts = (parts << 8 | parts >> 16) & 0x0000ffff0000ffff;
    *value = (uint32_t)(parts << 16 | parts >> 32);
    return true;
}

static char *skip_address(char *digits, const char *limit, uint64_t *address)
{
    const uint64_t hexadecimal = 0x7e0000007e03ff; /* a bit for each digit, from '0' on */
    uint64_t value = 0;

    if (digits[0] == '0' && digits[1] == 'x')
        digits += 2;
    for (uint32_t eight; limit - digits >= 8 && read_eight_digits(digits, &eight); digits += 8)
        value = value << 32 | eight;
    for (; (unsigned)*digits - '0' < 64 && hexadecimal >> (*digits - '0') & 1; digits++)
        value = value << 4 | (unsigned)((*digits & 15) + (*digits >> 6) * 9);
    *address = value;
    return digits;
}

static bool parse_line(char *text, const char *limit, struct kallsyms_line *line)
{
    char *address_end =
        skip_address(skip_blanks(text + text_mark_size(text)), limit, &line->address);
    char *type = skip_blanks(address_end), *type_end = skip_word(type, type);
    char *name = skip_blanks(type_end), *name_end = skip_word(name, limit);
    char *module = skip_blanks(name_end), *module_end = skip_word(module, module),
         *end = module_end;

    while (!ends_line(*end))
        end++;
    *name_end = *module_end = '\0';
    line->type = *type;
    line->name = name;
    line->name_size = (size_t)(name_end - name);
    line->module = module;
    line->next = end + 1;
    return type != address_end && type_end == type + 1 && *name && (!*module || *module == '[');
}

bool kallsyms_parse_line(char *text, struct kallsyms_line *line)
{
    return parse_line(text, text, line);
}

static bool is_named(const struct kallsyms_line *line, const char *name)
{
    return line->name[0] == name[0] && line->name[1] == name[1] && strcmp(line->name, name) == 0;
}

static bool is_code(const struct kallsyms_line *line)
{
    char type = (char)(line->type | 0x20);

    return (type == 't' || type == 'w') && line->name[0] != '$' && line->name[0] != '.';
}

static uint32_t note_owner(struct kallsyms *list, const struct kallsyms_line *line)
{
    if (!line->module[0])
        return is_named(line, "_etext") || is_named(line, "_einittext") ? OWNER_NONE : OWNER_KERNEL;
    if (!list->modules.count || strcmp(vec_last(&list->modules)->name, line->module) != 0)
        vec_push(&list->modules,
                 (struct kallsyms_module){arena_string(&list->arena, line->module), UINT64_MAX, 0});

    struct kallsyms_module *module = vec_last(&list->modules);
    module->start = MIN(module->start, line->address);
    module->last = MAX(module->last, line->address);
    return OWNER_FIRST_MODULE + (uint32_t)list->modules.count - 1;
}

bool kallsyms_is_boundary(const char *name)
{
    return strcmp(name, "_text") == 0 || strcmp(name, "_stext") == 0 ||
           text_ends_with(name, "_text_start") || text_ends_with(name, "_text_end");
}

/* Where an address has several names, this keeps the first, as the kernel's own traces do. */
static void settle_sizes(struct symbol_table *table)
{
    struct symbol_entry *entries = table->entries.items;
    size_t count = table->entries.count, kept = 0;

    for (size_t i = 0, next = 0; i < count; i = next) {
        struct symbol_entry entry = entries[i];

        for (next = i + 1; next < count && entries[next].start == entry.start; next++) {
            if (kallsyms_is_boundary(symbol_table_name(table, &entry)))
                entry = entries[next];
        }
        uint32_t owner = entry.size / PREAMBLE_LIMIT;
        uint32_t marks = next < count ? entries[next].size : 0, next_owner = marks / PREAMBLE_LIMIT;
        uint64_t gap = next < count ? entries[next].start - entry.start : UINT64_MAX;
        bool is_last =
            gap > FUNCTION_SIZE_LIMIT || (next_owner != owner && next_owner != OWNER_NONE);

        gap -= MIN(gap, marks % PREAMBLE_LIMIT);
        entry.size = (uint32_t)(is_last && gap > PAGE ? PAGE : gap);
        /* A label on the next function's preamble has no bytes of its own. */
        if (owner != OWNER_NONE && entry.size)
            entries[kept++] = entry;
    }
    table->entries.count = kept;
}

int kallsyms_error_hidden(struct error *err)
{
    error_set(err, EACCES, "kallsyms hides the kernel's addresses");
    return error_remedy(err, "On the board, run `sysctl kernel.kptr_restrict=1` and work as root.");
}

/* It copies by words, since musl's memcpy is slow to start. The block has room for that. */
static void add_line(struct kallsyms *list, const struct kallsyms_line *line, uint32_t preamble)
{
    struct symbol_table *table = &list->table;
    uint32_t marks = note_owner(list, line) * PREAMBLE_LIMIT + preamble;

    if (is_named(line, "_text"))
        list->text = line->address;
    if (is_named(line, "_stext"))
        list->stext = line->address;
    vec_push(&table->entries,
             (struct symbol_entry){line->address, marks, (uint32_t)table->strings.size});

    char *copy = buffer_extend(&table->strings, line->name_size + 8);

    for (size_t i = 0; i <= line->name_size; i += 8)
        __builtin_memcpy(copy + i, line->name + i, 8);
    table->strings.size -= 7;
}

/*
 * Some kernels put __pfx_NAME or __cfi_NAME, a few bytes of padding and checks, before each
 * function. Those would double the table, so they stay nameless.
 */
static bool is_preamble(const struct kallsyms_line *line, const struct kallsyms_line *next)
{
    const size_t prefix = strlen("__pfx_");

    return line->name_size == prefix + next->name_size &&
           next->address - line->address < PREAMBLE_LIMIT &&
           (memcmp(line->name, "__pfx_", prefix) == 0 || memcmp(line->name, "__cfi_", prefix) == 0);
}

/* Columns in a line of a 64-bit kernel. */
enum {
    HALF = 8, /* of the address */
    TYPE = 2 * HALF + 1,
    NAME = TYPE + 2
};

static bool has_whole_address(const char *text, const struct kallsyms_line *line)
{
    uint32_t half;

    return line->name == text + NAME && read_eight_digits(text, &half) &&
           read_eight_digits(text + HALF, &half);
}

/*
 * Reads a line as a 64-bit kernel writes its own symbols, sooner than parse_line does. `last`
 * is the line before, or NULL: the two most often share the upper half of their addresses.
 */
static bool parse_usual_line(char *text, const char *limit, const char *last,
                             struct kallsyms_line *line)
{
    uint32_t lower;

    if (!last || limit - text <= NAME || __builtin_memcmp(text, last, HALF) != 0 ||
        !read_eight_digits(text + HALF, &lower) || text[TYPE - 1] != ' ' || text[TYPE] <= ' ' ||
        text[TYPE + 1] != ' ')
        return false;

    char *end = skip_word(text + NAME, limit);

    if (*end != '\n' || end == text + NAME)
        return false;
    *end = '\0';
    *line = (struct kallsyms_line){.address = line->address >> 32 << 32 | lower,
                                   .type = text[TYPE],
                                   .name = text + NAME,
                                   .name_size = (size_t)(end - text - NAME),
                                   .module = "",
                                   .next = end + 1};
    return true;
}

/* Returns whether any line names code, even at a hidden address. */
static bool add_lines(struct kallsyms *list, char *text, const char *end)
{
    const char *last = NULL; /* a line that began with all 16 digits of `line.address` */
    struct kallsyms_line line, held = {.name = ""};
    uint32_t preamble = 0;
    bool has_code = false;

    for (; text < end; text = line.next) {
        bool is_usual = parse_usual_line(text, end, last, &line);
        bool is_symbol = is_usual || parse_line(text, end, &line);

        last = is_usual || (is_symbol && has_whole_address(text, &line)) ? text : NULL;
        if (!is_symbol || !is_code(&line))
            continue;
        has_code = true;

        bool is_dropped = is_preamble(&held, &line);

        if (held.address && !is_dropped)
            add_line(list, &held, preamble);
        preamble = is_dropped ? (uint32_t)(line.address - held.address) : 0;
        held = line;
    }
    if (held.address)
        add_line(list, &held, preamble);
    return has_code;
}

int kallsyms_read(struct kallsyms *list, FILE *in, struct error *err)
{
    char text[BLOCK_SIZE + 8];
    size_t size = 0;
    bool has_code = false;

    while ((size += fread(text + size, 1, BLOCK_SIZE - size, in)) &&
           list->table.strings.size < STRINGS_SIZE_LIMIT) {
        const char *last_end = memrchr(text, '\n', size);
        size_t whole = last_end ? (size_t)(last_end + 1 - text) : size;

        text[size] = '\0';
        has_code |= add_lines(list, text, text + whole);
        size -= whole;
        memmove(text, text + whole, size);
    }
    if (ferror(in))
        return error_os(err, errno, "read it");
    if (!has_code) {
        error_set(err, EINVAL, "it lists no kernel functions");
        return error_remedy(
            err, "Give a copy of the board's /proc/kallsyms, or the kernel's System.map.");
    }
    if (!list->table.entries.count)
        return kallsyms_error_hidden(err);
    symbol_table_sort(&list->table);
    settle_sizes(&list->table);
    return 0;
}

uint64_t kallsyms_anchor(const struct kallsyms *list, const char *symbol)
{
    if (strcmp(symbol, "_text") == 0)
        return list->text;
    return strcmp(symbol, "_stext") == 0 ? list->stext : 0;
}

bool kernel_module_names_equal(const char *left, const char *right)
{
    for (; *left && *right; left++, right++) {
        if ((*left == '-' ? '_' : *left) != (*right == '-' ? '_' : *right))
            return false;
    }
    return *left == *right;
}

const struct kallsyms_module *kallsyms_module(const struct kallsyms *list, const char *name)
{
    return vec_find(module, &list->modules, kernel_module_names_equal(module->name, name));
}

void kallsyms_free(struct kallsyms *list)
{
    symbol_table_free(&list->table);
    vec_free(&list->modules);
    arena_free(&list->arena);
    list->text = list->stext = 0;
}
