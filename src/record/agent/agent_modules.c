/* Keeps a process's hooks in step with the modules that it has loaded. */

#include "base/text.h"
#include "kernel/proc/maps.h"
#include "record/agent/patches.h"
#include "symbols/elf/elf_symbols.h"

/* Not by its start and end, which change when mprotect splits a mapping. */
static uint64_t key_of(const struct loaded_code *code)
{
    return hash_mix(code->module->id) + code->bias;
}

const struct elf_image *agent_module_binary(const struct agent_process *process,
                                            struct module *module)
{
    return module ? symbolizer_files(process->recorder->writer.source->symbolizer, module)->binary
                  : NULL;
}

struct patch_site module_patch_site(const struct module_to_hook *module, uint64_t address,
                                    uint64_t size)
{
    const struct mapping *mapping = module->mapping;
    const struct elf_segment *segment = elf_image_segment_at(module->binary, address);
    uint64_t position =
        segment ? address - segment->address + segment->offset - mapping->offset : UINT64_MAX;

    if (position >= mapping->end - mapping->start)
        return (struct patch_site){0};
    return (struct patch_site){
        elf_image_code_at(module->binary, address & ~module->binary->arch->mode_bits), (size_t)size,
        mapping->start + position, 0};
}

bool module_is_glibc_loader(const struct module *module)
{
    return text_starts_with(module->name, "ld-") && !text_starts_with(module->name, "ld-musl");
}

/* Hooks the functions that every client must hear of: for seccomp, the loader and exec. */
static int hook_notices(const struct module_to_hook *module, unsigned table, struct error *err)
{
    static const char *const names[] = {"prctl", "syscall", "_dl_debug_state", "execve"};
    const bool is_loader = module_is_glibc_loader(module->mapping->module);
    struct elf_symbols symbols;
    struct elf_symbol symbol;

    elf_symbols_open(module->binary, table, &symbols);
    for (size_t i = 0; i < symbols.count; i++) {
        uint8_t kind = HOOK_PRCTL;

        if (!elf_symbols_get(&symbols, i, &symbol) ||
            GELF_ST_TYPE(symbol.entry.st_info) != STT_FUNC || symbol.entry.st_shndx == SHN_UNDEF)
            continue;
        while (kind <= HOOK_EXEC && strcmp(symbol.name, names[kind - HOOK_PRCTL]) != 0)
            kind++;
        if (kind > HOOK_EXEC || elf_symbols_is_obsolete(&symbols, i) ||
            (kind != HOOK_LOADER && (is_loader || GELF_ST_BIND(symbol.entry.st_info) == STB_LOCAL)))
            continue;

        struct patch_site site = module_patch_site(module, symbol.address, symbol.entry.st_size);
        const char *refusal = site.address
                                  ? hooks_prepare(module->hooks, module->agent, module->tid, site,
                                                  (struct agent_hook){.kind = kind}, SHORTCUT_NONE)
                                  : NULL;

        if (refusal && is_loader)
            return error_set(err, ENOEXEC, "%s in %s cannot be hooked: %s", symbol.name,
                             module->mapping->module->name, refusal);
    }
    return 0;
}

static int hook_module(struct agent_process *process, int tid, const struct loaded_code *code,
                       struct error *err)
{
    const struct address_space *space = agent_process_leader(process)->space;
    const struct mapping *mapping = address_space_find(space, code->start);
    const struct elf_image *binary = agent_module_binary(process, mapping->module);

    if (!binary)
        return 0;

    bool is_program = mapping->module == space->program;
    bool is_static = is_program && !elf_image_program_header(binary, PT_INTERP, &(GElf_Phdr){0});
    struct module_to_hook module = {&process->hooks, &process->agent, tid,       mapping,
                                    binary,          is_program,      is_static, 0};
    GElf_Phdr dynamic;

    vec_each (segment, &binary->segments) {
        if (segment->is_code)
            module.bias = code->bias + segment->offset - segment->address;
    }
    if (is_program && elf_image_program_header(binary, PT_DYNAMIC, &dynamic))
        process->loader.dynamic = module.bias + dynamic.p_vaddr;
    int status = hook_notices(&module, SHT_DYNSYM, err) ?: hook_notices(&module, SHT_SYMTAB, err);

    status = status ?: process->recorder->client->module_loaded(process, &module, err);
    if (status)
        hooks_forget(&process->hooks, code->start, code->end);
    return status;
}

/* Tells the tracker of the code below `limit`, and appends that of files. */
static void read_code(const struct agent_process *process, int tid, uint64_t limit,
                      loaded_code_vec *found)
{
    AUTO_FREE_WITH(maps_list_free) struct maps_list list = {0};

    maps_list_code(tid, limit, &list);
    vec_each (entry, &list.entries) {
        tracker_add_mapping(process->recorder->writer.source->tracker, process->traced->pid, tid,
                            entry);

        const struct mapping *mapping =
            address_space_find(agent_process_leader(process)->space, entry->start);

        if (mapping && mapping->module->kind == MODULE_FILE)
            vec_push(found,
                     (struct loaded_code){entry->start, entry->end,
                                          mapping->start - mapping->offset, mapping->module});
    }
}

int agent_modules_update(struct agent_process *process, int tid, uint64_t highest,
                         struct error *err)
{
    AUTO_FREE_WITH(map_free) struct map present = {0}, known = {0};
    AUTO_FREE loaded_code_vec found = {0};
    loaded_code_vec *all = &process->code;
    const size_t unchanged = lower_bound(i, all->count, all->items[i].start > highest);
    bool has_unloaded = false;
    int status = 0;

    read_code(process, tid, unchanged ? all->items[unchanged - 1].start : UINT64_MAX, &found);
    vec_each (code, &found)
        map_put(&present, key_of(code));
    for (size_t i = unchanged; i < all->count; i++) {
        const struct loaded_code *code = &all->items[i];

        map_put(&known, key_of(code));
        if (map_find(&present, key_of(code)))
            continue;
        hooks_forget(&process->hooks, code->start, code->end);
        patches_forget(process, code->start, code->end);
        process->recorder->client->module_unloaded(process, code);
        has_unloaded = true;
    }
    vec_each (code, &found) {
        if (!map_find(&known, key_of(code)))
            status = hook_module(process, tid, code, err) ?: status;
    }
    all->count = unchanged;
    while (found.count)
        vec_push(all, found.items[--found.count]);
    return status ?: has_unloaded;
}
