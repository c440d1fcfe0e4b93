#include "symbols/symbolizer.h"

#include <inttypes.h>

#include "base/text.h"
#include "symbols/demangler.h"
#include "symbols/elf/elf_names.h"
#include "symbols/jit_map.h"
#include "symbols/kernel_names.h"

enum {
    READ_AHEAD_LIMIT = 8 /* modules, each with its threads and a descriptor */
};

/* What has been learnt about one module. Each part is filled when it is first needed. */
struct module_state {
    struct module_files files;
    struct elf_names elf_names;
    struct jit_map jit_map;
    struct debug_info *debug_info;
    struct map shown_names; /* by the symbol's start */
    bool has_searched, has_attached_kallsyms, has_opened_dwarf, is_suspended;
};

struct symbolizer {
    const struct symbol_sources *sources;
    struct file_search search;
    struct kernel_names kernel_names;
    VEC(struct module_state *) states; /* by module id */
    struct resume_hook on_resume;

    struct map inlined_names; /* by the address of the mangled name */
    unsigned read_ahead_count;
    source_frame_vec frames;
    struct buffer text;
    struct arena arena;
};

int symbolizer_create(const struct symbol_sources *sources, struct capture *capture,
                      struct symbolizer **result, struct error *err)
{
    struct symbolizer *symbolizer = memory_alloc(1, sizeof(*symbolizer));
    int status = file_search_init(&symbolizer->search, sources, capture, err);

    symbolizer->sources = sources;
    symbolizer->kernel_names.search = &symbolizer->search;
    if (status == 0 && sources->kallsyms)
        status = kernel_names_load(&symbolizer->kernel_names, sources->kallsyms, err);
    if (status < 0)
        symbolizer_destroy(symbolizer);
    *result = status < 0 ? NULL : symbolizer;
    return status;
}

static void close_files(struct symbolizer *symbolizer, struct module_state *state)
{
    if (state->debug_info)
        symbolizer->sources->debug_reader->close(state->debug_info);
    elf_names_free(&state->elf_names);
    jit_map_free(&state->jit_map);
    module_files_free(&state->files);
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    vec_each (state, &symbolizer->states) {
        if (*state) {
            close_files(symbolizer, *state);
            map_free(&(*state)->shown_names);
        }
    }
    vec_free(&symbolizer->states);
    kernel_names_free(&symbolizer->kernel_names);
    file_search_free(&symbolizer->search);
    map_free(&symbolizer->inlined_names);
    vec_free(&symbolizer->frames);
    buffer_free(&symbolizer->text);
    arena_free(&symbolizer->arena);
    free(symbolizer);
}

const struct symbol_sources *symbolizer_sources(const struct symbolizer *symbolizer)
{
    return symbolizer->sources;
}

struct file_search *symbolizer_file_search(struct symbolizer *symbolizer)
{
    return &symbolizer->search;
}

void symbolizer_stop_warning(struct symbolizer *symbolizer)
{
    symbolizer->search.is_quiet = true;
}

void symbolizer_release_pages(struct symbolizer *symbolizer)
{
    vec_each (state, &symbolizer->states) {
        if (*state) {
            elf_image_release_pages((*state)->files.binary);
            elf_image_release_pages((*state)->files.debug);
        }
    }
}

/* Keeps only the names that have been shown. */
static void reset_state(struct symbolizer *symbolizer, const struct module *module,
                        struct module_state *state)
{
    close_files(symbolizer, state);
    *state = (struct module_state){
        .files.kind = module->kind,
        .elf_names = {.files = &state->files, .debug_reader = symbolizer->sources->debug_reader},
        .shown_names = state->shown_names,
    };
}

static struct module_state *state_of(struct symbolizer *symbolizer, const struct module *module)
{
    vec_extend(&symbolizer->states, (size_t)module->id + 1);

    struct module_state **state = &symbolizer->states.items[module->id];
    if (!*state) {
        *state = arena_alloc(&symbolizer->arena, sizeof(**state));
        reset_state(symbolizer, module, *state);
    }
    return *state;
}

void symbolizer_adopt(struct symbolizer *symbolizer, struct module *module, struct elf_image *image)
{
    struct module_state *state = state_of(symbolizer, module);

    if (state->files.debug) {
        elf_image_close(image);
        return;
    }
    reset_state(symbolizer, module, state); /* what was looked up without a file is empty */
    state->files.binary = state->files.debug = image;
    module->is_go = image->is_go;
    if (!module->build_id.size && !module->code_hash)
        module->code_hash = elf_image_code_hash(image);
}

void symbolizer_forget(struct symbolizer *symbolizer, struct module *module)
{
    struct module_state *state = state_of(symbolizer, module);

    reset_state(symbolizer, module, state);
    state->has_searched = true;
    map_free(&symbolizer->inlined_names); /* its keys point into files */
}

void symbolizer_suspend(struct symbolizer *symbolizer, struct module *module,
                        struct resume_hook on_resume)
{
    struct module_state *state = state_of(symbolizer, module);
    struct elf_image *image = state->files.binary;

    state->files.debug = state->files.debug == image ? NULL : state->files.debug;
    state->files.binary = NULL;
    symbolizer_forget(symbolizer, module);
    elf_image_suspend(image);
    state->files.binary = state->files.debug = image;
    state->has_searched = false;
    state->is_suspended = true;
    symbolizer->on_resume = on_resume;
}

void symbolizer_prepare_kernel(struct symbolizer *symbolizer)
{
    kernel_names_prepare(&symbolizer->kernel_names);
}

static void open_carried_image(const struct module *module, struct module_files *files)
{
    static const char *const path = "the capture's copy";
    struct error err;

    if (elf_image_from_memory(module->image.bytes, module->image.size, path, &files->binary, &err))
        module_files_note_attempt(files, path, err.cause);
    files->debug = files->binary;
}

const struct module_files *symbolizer_files(struct symbolizer *symbolizer, struct module *module)
{
    struct module_state *state = state_of(symbolizer, module);

    if (state->is_suspended) {
        state->is_suspended = false;
        elf_image_resume(state->files.binary);
        symbolizer->on_resume.call(symbolizer->on_resume.context, module);
    }
    if (state->has_searched)
        return &state->files;
    state->has_searched = true;
    if (module->image.size && !state->files.debug)
        open_carried_image(module, &state->files);
    if (module->kind == MODULE_FILE || module->kind == MODULE_VDSO ||
        (module_kind_is_kernel(module->kind) && !symbolizer->sources->is_live))
        file_search_find(&symbolizer->search, module, &state->files);
    if (module->kind == MODULE_KERNEL)
        kernel_find_image_shift(module, &state->files);
    module->is_go |= state->files.debug && state->files.debug->is_go;
    return &state->files;
}

static bool find_in_files(struct symbolizer *symbolizer, struct module *module, uint64_t offset,
                          struct carried_symbol *symbol)
{
    uint64_t address;

    if (!module_files_address(symbolizer_files(symbolizer, module), offset, &address) ||
        !elf_names_find(&state_of(symbolizer, module)->elf_names, address, symbol))
        return false;
    symbol->start += offset - address;
    return true;
}

static bool find_in_lists(struct symbolizer *symbolizer, struct module *module, uint64_t offset,
                          struct carried_symbol *symbol)
{
    struct module_state *state = state_of(symbolizer, module);

    if (module->kind == MODULE_JIT) {
        if (jit_map_find(&state->jit_map, offset, symbol))
            return true;
        jit_map_load(&state->jit_map, &symbolizer->search, module, &state->files);
        return jit_map_find(&state->jit_map, offset, symbol);
    }
    if (!module_kind_is_kernel(module->kind))
        return false;
    if (!state->has_attached_kallsyms)
        kernel_names_attach(&symbolizer->kernel_names, module, &state->files);
    state->has_attached_kallsyms = true;
    return kernel_names_find(&symbolizer->kernel_names, module, offset, symbol);
}

/* A carried name comes first: it was read from the very file that ran, and costs no search. */
bool symbolizer_find_raw(struct symbolizer *symbolizer, struct module *module, uint64_t offset,
                         struct carried_symbol *symbol)
{
    struct carried_symbol carried;
    bool is_carried = module_find_symbol(module, offset, &carried);

    /* A row of .ARM.exidx may stand for several functions, which the recorder has told apart. */
    if ((!is_carried || !carried.name[0]) &&
        (find_in_files(symbolizer, module, offset, symbol) ||
         find_in_lists(symbolizer, module, offset, symbol)) &&
        (!is_carried || symbol->name[0] || symbol->size <= carried.size))
        return true;
    if (is_carried)
        *symbol = carried;
    return is_carried;
}

struct shown_name {
    const char *name, *parameters;
};

static struct shown_name *keep_name(struct symbolizer *symbolizer, const char *name)
{
    return arena_copy(&symbolizer->arena, &(struct shown_name){name, ""},
                      sizeof(struct shown_name));
}

static struct shown_name *show_name(struct symbolizer *symbolizer, const struct module *module,
                                    const char *raw_name)
{
    struct buffer *text = &symbolizer->text;

    /* A JIT's names are already for people, and an @ in them is no version. */
    if (module->kind == MODULE_JIT)
        return keep_name(symbolizer, text_clean(&symbolizer->arena, raw_name));
    text->size = 0;
    demangle_append(text, raw_name);

    struct shown_name *shown =
        keep_name(symbolizer, text_clean(&symbolizer->arena, buffer_text(text)));

    text->size = 0;
    demangle_parameters(text, raw_name, shown->name);
    if (text->size)
        shown->parameters = text_clean(&symbolizer->arena, buffer_text(text));
    return shown;
}

struct symbol symbolizer_find(struct symbolizer *symbolizer, struct module *module, uint64_t offset)
{
    struct carried_symbol found;

    if (!symbolizer_find_raw(symbolizer, module, offset, &found))
        found = (struct carried_symbol){offset, 0, ""};

    /* An unnamed range may start where a symbol does, so the two are kept apart. */
    bool is_named = found.name[0];
    struct map_entry *entry =
        map_put(&state_of(symbolizer, module)->shown_names, found.start << 1 | is_named);
    if (!entry->pointer)
        entry->pointer =
            is_named ? show_name(symbolizer, module, found.name)
                     : keep_name(symbolizer, arena_format(&symbolizer->arena, "%s+0x%" PRIx64,
                                                          module->name, found.start));

    const struct shown_name *shown = entry->pointer;

    return (struct symbol){shown->name, is_named ? found.name : NULL, found.start, found.size,
                           shown->parameters};
}

static struct shown_name show_inlined(struct symbolizer *symbolizer, const struct module *module,
                                      const char *raw_name)
{
    struct map_entry *entry = map_put(&symbolizer->inlined_names, (uintptr_t)raw_name);

    if (!entry->pointer)
        entry->pointer = show_name(symbolizer, module, raw_name ?: "[inlined]");
    return *(const struct shown_name *)entry->pointer;
}

void symbolizer_read_ahead(struct symbolizer *symbolizer, struct module *module,
                           enum source_detail detail)
{
    const struct debug_reader *reader = symbolizer->sources->debug_reader;
    struct module_state *state = state_of(symbolizer, module);

    if (!reader)
        return;
    if (module->kind == MODULE_KERNEL && !symbolizer->search.capture->note_version)
        kernel_names_read_ahead(&symbolizer->kernel_names);
    if (!detail || !state->has_searched || state->has_opened_dwarf || state->debug_info ||
        symbolizer->read_ahead_count == READ_AHEAD_LIMIT)
        return;
    state->debug_info = reader->begin(&state->files, detail);
    symbolizer->read_ahead_count += state->debug_info != NULL;
}

bool symbolizer_adopt_debug_info(struct symbolizer *symbolizer, struct module *module,
                                 struct debug_info *info)
{
    struct module_state *state = state_of(symbolizer, module);

    if (state->debug_info || state->has_opened_dwarf || !symbolizer->sources->debug_reader)
        return false;
    state->debug_info = info;
    return state->has_opened_dwarf = true;
}

size_t symbolizer_source(struct symbolizer *symbolizer, struct module *module, uint64_t offset,
                         enum source_detail detail, const struct source_frame **frames)
{
    const struct debug_reader *reader = symbolizer->sources->debug_reader;
    uint64_t address;

    *frames = NULL;
    if (!reader || !detail ||
        !module_files_address(symbolizer_files(symbolizer, module), offset, &address))
        return 0;

    struct module_state *state = state_of(symbolizer, module);
    if (!state->has_opened_dwarf)
        state->debug_info = reader->open(&state->files, &symbolizer->search, state->debug_info);
    state->has_opened_dwarf = true;
    if (!state->debug_info)
        return 0;

    symbolizer->frames.count = 0;
    reader->find(state->debug_info, address, detail, &symbolizer->frames);
    vec_each (frame, &symbolizer->frames) {
        struct shown_name shown = {0};

        if (frame != vec_last(&symbolizer->frames))
            shown = show_inlined(symbolizer, module, frame->function);
        if (detail < DETAIL_LINES)
            *frame = (struct source_frame){0};
        frame->function = shown.name;
        frame->parameters = shown.parameters;
    }
    *frames = symbolizer->frames.items;
    return symbolizer->frames.count;
}
