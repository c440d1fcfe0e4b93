/* Patches the chosen functions of each module, and lists them in the capture. */
#include <unistd.h>

#include "feature/calls/board/call_process.h"
#include "record/agent/image.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/function_table.h"
#include "symbols/files/workstation_symbols.h"

enum {
    COMPARED_SIZE = 16 * 1024,
    STACK_READ_SIZE = 64 * 1024,
    FEW_UNLISTED_FUNCTIONS = 16, /* the C library's start files have some without unwind tables */
};

/* The part of an executable segment that the mapping holds. Returns its address in the process. */
static uint64_t find_code(const struct module_to_hook *module, struct code_map *map)
{
    const struct mapping *mapping = module->mapping;

    vec_each (segment, &module->binary->segments) {
        uint64_t start = MAX(segment->offset, mapping->offset);
        uint64_t end =
            MIN(segment->offset + segment->size, mapping->offset + mapping->end - mapping->start);

        if (!segment->is_code || start >= end || end - start > INT32_MAX)
            continue;
        map->address = segment->address + start - segment->offset;
        map->code = elf_image_code_at(module->binary, map->address);
        map->code.size = (size_t)MIN(map->code.size, end - start);
        return mapping->start + start - mapping->offset;
    }
    return 0;
}

/* A signal handler may be about to return to any address that is on a frozen thread's stack. */
static void mark_interrupted(const struct agent_process *process, const struct code_map *map,
                             uint64_t address)
{
    AUTO_FREE uint8_t *bytes = memory_alloc(1, STACK_READ_SIZE);
    const size_t word_size = process->agent.arch->word_size;
    struct tracee_registers registers;

    vec_each (thread, &process->traced->threads) {
        if (!(*thread)->is_frozen || !tracee_get_registers((*thread)->tid, &registers))
            continue;

        ssize_t count = pread(process->agent.memory, bytes, STACK_READ_SIZE,
                              (off_t)(tracee_stack_pointer(&registers) & -(uint64_t)word_size));

        for (ssize_t i = 0; i < count; i += (ssize_t)word_size) {
            uint64_t word = 0;

            memcpy(&word, bytes + i, word_size);
            code_map_mark_possible_target(map, word - address);
        }
    }
}

/* Hooks and probes stay in place. */
static void mark_obstacles(const struct call_process *process, const struct code_map *map,
                           uint64_t address)
{
    AUTO_FREE uint8_t *present = memory_alloc(1, COMPARED_SIZE);

    for (size_t start = 0; start < map->code.size; start += COMPARED_SIZE) {
        size_t size = MIN(map->code.size - start, COMPARED_SIZE);

        if (!tracee_read(process->base.agent.memory, address + start, present, size) ||
            memcmp(present, map->code.bytes + start, size) == 0)
            continue;
        for (size_t i = 0; i < size; i++)
            map->marks[start + i] |= present[i] != map->code.bytes[start + i] ? MARK_FIXED : 0;
    }
    vec_each (hook, &process->base.hooks.all) {
        if (hook->state != HOOK_IS_IDLE)
            code_map_mark(map, hook->header.jump_address - address, hook->header.displaced,
                          MARK_FIXED);
    }
}

static void publish_module(const struct call_process *process, size_t index,
                           struct call_module module)
{
    call_process_write(process, offsetof(struct call_memory, modules[index]), &module,
                       sizeof(module));
}

static void publish_returns(struct call_process *process, struct patched_code *patched,
                            struct patch_plan *plan)
{
    const size_t index = (size_t)(patched - process->patched.items);
    const uint32_t size = (uint32_t)ALIGN_UP(plan->map->code.size / 8 + 1, 8);
    AUTO_FREE uint8_t *bits = memory_alloc(1, size);

    if (!patched->bits && index < CALL_MODULE_LIMIT &&
        size <= process->layout.tables - process->bitmaps_end) {
        patched->bits = process->bitmaps_end;
        process->bitmaps_end += size;
        process->layout.module_count = MAX(process->layout.module_count, (uint32_t)index + 1);
    }
    if (!patched->bits)
        return;
    vec_each (point, &plan->points) {
        uint32_t place = point->target + code_map_range_at(plan->map, point->offset)->mode;

        if (point->kind == CALL_HOOK_RETURN)
            bits[place / 8] |= (uint8_t)(1 << place % 8);
    }
    call_process_write(process, patched->bits, bits, size);
    publish_module(
        process, index,
        (struct call_module){plan->address, (uint32_t)plan->map->code.size, patched->bits});
    call_process_write(process, offsetof(struct call_memory, layout), &process->layout,
                       sizeof(process->layout));
}

void call_modules_forget(struct agent_process *base, const struct loaded_code *code)
{
    const struct call_process *process = (struct call_process *)base;

    for (size_t i = 0; i < process->layout.module_count; i++) {
        if (process->patched.items[i].start - code->start < code->end - code->start)
            publish_module(process, i, (struct call_module){0});
    }
}

static void publish_rows(struct call_process *process, struct patched_code *patched,
                         const struct patch_plan *plan)
{
    AUTO_FREE VEC(struct call_row) bounds = {0};

    patched->row_count = MAX(patched->row_count, (uint32_t)plan->rows.count);
    vec_extend(&process->rows, patched->first_row + plan->rows.count);
    vec_each (row, &plan->rows) {
        size_t index = patched->first_row + bounds.count;

        process->rows.items[index] = *row;
        vec_push(&bounds, row->bounds);
        if (!row->is_tail_call)
            map_put(&process->functions, row->bounds.start)->number = index;
    }
    call_process_write(process, process->layout.rows + patched->first_row * sizeof(struct call_row),
                       bounds.items, bounds.count * sizeof(struct call_row));
}

/* Returns NULL, or why none of the module's functions is patched. */
static const char *patch(struct call_process *process, const struct module_to_hook *module,
                         struct code_map *map, uint64_t address)
{
    const struct agent *agent = &process->base.agent;
    struct patched_code *patched = vec_find(
        old, &process->patched, old->module == module->mapping->module && old->start == address);
    AUTO_FREE_WITH(patch_plan_free)
    struct patch_plan plan = {.map = map,
                              .address = address,
                              .is_timed = process->recorder->is_timed,
                              .first_row =
                                  patched ? patched->first_row : (uint32_t)process->rows.count};
    struct agent_header offsets;

    if (module->binary->is_go)
        return "Go moves its stacks, and leaves no room on them";
    memcpy(&offsets, agent_image(agent->arch).bytes, sizeof(offsets));
    plan.thunk = agent->address + (plan.is_timed ? offsets.time_thunk : offsets.count_thunk);
    plan.row_limit = patched ? patched->row_count : process->layout.row_limit - plan.first_row;
    patched =
        patched
            ?: vec_push(&process->patched, (struct patched_code){module->mapping->module, address,
                                                                 plan.first_row, 0, 0});
    code_scan_run(map);
    mark_obstacles(process, map, address);
    mark_interrupted(&process->base, map, address);
    patch_plan_make(&plan);
    publish_rows(process, patched, &plan);

    const char *refusal = patches_apply(&process->base, module->tid, address, map->code.size,
                                        patch_stubs_write, &plan);

    if (!refusal && plan.is_timed)
        publish_returns(process, patched, &plan);
    return refusal;
}

static void list_functions(struct call_process *process, const struct code_map *map,
                           const struct module *module, uint64_t address,
                           const char *common_refusal)
{
    struct call_recorder *recorder = process->recorder;

    vec_each (range, &map->ranges) {
        const char *refusal = common_refusal ?: range->refusal;
        enum call_coverage coverage = refusal ? FUNCTION_NOT_PATCHED : FUNCTION_PATCHED;

        if (!range->is_chosen || range->is_part)
            continue;

        struct map_entry *listed =
            map_put(&recorder->listed, map_pair(module->id, (uint32_t)map->address + range->start));

        recorder->has_function = process->base.is_measured = true;
        if (listed->number >> coverage & 1)
            continue;
        listed->number |= 1U << coverage;
        call_function_encode(coverage, refusal ?: "", process->raw);
        call_process_put(process, CALL_FUNCTION, 0, 0, address + range->start, NULL, 0);
    }
}

/* The capture then gets the names, or the bounds, that the board's own file does not give. */
static void carry_symbols(const struct call_process *process, const struct code_map *map,
                          struct module *file, const struct elf_image *fetched)
{
    struct module_table *modules = &process->recorder->base.writer.source->capture.modules;
    AUTO_FREE_WITH(symbol_table_free) struct symbol_table table = {0};
    uint64_t offset;

    if (file->symbols.count)
        return;
    if (fetched)
        function_table_read(&table, fetched, SHT_SYMTAB, map->binary);
    vec_each (range, &map->ranges) {
        if (map->discovers && !range->is_named)
            symbol_table_add(&table, map->address + range->start, range->size, "");
    }
    vec_each (entry, &table.entries) {
        if (elf_image_offset_of(map->binary, entry->start, &offset))
            module_add_symbol(modules, file, offset + file->symbol_bias, entry->size,
                              symbol_table_name(&table, entry));
    }
}

int call_modules_patch(struct agent_process *base, const struct module_to_hook *module,
                       struct error *err)
{
    struct call_process *process = (struct call_process *)base;
    struct call_recorder *recorder = process->recorder;
    struct module *file = module->mapping->module;
    AUTO_FREE_WITH(code_map_free)
    struct code_map map = {.binary = module->binary,
                           .ops = module->binary->arch->hooking->patching,
                           .globs = recorder->globs,
                           .is_program = module->is_program,
                           .wants_returns = module->is_program && recorder->is_timed,
                           .wants_all = recorder->globs->count
                                            ? function_is_chosen(recorder->globs, "", NULL)
                                            : module->is_program};
    const uint64_t address = find_code(module, &map);
    const struct elf_image *symbols =
        symbolizer_files(recorder->base.writer.source->symbolizer, file)->debug;
    struct elf_image *fetched = NULL;
    struct elf_symbols table;

    (void)err;
    if (!address || module->binary->arch != base->agent.arch ||
        !(map.wants_all || recorder->globs->count))
        return 0;
    if (!symbols || !elf_symbols_open(symbols, SHT_SYMTAB, &table))
        symbols = fetched = workstation_symbols_fetch(module->binary, file->path);

    bool is_of_interest = function_list_read(&map, symbols, recorder->matched);
    const char *refusal = is_of_interest ? patch(process, module, &map, address) : NULL;

    carry_symbols(process, &map, file, fetched);
    list_functions(process, &map, file, address, refusal);
    if (map.discovers &&
        (map.discovered > FEW_UNLISTED_FUNCTIONS || map.binary->arch->binaries->has_exidx))
        agent_writer_remark(
            &recorder->base.writer,
            "%s is stripped, and has no table of all its functions, so some may be missing. "
            "`perch-host remote --symbols DIR` brings the list.",
            file->name);
    if (map.has_coroutines && recorder->is_timed)
        agent_writer_remark(&recorder->base.writer,
                            "%s uses swapcontext: a call that is switched out may be timed only up "
                            "to the switch.",
                            file->name);
    elf_image_close(fetched);
    return 0;
}
