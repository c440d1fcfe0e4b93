#include "symbols/kallsyms.h"

#include <errno.h>

#include "base/text.h"

#define STRINGS_SIZE_LIMIT (256 * MIB)

enum {
    LINE_SIZE = 1024,
    /* The list has no sizes: the last function of a stretch of code is taken to end in its page. */
    PAGE = 4096,
    FUNCTION_SIZE_LIMIT = 256 * 1024
};

/* While the list is read, an entry's `size` tells who owns it. */
enum {
    OWNER_NONE, /* not a function: it only ends the one before */
    OWNER_KERNEL,
    OWNER_FIRST_MODULE
};

static char *cut_word(char **text)
{
    char *word = *text;

    while (*word && (unsigned char)*word <= ' ')
        word++;
    char *end = word;
    while ((unsigned char)*end > ' ')
        end++;
    *text = *end ? end + 1 : end;
    *end = '\0';
    return word;
}

/* strtoull would take a third of the time of reading the list. */
static bool parse_address(const char *digits, uint64_t *address)
{
    if (digits[0] == '0' && digits[1] == 'x')
        digits += 2;
    for (*address = 0; *digits; digits++) {
        unsigned decimal = (unsigned)*digits - '0', letter = ((unsigned)*digits | 0x20) - 'a';

        if (decimal > 9 && letter > 5)
            return false;
        *address = *address << 4 | (decimal <= 9 ? decimal : letter + 10);
    }
    return true;
}

bool kallsyms_parse_line(char *text, struct kallsyms_line *line)
{
    if (text[0] == '\xef' && text_starts_with(text, "\xef\xbb\xbf"))
        text += 3;
    char *address = cut_word(&text), *type = cut_word(&text);

    line->type = type[0];
    line->name = cut_word(&text);
    line->module = cut_word(&text);
    return parse_address(address, &line->address) && line->name[0] && !type[1] &&
           (!line->module[0] || line->module[0] == '[');
}

static bool is_code(const struct kallsyms_line *line)
{
    char type = (char)(line->type | 0x20);

    return (type == 't' || type == 'w') && line->name[0] != '$' && line->name[0] != '.' &&
           !text_starts_with(line->name, "__pfx_");
}

static uint32_t note_owner(struct kallsyms *list, const struct kallsyms_line *line)
{
    if (!line->module[0])
        return strcmp(line->name, "_etext") == 0 || strcmp(line->name, "_einittext") == 0
                   ? OWNER_NONE
                   : OWNER_KERNEL;
    if (!list->modules.count || strcmp(vec_last(&list->modules)->name, line->module) != 0)
        vec_push(&list->modules,
                 (struct kallsyms_module){arena_string(&list->arena, line->module), UINT64_MAX, 0});

    struct kallsyms_module *module = vec_last(&list->modules);
    if (line->address < module->start)
        module->start = line->address;
    if (line->address > module->last)
        module->last = line->address;
    return OWNER_FIRST_MODULE + (uint32_t)list->modules.count - 1;
}

/* The linker's name for where a part of the kernel starts or ends. */
static bool is_boundary(const char *name)
{
    return strcmp(name, "_text") == 0 || strcmp(name, "_stext") == 0 ||
           text_ends_with(name, "_text_start") || text_ends_with(name, "_text_end");
}

/* Of the functions' names for one address the first stays, as in the kernel's own traces. */
static void settle_sizes(struct symbol_table *table)
{
    struct symbol_entry *entries = table->entries.items;
    size_t count = table->entries.count, kept = 0;

    for (size_t i = 0, next = 0; i < count; i = next) {
        struct symbol_entry entry = entries[i];

        for (next = i + 1; next < count && entries[next].start == entry.start; next++) {
            if (is_boundary(symbol_table_name(table, &entry)))
                entry = entries[next];
        }
        uint32_t owner = entry.size;
        uint64_t gap = next < count ? entries[next].start - entry.start : UINT64_MAX;
        bool is_last = gap > FUNCTION_SIZE_LIMIT ||
                       (entries[next].size != owner && entries[next].size != OWNER_NONE);
        entry.size = (uint32_t)(is_last && gap > PAGE ? PAGE : gap);
        if (owner != OWNER_NONE)
            entries[kept++] = entry;
    }
    table->entries.count = kept;
}

int kallsyms_error_hidden(struct error *err)
{
    error_set(err, EACCES, "kallsyms hides the kernel's addresses");
    error_remedy(err, "On the board, run `sysctl kernel.kptr_restrict=1` and work as root.");
    return -EACCES;
}

int kallsyms_read(struct kallsyms *list, FILE *in, struct error *err)
{
    char text[LINE_SIZE];
    struct kallsyms_line line;
    bool has_code = false;

    while (fgets(text, sizeof(text), in) && list->table.strings.size < STRINGS_SIZE_LIMIT) {
        if (!kallsyms_parse_line(text, &line) || !is_code(&line))
            continue;
        has_code = true;
        if (!line.address)
            continue;
        if (strcmp(line.name, "_text") == 0)
            list->text = line.address;
        if (strcmp(line.name, "_stext") == 0)
            list->stext = line.address;
        symbol_table_add(&list->table, line.address, note_owner(list, &line), line.name);
    }
    if (ferror(in))
        return error_os(err, errno, "read it");
    if (!has_code) {
        error_set(err, EINVAL, "it lists no kernel functions");
        error_remedy(err, "Give a copy of the board's /proc/kallsyms, or the kernel's System.map.");
        return -EINVAL;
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
    vec_each (module, &list->modules) {
        if (kernel_module_names_equal(module->name, name))
            return module;
    }
    return NULL;
}

void kallsyms_free(struct kallsyms *list)
{
    symbol_table_free(&list->table);
    vec_free(&list->modules);
    arena_free(&list->arena);
    list->text = list->stext = 0;
}
