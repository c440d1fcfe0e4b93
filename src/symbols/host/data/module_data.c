#include "symbols/host/data/module_data.h"

#include <dwarf.h>

#include "symbols/elf/elf_symbols.h"
#include "symbols/variables.h"

enum {
    DEPTH_LIMIT = 64
};

enum thoroughness {
    SEARCHED_TOP = 1, /* and namespaces */
    SEARCHED_FUNCTIONS
};

/* Adds the name if it is new. The pointer is good until the next call. */
static Dwarf_Die *die_named(struct named_dies *table, const char *name)
{
    uint32_t id = intern_string(&table->names, name ?: "");

    vec_extend(&table->dies, (size_t)id + 1);
    return &table->dies.items[id];
}

static void keep_global(struct module_data *module, struct global global)
{
    map_put(&module->globals, global.address)->pointer =
        arena_copy(&module->types->arena, &global, sizeof(global));
}

static void add_global(struct module_data *module, Dwarf_Die *die)
{
    Dwarf_Attribute attribute, indexed;
    Dwarf_Op *operations;
    size_t count;

    if (dwarf_getlocation(dwarf_attr(die, DW_AT_location, &attribute), &operations, &count) ||
        !count || count > 2 || (count == 2 && operations[1].atom != DW_OP_plus_uconst))
        return;

    struct global global = {*die, operations->number};

    if (operations->atom == DW_OP_addrx || operations->atom == DW_OP_GNU_addr_index) {
        if (dwarf_getlocation_attr(&attribute, operations, &indexed) ||
            dwarf_formaddr(&indexed, &global.address))
            return;
    } else if (operations->atom != DW_OP_addr) {
        return;
    }
    /* clang merges globals, and counts from the first. */
    global.address += count == 2 ? operations[1].number : 0;
    keep_global(module, global);
}

/* Its definition may be in any of thousands of units. */
static void add_declaration(struct module_data *module, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr(die, DW_AT_linkage_name, &attribute)) ?: die_name(die);

    *die_named(&module->declarations, name) = *die;
}

static void add_record(struct module_data *module, Dwarf_Die *die)
{
    const char *name = dwarf_hasattr(die, DW_AT_byte_size) ? die_name(die) : NULL;
    size_t old_count = module->records.dies.count;

    if (!name)
        return;

    Dwarf_Die *known = die_named(&module->records, name);

    if (module->records.dies.count > old_count)
        *known = *die;
    else if (known->addr && dwarf_bytesize(die) != dwarf_bytesize(known))
        *known = (Dwarf_Die){0};
}

static void search_scope(struct module_data *module, Dwarf_Die *scope, enum thoroughness wanted,
                         unsigned depth)
{
    Dwarf_Die die;

    for (int end = dwarf_child(scope, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                       tag == DW_TAG_inlined_subroutine;

        if (tag == DW_TAG_variable && wanted == SEARCHED_TOP &&
            dwarf_hasattr(&die, DW_AT_declaration))
            add_declaration(module, &die);
        else if (tag == DW_TAG_variable)
            add_global(module, &die);
        else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
            add_record(module, &die);
        else if (depth < DEPTH_LIMIT &&
                 (tag == DW_TAG_namespace || (is_code && wanted == SEARCHED_FUNCTIONS)))
            search_scope(module, &die, wanted, depth + 1);
    }
}

static void search_unit(struct module_data *module, Dwarf_Die *unit, enum thoroughness wanted)
{
    struct map_entry *done = map_put(&module->searched, (uintptr_t)unit->addr);

    if (done->number >= wanted)
        return;
    done->number = wanted;
    search_scope(module, unit, wanted, 0);
}

static bool search_next_unit(struct module_data *module)
{
    Dwarf_Die unit;

    if (!debug_info_unit(module->info, module->units_searched, &unit))
        return false;
    module->units_searched++;
    search_unit(module, &unit, SEARCHED_TOP);
    return true;
}

/* A static variable is described with the function's abstract form, if it has one. */
static void search_function(struct module_data *module, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Attribute attribute;
    Dwarf_Die die;

    if (dwarf_formref_die(dwarf_attr(scope, DW_AT_abstract_origin, &attribute), &die))
        search_unit(module, &die, SEARCHED_FUNCTIONS);
    for (int end = dwarf_child(scope, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_variable)
            add_global(module, &die);
        else if (depth < DEPTH_LIMIT &&
                 (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine))
            search_function(module, &die, depth + 1);
    }
}

/* A declaration serves only if its type has the symbol's size, unlike an array without a bound. */
static void use_declaration(struct module_data *module, const struct carried_symbol *symbol)
{
    Dwarf_Die *die = die_named(&module->declarations, symbol->name);
    const struct data_type *type = die->addr ? data_type_of(module->types, die) : NULL;

    if (type && type->size == symbol->size)
        keep_global(module, (struct global){*die, symbol->start});
}

/* A library declares its own exported variables by other names. */
static void use_aliases(struct module_data *module, struct carried_symbol symbol)
{
    struct elf_symbols symbols;
    struct elf_symbol alias;

    if (!elf_symbols_open(module->files->debug ?: module->files->binary, SHT_SYMTAB, &symbols))
        return;
    for (size_t i = 0; i < symbols.count; i++) {
        if (elf_symbols_get(&symbols, i, &alias) && alias.address == symbol.start &&
            GELF_ST_TYPE(alias.entry.st_info) == STT_OBJECT) {
            symbol.name = alias.name;
            use_declaration(module, &symbol);
        }
    }
}

/* A search for the bytes of a location is ten times as fast as a walk through the units. */
static void search_likely_unit(struct module_data *module, uint64_t address)
{
    uint8_t location[1 + sizeof(address)] = {DW_OP_addr};
    size_t size = 1 + module->files->binary->arch->word_size;
    Dwarf_Die unit;

    memcpy(location + 1, &address, sizeof(address));
    if (debug_info_unit(module->info, debug_info_unit_with(module->info, location, size), &unit))
        search_unit(module, &unit, SEARCHED_TOP);
}

struct global *module_data_global(struct module_data *module, Dwarf_Die *function, uint64_t address)
{
    struct carried_symbol symbol;
    Dwarf_Die unit;

    if (!module->has_objects)
        variables_read_symbols(&module->objects, module->files);
    module->has_objects = true;
    if (!symbol_table_find(&module->objects, address, &symbol) ||
        !dwarf_diecu(function, &unit, NULL, NULL))
        return NULL;

    /* Compilers name a function's static variable with a dot, or in C++ as a local entity. */
    bool may_be_local = strchr(symbol.name, '.') || strncmp(symbol.name, "_ZZ", 3) == 0;

    if (may_be_local && !map_put(&module->searched, ~(uintptr_t)function->addr)->number++)
        search_function(module, function, 0);
    if (!map_find(&module->globals, symbol.start))
        search_unit(module, &unit, SEARCHED_TOP);
    if (!map_find(&module->globals, symbol.start))
        use_declaration(module, &symbol);
    if (!map_find(&module->globals, symbol.start) && may_be_local)
        search_unit(module, &unit, SEARCHED_FUNCTIONS);
    if (!map_find(&module->globals, symbol.start) &&
        !map_put(&module->aliased, symbol.start)->number++) {
        use_aliases(module, symbol);
        if (!map_find(&module->globals, symbol.start))
            search_likely_unit(module, symbol.start);
    }
    while (!map_find(&module->globals, symbol.start) && search_next_unit(module))
        continue;
    return map_get(&module->globals, symbol.start);
}

struct data_type *module_data_definition(struct module_data *module, struct data_type *declared)
{
    const char *name = die_name(&declared->die);

    while (name && search_next_unit(module))
        continue;

    Dwarf_Die *die = die_named(&module->records, name);
    struct data_type *type = die->addr ? data_type_from(module->types, die) : NULL;

    /* The keyword may differ, but the namespaces may not. */
    return type && type->size &&
                   !strcmp(strchr(data_type_name(module->types, type), ' ') ?: "",
                           strchr(data_type_name(module->types, declared), ' ') ?: "")
               ? type
               : NULL;
}

static uint64_t read_word(const struct elf_image *image, uint64_t address)
{
    struct cursor bytes = elf_image_cursor_at(image, address);

    return image->arch->word_size == 4 ? cursor_u32(&bytes) : cursor_u64(&bytes);
}

/* A slot holds its address already, unless a relocation gives it. */
static void read_got(struct module_data *module)
{
    const struct elf_image *binary = module->files->binary;
    struct elf_section got, section = {0};
    struct elf_symbols symbols;
    GElf_Rela relocation;

    if (elf_image_section(binary, ".rodata", &got))
        module->read_only = got.header;
    if (!elf_image_section(binary, ".got", &got))
        return;
    for (uint64_t at = 0; at < got.size; at += binary->arch->word_size)
        map_put(&module->got, got.header.sh_addr + at)->number =
            read_word(binary, got.header.sh_addr + at);
    elf_symbols_open(binary, SHT_DYNSYM, &symbols);
    while (elf_image_next_section(binary, &section)) {
        bool has_addends = section.header.sh_type == SHT_RELA;

        /* --emit-relocs leaves others, whose offsets into the DWARF may equal a slot's address. */
        if ((!has_addends && section.header.sh_type != SHT_REL) ||
            !(section.header.sh_flags & SHF_ALLOC))
            continue;

        Elf_Data *data = elf_getdata(section.handle, NULL);

        for (int i = 0; elf_relocation_get(data, i, &relocation); i++) {
            struct map_entry *slot = map_find(&module->got, relocation.r_offset);
            size_t index = GELF_R_SYM(relocation.r_info);
            struct elf_symbol symbol;

            if (slot && index)
                slot->number = elf_symbols_get(&symbols, index, &symbol) &&
                                       GELF_ST_TYPE(symbol.entry.st_info) == STT_OBJECT
                                   ? symbol.address
                                   : 0;
            else if (slot && has_addends)
                slot->number = (uint64_t)relocation.r_addend;
        }
    }
}

bool module_data_is_constant(struct module_data *module, uint64_t address)
{
    const struct elf_segment *segment = elf_image_segment_at(module->files->binary, address);

    if (!module->has_got)
        read_got(module);
    module->has_got = true;
    return (segment && segment->is_code) || map_find(&module->got, address) ||
           address - module->read_only.sh_addr < module->read_only.sh_size;
}

bool module_data_constant(struct module_data *module, uint64_t address, unsigned size,
                          int64_t *number, bool *is_address)
{
    const struct elf_image *binary = module->files->binary;

    if (size != binary->arch->word_size || binary->type == ET_REL ||
        !module_data_is_constant(module, address))
        return false;

    const struct map_entry *slot = map_find(&module->got, address);
    uint64_t word = slot ? slot->number : read_word(binary, address);

    *is_address = slot != NULL;
    *number = size == 4 && !slot ? (int32_t)word : (int64_t)word;
    return word || !slot;
}

void module_data_free(struct module_data *module)
{
    symbol_table_free(&module->objects);
    map_free(&module->got);
    map_free(&module->globals);
    map_free(&module->searched);
    map_free(&module->aliased);
    intern_free(&module->records.names);
    vec_free(&module->records.dies);
    intern_free(&module->declarations.names);
    vec_free(&module->declarations.dies);
}
