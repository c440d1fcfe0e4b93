#include "record/names.h"

#include "capture/format/note.h"

enum {
    GRANULE_SIZE = 16,
    GRANULES_PER_ENTRY = 64,
    COVERED_SIZE_LIMIT = 256 * 1024,
};

static bool is_covered(const struct named_module *named, uint64_t offset)
{
    uint64_t granule = offset / GRANULE_SIZE;
    const struct map_entry *entry = map_find(&named->covered, granule / GRANULES_PER_ENTRY);

    return entry && entry->number >> granule % GRANULES_PER_ENTRY & 1;
}

static void cover(struct named_module *named, const struct carried_symbol *symbol)
{
    uint64_t end = (symbol->start + MIN(symbol->size, COVERED_SIZE_LIMIT)) / GRANULE_SIZE;
    struct map_entry *entry = NULL;

    for (uint64_t granule = ALIGN_UP(symbol->start, GRANULE_SIZE) / GRANULE_SIZE; granule < end;
         granule++) {
        if (!entry || granule % GRANULES_PER_ENTRY == 0)
            entry = map_put(&named->covered, granule / GRANULES_PER_ENTRY);
        entry->number |= 1ULL << granule % GRANULES_PER_ENTRY;
    }
}

/* In assembly, one function may run on into another, and have a size that spans both. */
static bool holds_another(struct names *names, struct module *module,
                          const struct carried_symbol *symbol)
{
    struct carried_symbol last;

    return module->kind == MODULE_FILE &&
           symbolizer_find_raw(names->symbolizer, module, symbol->start + symbol->size - 1,
                               &last) &&
           last.start != symbol->start;
}

static void describe_module(struct names *names, struct module *module, struct buffer *out)
{
    if (module->kind == MODULE_FILE && !module->build_id.size && !module->code_hash) {
        const struct elf_image *binary = symbolizer_files(names->symbolizer, module)->binary;

        module->code_hash = binary ? elf_image_code_hash(binary) : 0;
    }
    note_encode_module(module, out);
    capture_writer_list_module(names->writer, module);
}

static struct named_module *need_module(struct names *names, struct module *module,
                                        struct buffer *out)
{
    vec_extend(&names->modules, (size_t)module->id + 1);

    struct named_module *named = &names->modules.items[module->id];

    if (out && !named->is_described)
        describe_module(names, module, out);
    named->is_described = true;
    return named;
}

/*
 * Writes the symbol at `location` to `out`, or without `out` copies it into its module. False if a
 * later try may find more, as when a JIT has yet to list its code.
 */
static bool need_symbol(struct names *names, struct location location, struct buffer *out)
{
    struct carried_symbol symbol;

    if (out ? location.module->kind == MODULE_UNKNOWN : location.module->kind != MODULE_FILE)
        return true;

    struct named_module *named = need_module(names, location.module, out);

    if (is_covered(named, location.offset))
        return true;
    if (!symbolizer_find_raw(names->symbolizer, location.module, location.offset, &symbol))
        return location.module->kind != MODULE_JIT;
    if (!map_find(&named->symbol_starts, symbol.start)) {
        map_put(&named->symbol_starts, symbol.start);
        if (location.module->kind != MODULE_JIT && !holds_another(names, location.module, &symbol))
            cover(named, &symbol);
        if (out)
            note_encode_symbol(location.module, &symbol, out);
        else
            module_add_symbol(names->carrier, location.module, symbol.start, symbol.size,
                              symbol.name);
    }
    return true;
}

/* Returns as need_symbol does. */
static bool need_address(struct names *names, const struct delivery *sample, uint64_t address,
                         bool in_kernel, struct buffer *out)
{
    const struct address_space *space =
        in_kernel ? &sample->machine->kernel : sample->thread->space;
    uint64_t hash = hash_mix(address + hash_mix(space->generation));
    uint64_t *recent = &names->recent[hash % NAMES_RECENT_COUNT];

    if (*recent != hash &&
        need_symbol(names, machine_locate(sample->machine, sample->thread, address, in_kernel),
                    out))
        *recent = hash;
    return *recent == hash;
}

/* The workstation finishes a residual stack, perhaps in modules that no frame has led to. */
static void need_all_modules(struct names *names, const struct address_space *space,
                             struct buffer *out)
{
    if (names->described_generation == space->generation)
        return;
    names->described_generation = space->generation;
    address_space_each (mapping, space) {
        if (mapping->module->kind == MODULE_FILE || mapping->module->kind == MODULE_VDSO)
            need_module(names, mapping->module, out);
    }
}

/* A tracepoint may print a field as a function's name. */
static void need_fields(struct names *names, const struct delivery *sample, struct buffer *out)
{
    const struct trace_format *format = trace_format_of(&names->formats, sample->record->event);

    if (!format || !format->prints_functions)
        return;
    vec_each (field, &format->fields) {
        if (field->kind == TRACE_FIELD_ADDRESS)
            need_address(names, sample, trace_field_number(field, sample->record), true, out);
    }
}

/* From the root down, since the outer frames are most often those of the last sample. */
static void need_frames(struct names *names, const struct delivery *sample, struct buffer *out)
{
    const struct record *record = sample->record;
    const struct call_frame *frames = sample->stack.frames;
    const size_t depth = sample->stack.depth;
    size_t shared = 0;

    if (names->outer_generation != sample->thread->space->generation)
        names->outer.count = 0;
    names->outer_generation = sample->thread->space->generation;
    while (shared < MIN(depth, names->outer.count) &&
           names->outer.items[shared] == frame_code_address(&frames[depth - 1 - shared]))
        shared++;
    names->outer.count = shared;
    for (size_t i = depth - shared; i--;) {
        uint64_t address = frame_code_address(&frames[i]);

        if (need_address(names, sample, address, frames[i].in_kernel, out) &&
            !frames[i].in_kernel && names->outer.count == depth - 1 - i)
            vec_push(&names->outer, address);
    }
    need_address(names, sample, record->sample.ip, record_in_kernel(record), out);
}

void names_encode_new(struct names *names, const struct delivery *sample, struct buffer *out)
{
    need_frames(names, sample, out);
    need_fields(names, sample, out);
    if (sample->record->sample.stack_size)
        need_all_modules(names, sample->thread->space, out);
}

void names_carry_new(struct names *names, const struct delivery *sample)
{
    names->carrier = sample->machine->modules;
    need_frames(names, sample, NULL);
}

void names_free(struct names *names)
{
    vec_each (module, &names->modules) {
        map_free(&module->symbol_starts);
        map_free(&module->covered);
    }
    vec_free(&names->modules);
    vec_free(&names->outer);
    trace_formats_free(&names->formats);
}
