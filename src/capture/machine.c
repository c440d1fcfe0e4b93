#include "capture/machine.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/text.h"
#include "capture/code_memory.h"
#include "capture/limits.h"

/* simpleperf's mark on compiled code whose symbols are at runtime addresses. */
#define PROTECTION_JIT_SYMBOLS 0x4000

static void space_map(struct machine *machine, struct address_space *space, struct mapping added)
{
    address_space_map(space, added, &machine->mapping_room);
    space->generation = ++machine->generations;
}

void machine_copy_space(struct machine *machine, struct address_space *space,
                        const struct address_space *model)
{
    if (space->mappings.count || !model->mappings.count)
        return;
    address_space_share(space, model, &machine->mapping_room);
    space->program = model->program;
    space->generation = ++machine->generations;
}

/* The new space has no user yet, and has the mappings of `model` unless that is NULL. */
static struct address_space *space_create(struct machine *machine,
                                          const struct address_space *model)
{
    struct address_space *space = memory_alloc(1, sizeof(*space));

    space->generation = ++machine->generations;
    if (model)
        machine_copy_space(machine, space, model);
    return space;
}

static void thread_set_space(struct machine *machine, struct thread *thread,
                             struct address_space *space)
{
    struct address_space *old = thread->space;

    if (space)
        space->users++;
    thread->space = space;
    if (old && --old->users == 0) {
        address_space_clear(old, &machine->mapping_room);
        free(old);
    }
}

/* Finds the thread, or adds it with no address space. */
static struct thread *thread_slot(struct machine *machine, int32_t tid)
{
    struct map_entry *entry = map_put(&machine->threads, (uint32_t)tid);

    if (!entry->pointer) {
        struct thread *thread = memory_alloc(1, sizeof(*thread));

        thread->pid = -1;
        thread->tid = tid;
        snprintf(thread->comm, sizeof(thread->comm), tid ? ":%d" : "swapper", tid);
        entry->pointer = thread;
    }
    return entry->pointer;
}

static struct thread *leader_of(struct machine *machine, int32_t pid)
{
    struct thread *leader = thread_slot(machine, pid);

    if (!leader->space)
        thread_set_space(machine, leader, space_create(machine, NULL));
    if (leader->pid == -1)
        leader->pid = pid;
    return leader;
}

struct thread *machine_thread(struct machine *machine, int32_t pid, int32_t tid)
{
    struct thread *thread = thread_slot(machine, tid);

    if (pid != -1 && thread->pid != pid) {
        thread_set_space(machine, thread, leader_of(machine, pid)->space);
        thread->pid = pid;
    } else if (!thread->space) {
        thread_set_space(machine, thread, space_create(machine, NULL));
    }
    return thread;
}

static void apply_fork(struct machine *machine, const struct record *record)
{
    struct thread *parent = machine_thread(machine, record->other.pid, record->other.tid);
    struct thread *child = thread_slot(machine, record->tid);

    if (child == parent)
        return;

    /* A recorder makes up this kind for a process that it attaches to, and lists its mappings. */
    bool is_made_up = record->misc & PERF_RECORD_MISC_FORK_EXEC;

    if (record->pid == record->other.pid)
        thread_set_space(machine, child, parent->space);
    else if (record->pid != record->tid)
        thread_set_space(machine, child, leader_of(machine, record->pid)->space);
    else
        thread_set_space(machine, child, space_create(machine, is_made_up ? NULL : parent->space));
    child->pid = record->pid;
    child->has_exited = false;
    if (parent->comm[0] != ':')
        memcpy(child->comm, parent->comm, sizeof(child->comm));
}

static void apply_comm(struct machine *machine, const struct record *record)
{
    struct thread *thread = machine_thread(machine, record->pid, record->tid);

    snprintf(thread->comm, sizeof(thread->comm), "%s", record->comm);
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        thread_set_space(machine, thread, space_create(machine, NULL));
        thread->space->is_from_exec = true;
        thread->has_exited = false;
    }
}

static void thread_destroy(struct machine *machine, struct thread *thread)
{
    thread_set_space(machine, thread, NULL);
    free(thread);
}

static void apply_exit(struct machine *machine, const struct record *record)
{
    int32_t *slot = &machine->exited[machine->exit_count++ % MACHINE_EXITED_KEPT];
    struct thread *oldest = map_get(&machine->threads, (uint32_t)*slot);

    if (oldest && oldest->has_exited) {
        map_remove(&machine->threads, (uint32_t)*slot);
        thread_destroy(machine, oldest);
    }
    machine_thread(machine, record->pid, record->tid)->has_exited = true;
    *slot = record->tid;
}

static bool maps_code(const struct record *record)
{
    uint32_t protection = record->mapping.protection;

    /* Older records have no protection. */
    return !(record->misc & PERF_RECORD_MISC_MMAP_DATA) &&
           (!protection || (protection & (PROT_EXEC | PROTECTION_JIT_SYMBOLS)));
}

static struct module *jit_module_of(struct machine *machine, int32_t pid)
{
    char path[32];

    snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
    return module_table_get(machine->modules, MODULE_JIT, path, NULL, 0);
}

struct module *machine_module_of(struct machine *machine, const struct record *record)
{
    const struct record_mapping *mapping = &record->mapping;
    enum module_kind kind = module_kind_of(mapping->path, record_in_kernel(record));

    /* Only for other recorders: perch looks at the file, and records a code heap as anonymous. */
    if (kind == MODULE_FILE && machine->modules->ignores_file_ids && code_memory_is_heap(mapping))
        kind = MODULE_JIT;
    if (kind != MODULE_JIT)
        return module_table_get(machine->modules, kind, mapping->path, &mapping->build_id,
                                mapping->inode);
    if (!maps_code(record))
        return module_table_get(machine->modules, MODULE_SPECIAL, mapping->path, NULL, 0);
    return jit_module_of(machine, machine->modules->defers_jit ? 0 : record->pid);
}

static struct mapping span_of(const struct record_mapping *source, struct module *module)
{
    struct mapping mapping = {source->start, 0, source->start, module, true, 0};

    if (__builtin_add_overflow(source->start, source->length, &mapping.end))
        mapping.end = UINT64_MAX;
    return mapping;
}

static void map_in_kernel(struct machine *machine, const struct record_mapping *source,
                          struct module *module)
{
    struct mapping mapping = span_of(source, module);

    if (module->kind == MODULE_KERNEL_MODULE) {
        mapping.offset = 0;
        module->load_address = source->start;
    } else if (text_starts_with(source->path, KERNEL_PATH) && source->path[strlen(KERNEL_PATH)]) {
        module->anchor_symbol =
            arena_string(&machine->modules->arena, source->path + strlen(KERNEL_PATH));
        module->anchor_address = source->file_offset;
    }
    /* A recorder that could not see the kernel's addresses leaves the span empty. */
    if (module->kind == MODULE_KERNEL && !source->length)
        mapping.end = UINT64_MAX;
    if (mapping.start < mapping.end)
        space_map(machine, &machine->kernel, mapping);
}

static void map_in_process(struct machine *machine, const struct record *record,
                           struct module *module)
{
    struct thread *thread = machine_thread(machine, record->pid, record->tid);
    struct address_space *space = thread->space;
    struct mapping mapping = span_of(&record->mapping, module);

    /* The kernel reports an exit when a task executes a set-user-ID program, too. */
    thread->has_exited = false;
    mapping.is_code = maps_code(record);
    /* A program that copies its code to huge pages keeps the names of its file. */
    if (mapping.is_code && space->program &&
        code_memory_replaced_file(space, &record->mapping) == space->program &&
        module_is_program(space->program))
        return;
    /* A runtime maps its jit-PID.dump only to announce it. */
    if (text_starts_with(module->name, "jit-") && text_ends_with(module->name, ".dump"))
        jit_module_of(machine, record->pid)->jitdump = module->path;
    module->is_mapped_as_code |= mapping.is_code;
    if (module->kind == MODULE_JIT && machine->modules->defers_jit)
        mapping.deferred_pid = record->pid;
    if (record->mapping.protection & PROTECTION_JIT_SYMBOLS) {
        module->symbol_bias = 0;
        module->bias_awaits_mapping = false;
    } else if (module->kind == MODULE_FILE) {
        mapping.offset = record->mapping.file_offset;
    } else if (module->kind == MODULE_VDSO) {
        mapping.offset = 0; /* some kernels report its address as its offset */
    }
    if (module->bias_awaits_mapping && mapping.is_code) {
        module->symbol_bias -= mapping.offset;
        module->bias_awaits_mapping = false;
    }
    if (!space->program && module->kind == MODULE_FILE && mapping.is_code)
        space->program = module;
    if (mapping.start < mapping.end)
        space_map(machine, space, mapping);
}

/* Code that the kernel made at run time, such as a BPF program, is a module of one function. */
static void apply_kernel_symbol(struct machine *machine, const struct record_mapping *symbol)
{
    if (symbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
        return;

    struct module *module =
        module_table_get(machine->modules, MODULE_SPECIAL, symbol->path, NULL, 0);

    module_add_symbol(machine->modules, module, symbol->start, symbol->length, symbol->path);
    map_in_kernel(machine, symbol, module);
}

static int check_limits(const struct machine *machine, struct error *err)
{
    if (machine->threads.count > LIMIT_LIVE_THREADS)
        return error_set(err, E2BIG, "more than %d threads are alive at once", LIMIT_LIVE_THREADS);
    if (machine->mapping_room > LIMIT_LIVE_MAPPINGS)
        return error_set(err, E2BIG, "more than %d mappings exist at once", LIMIT_LIVE_MAPPINGS);
    if (machine->modules->modules.count > LIMIT_MODULES)
        return error_set(err, E2BIG, "more than %d modules are mapped", LIMIT_MODULES);
    return 0;
}

int machine_apply(struct machine *machine, const struct record *record, struct error *err)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        if (record_in_kernel(record))
            map_in_kernel(machine, &record->mapping, machine_module_of(machine, record));
        else
            map_in_process(machine, record, machine_module_of(machine, record));
        break;
    case PERF_RECORD_KSYMBOL:
        apply_kernel_symbol(machine, &record->mapping);
        break;
    case PERF_RECORD_COMM:
        apply_comm(machine, record);
        break;
    case PERF_RECORD_FORK:
        apply_fork(machine, record);
        break;
    case PERF_RECORD_EXIT:
        apply_exit(machine, record);
        break;
    default:
        break;
    }
    return check_limits(machine, err);
}

struct location machine_locate(struct machine *machine, const struct thread *thread,
                               uint64_t address, bool in_kernel)
{
    const struct address_space *space = in_kernel ? &machine->kernel : thread->space;
    const struct mapping *mapping = machine->located.mapping;

    if (!mapping || machine->located.generation != space->generation ||
        address - mapping->start >= mapping->end - mapping->start)
        mapping = address_space_find(space, address);
    machine->located = (struct last_located){mapping, space->generation};
    if (mapping && mapping->deferred_pid)
        return (struct location){jit_module_of(machine, mapping->deferred_pid), address};
    if (mapping)
        return (struct location){mapping->module, address - mapping->start + mapping->offset};
    if (!machine->unknown)
        machine->unknown = module_table_get(machine->modules, MODULE_UNKNOWN, "[unknown]", NULL, 0);
    return (struct location){machine->unknown, address};
}

void machine_free(struct machine *machine)
{
    map_each (entry, &machine->threads)
        thread_destroy(machine, entry->pointer);
    map_free(&machine->threads);
    address_space_clear(&machine->kernel, &machine->mapping_room);
}
