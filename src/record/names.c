#include "record/names.h"

#include "capture/note.h"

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

    if (!named->is_described)
        describe_module(names, module, out);
    named->is_described = true;
    return named;
}

/* False if the answer may change, as when a compiler has yet to list its code. */
static bool need_symbol(struct names *names, struct location location, struct buffer *out)
{
    struct carried_symbol symbol;

    if (location.module->kind == MODULE_UNKNOWN)
        return true;

    struct map *starts = &need_module(names, location.module, out)->symbol_starts;

    if (!symbolizer_find_raw(names->symbolizer, location.module, location.offset, &symbol))
        return location.module->kind != MODULE_JIT;
    if (!map_find(starts, symbol.start)) {
        map_put(starts, symbol.start);
        note_encode_symbol(location.module, &symbol, out);
    }
    return true;
}

static void need_address(struct names *names, const struct delivery *sample, uint64_t address,
                         bool in_kernel, struct buffer *out)
{
    uint64_t generation =
        (in_kernel ? &sample->machine->kernel : sample->thread->space)->generation;
    uint64_t hash = hash_mix(address + hash_mix(generation));
    uint64_t *recent = &names->recent[hash % NAMES_RECENT_COUNT];

    if (*recent != hash &&
        need_symbol(names, machine_locate(sample->machine, sample->thread, address, in_kernel),
                    out))
        *recent = hash;
}

/* The workstation finishes such a stack, perhaps in modules that no frame has led to. */
static void need_all_modules(struct names *names, const struct address_space *space,
                             struct buffer *out)
{
    if (names->described_generation == space->generation)
        return;
    names->described_generation = space->generation;
    vec_each (mapping, &space->mappings) {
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

void names_encode_new(struct names *names, const struct delivery *sample, struct buffer *out)
{
    const struct record *record = sample->record;

    need_address(names, sample, record->sample.ip, record_in_kernel(record), out);
    for (size_t i = 0; i < sample->stack.depth; i++) {
        const struct call_frame *frame = &sample->stack.frames[i];

        need_address(names, sample, frame->address - frame->is_return_address, frame->in_kernel,
                     out);
    }
    need_fields(names, sample, out);
    if (record->sample.stack_size)
        need_all_modules(names, sample->thread->space, out);
}

void names_free(struct names *names)
{
    vec_each (module, &names->modules)
        map_free(&module->symbol_starts);
    vec_free(&names->modules);
    trace_formats_free(&names->formats);
}
