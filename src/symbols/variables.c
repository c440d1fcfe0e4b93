#include "symbols/variables.h"

#include <inttypes.h>

#include "base/io/file.h"
#include "symbols/demangler.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/kallsyms.h"
#include "symbols/running_kernel.h"

enum {
    /* kallsyms gives no sizes. A larger gap to the next symbol is taken to be the data's end. */
    LARGEST_LISTED_VARIABLE = 4096
};

struct variable_table {
    bool is_loaded;
    struct symbol_table symbols; /* by ELF address */
};

static bool add_variables(struct symbol_table *table, const struct elf_image *image, unsigned type)
{
    struct elf_symbols symbols;
    struct elf_symbol symbol;

    if (!image || !elf_symbols_open(image, type, &symbols))
        return false;
    for (size_t i = 0; i < symbols.count; i++) {
        if (elf_symbols_get(&symbols, i, &symbol) && symbol.entry.st_shndx != SHN_UNDEF &&
            GELF_ST_TYPE(symbol.entry.st_info) == STT_OBJECT && symbol.entry.st_size)
            symbol_table_add(table, symbol.address, symbol.entry.st_size, symbol.name);
    }
    symbol_table_sort(table);
    return true;
}

void variables_read_symbols(struct symbol_table *table, const struct module_files *files)
{
    if (!add_variables(table, files->debug, SHT_SYMTAB) &&
        !add_variables(table, files->binary, SHT_SYMTAB))
        add_variables(table, files->binary, SHT_DYNSYM);
}

void variables_add_running_kernel(struct variables *variables)
{
    struct symbol_table *table = &variables->running_kernel;
    AUTO_FCLOSE FILE *in = fopen(KALLSYMS_PATH, "re");
    struct kallsyms_line line;
    char text[1024];

    while (in && fgets(text, sizeof(text), in)) {
        if (kallsyms_parse_line(text, &line) && line.address && strchr("bBdD", line.type))
            symbol_table_add(table, line.address, sizeof(uint32_t), line.name);
    }
    symbol_table_sort(table);
    for (size_t i = 1; i < table->entries.count; i++) {
        uint64_t distance = table->entries.items[i].start - table->entries.items[i - 1].start;

        if (distance <= LARGEST_LISTED_VARIABLE)
            table->entries.items[i - 1].size = (uint32_t)distance;
    }
}

/* Captures hold only the mappings of code, and a file's data follows its code. */
static const struct mapping *code_before(const struct address_space *space, uint64_t address)
{
    const struct mapping *found = NULL;

    address_space_each (mapping, space) {
        enum module_kind kind = mapping->module->kind;

        if (mapping->start <= address && mapping->is_code &&
            (kind == MODULE_FILE || kind == MODULE_KERNEL))
            found = mapping;
    }
    return found;
}

static const struct elf_segment *mapped_code(const struct mapping *mapping,
                                             const struct elf_image *image)
{
    return vec_find(segment, &image->segments,
                    segment->is_code && segment->offset + segment->size > mapping->offset &&
                        segment->offset < mapping->offset + (mapping->end - mapping->start));
}

static const char *describe(struct variables *variables, const struct symbol_table *table,
                            uint64_t address)
{
    struct carried_symbol symbol;

    if (!symbol_table_find(table, address, &symbol))
        return NULL;
    variables->text.size = 0;
    demangle_append(&variables->text, symbol.name);
    if (address != symbol.start)
        buffer_print(&variables->text, "+%#" PRIx64, address - symbol.start);
    return buffer_text(&variables->text);
}

const char *variables_find(struct variables *variables, const struct address_space *space,
                           uint64_t address)
{
    const char *listed = describe(variables, &variables->running_kernel, address);
    uint64_t elf_address;

    if (listed)
        return listed;

    struct module *module = variables_locate(variables, space, address, &elf_address);
    return module ? variables_find_in(variables, module, elf_address) : NULL;
}

struct module *variables_locate(struct variables *variables, const struct address_space *space,
                                uint64_t address, uint64_t *elf_address)
{
    const struct mapping *mapping = code_before(space, address);
    const struct module_files *files =
        mapping ? symbolizer_files(variables->symbolizer, mapping->module) : NULL;
    const struct elf_image *image = files ? files->binary ?: files->debug : NULL;

    if (!image)
        return NULL;
    if (mapping->module->kind == MODULE_KERNEL) {
        *elf_address = address - files->kernel_shift;
    } else {
        const struct elf_segment *code = mapped_code(mapping, image);

        if (!code)
            return NULL;
        *elf_address = address - mapping->start + mapping->offset - code->offset + code->address;
    }
    return vec_any(segment, &image->segments,
                   *elf_address - segment->address < segment->memory_size)
               ? mapping->module
               : NULL;
}

const char *variables_find_in(struct variables *variables, struct module *module,
                              uint64_t elf_address)
{
    vec_extend(&variables->by_module, (size_t)module->id + 1);

    struct variable_table *table = &variables->by_module.items[module->id];

    if (!table->is_loaded)
        variables_read_symbols(&table->symbols, symbolizer_files(variables->symbolizer, module));
    table->is_loaded = true;
    return describe(variables, &table->symbols, elf_address);
}

void variables_free(struct variables *variables)
{
    vec_each (table, &variables->by_module)
        symbol_table_free(&table->symbols);
    vec_free(&variables->by_module);
    symbol_table_free(&variables->running_kernel);
    buffer_free(&variables->text);
}

/* The program's name keeps a process's addresses before an exec apart from those after it. */
void variable_key_append(const struct thread *thread, uint64_t address, struct buffer *text)
{
    const struct module *program = thread ? thread->space->program : NULL;

    buffer_print(text, "%d %#" PRIx64 " %s/", thread ? thread->pid : -1, address,
                 program ? path_name(program->path) : "");
}
