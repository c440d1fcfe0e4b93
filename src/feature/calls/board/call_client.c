/* What a recording of calls does as its processes start, load modules, ask and end. */
#include <sys/mman.h>

#include "feature/calls/board/call_process.h"
#include "symbols/elf/elf_symbols.h"

/* The tables grow with the program's code. Pages that stay unused take no memory. */
#define LARGEST_PLANNED_CODE (64 * MIB)
#define LEAST_ROWS (32 * KIB)
#define CODE_PER_ROW 32
#define LEAST_EDGES (64 * KIB)
#define CODE_PER_EDGE 32
#define LEAST_BITMAP_BYTES MIB
#define LEAST_HEAP_BYTES (8 * MIB)
#define LARGEST_PAGE (64 * KIB)

static uint32_t reserve(uint32_t *end, uint64_t size)
{
    uint32_t start = *end;

    *end += (uint32_t)ALIGN_UP(size, LARGEST_PAGE);
    return start;
}

static void plan_layout(struct call_process *process)
{
    const struct address_space *space = agent_process_leader(&process->base)->space;
    const bool is_timed = process->recorder->is_timed;
    struct call_layout *layout = &process->layout;
    uint32_t *end = &layout->size;
    uint64_t code = 0;

    address_space_each (mapping, space)
        code += mapping->module == space->program ? mapping->end - mapping->start : 0;
    code = MIN(code, LARGEST_PLANNED_CODE);
    layout->row_limit = (uint32_t)(LEAST_ROWS + code / CODE_PER_ROW);
    layout->edge_limit = (uint32_t)(LEAST_EDGES + code / CODE_PER_EDGE);
    layout->interval_limit =
        is_timed ? (uint32_t)(TIMELINE_LIMIT - process->recorder->timeline_size) : 0;
    layout->asks_for_stacks = process->recorder->globs->count;
    reserve(end, sizeof(struct call_memory));
    layout->rows = reserve(end, layout->row_limit * sizeof(struct call_row));
    process->bitmaps_end = reserve(end, is_timed ? LEAST_BITMAP_BYTES + code / 8 : 0);
    layout->tables = reserve(end, sizeof(struct call_tables));
    layout->row_states = reserve(end, layout->row_limit * sizeof(struct call_row_state));
    layout->edges = reserve(end, layout->edge_limit * sizeof(struct counted_edge));
    layout->intervals = reserve(end, layout->interval_limit * sizeof(struct call_interval));
    layout->heap = reserve(end, is_timed ? LEAST_HEAP_BYTES + 4 * code : CALL_OBJECT_LIMIT + 1);
}

static bool discard(const struct call_process *process, int tid, uint32_t start)
{
    const struct agent *agent = &process->base.agent;

    return agent_call(agent, tid, agent->arch->hooking->madvise_call,
                      (const uint64_t[6]){call_address(process, start),
                                          process->layout.size - start, MADV_DONTNEED}) == 0;
}

/* Memory that the program has locked cannot be discarded. */
static void clear(const struct call_process *process, uint32_t start)
{
    if (discard(process, process->base.live_tid, start))
        return;

    AUTO_FREE void *zeros = memory_alloc(1, LARGEST_PAGE);

    for (; start < process->layout.size; start += LARGEST_PAGE)
        call_process_write(process, start, zeros, LARGEST_PAGE);
}

/* 0 if the kernel has none, and the agent then makes the system call. */
static uint64_t find_clock(const struct agent_process *base)
{
    struct elf_symbols symbols;
    struct elf_symbol symbol;
    uint64_t offset;

    address_space_each (mapping, agent_process_leader(base)->space) {
        const struct elf_image *vdso = mapping->module->kind == MODULE_VDSO
                                           ? agent_module_binary(base, mapping->module)
                                           : NULL;

        if (!vdso || !elf_symbols_open(vdso, SHT_DYNSYM, &symbols))
            continue;
        for (size_t i = 0; i < symbols.count; i++) {
            if (elf_symbols_get(&symbols, i, &symbol) &&
                strcmp(symbol.name, base->agent.arch->hooking->patching->clock_name) == 0 &&
                elf_image_offset_of(vdso, symbol.address, &offset))
                return mapping->start + offset;
        }
    }
    return 0;
}

/* The calls that were in progress are the parent's. */
static void inherit(struct call_process *process, const struct call_process *parent)
{
    process->layout = parent->layout;
    process->bitmaps_end = parent->bitmaps_end;
    vec_append(&process->patched, &parent->patched);
    vec_append(&process->rows, &parent->rows);
    map_each (entry, &parent->functions)
        map_put(&process->functions, entry->key)->number = entry->number;
    clear(process, process->layout.tables);
}

static int create(struct agent_process *base, const struct agent_process *parent, struct error *err)
{
    struct call_process *process = (struct call_process *)base;
    struct agent *agent = &base->agent;
    bool is_reused;

    process->recorder = (struct call_recorder *)base->recorder;
    process->raw = &base->recorder->writer.raw;
    if (parent) {
        inherit(process, (const struct call_process *)parent);
        return 0;
    }
    plan_layout(process);
    vec_extend(&process->rows, 1);
    agent_stop(agent, 0); /* a perch that was killed has left it on */
    agent->settings.clock = process->recorder->is_timed ? find_clock(base) : 0;
    agent->settings.call_memory =
        agent_map_kept(agent, base->live_tid, process->layout.size, &is_reused);
    if (!agent->settings.call_memory)
        return error_os(err, ENOMEM, "map the agent's tables into it");
    if (is_reused)
        clear(process, 0);
    call_process_write(process, offsetof(struct call_memory, layout), &process->layout,
                       sizeof(process->layout));
    return 0;
}

static int begin(struct agent_process *base, const struct agent_process *parent, struct error *err)
{
    const string_vec *globs = ((struct call_recorder *)base->recorder)->globs;

    if (parent || base->is_measured || globs->count)
        return 0;
    error_set(err, ENOEXEC, "no function is found in it");
    return error_remedy(err, "Run a copy that is not stripped, or bring its symbols with "
                             "`perch-host remote --symbols DIR`.");
}

static void flush(struct agent_process *base)
{
    call_process_flush((struct call_process *)base);
}

static void take_request(struct agent_process *base, struct traced_thread *thread,
                         struct pending_request *pending, int notice)
{
    struct call_process *process = (struct call_process *)base;

    if (pending->request.kind == REQUEST_CHECK)
        call_times_take_report(process, thread->tid, pending);
    else if (notice == HOOK_EXEC && thread->pid == base->traced->pid)
        process->is_complete = true;
}

static void finish(struct call_process *process)
{
    if (process->recorder->is_timed)
        call_times_end_thread(process, 0);
    call_process_flush(process);
    process->is_complete = true;
}

static void thread_ends(struct agent_process *base, struct traced_thread *thread, int wait_status)
{
    struct call_process *process = (struct call_process *)base;

    (void)wait_status;
    if (process->recorder->is_timed && thread->pid == base->traced->pid) {
        tracker_add_thread(base->recorder->writer.source->tracker, thread->pid, thread->tid);
        call_times_end_thread(process, thread->tid);
    }
    if (base->traced->threads.count == 1)
        finish(process);
}

static void leaves(struct agent_process *base, const struct traced_thread *idle)
{
    struct call_process *process = (struct call_process *)base;

    finish(process);
    if (idle && !idle->is_job_stopped)
        discard(process, idle->tid, process->layout.tables);
}

static void destroy(struct agent_process *base, bool by_exec)
{
    struct call_process *process = (struct call_process *)base;

    if (base->traced->data && base->is_measured && !process->is_complete)
        agent_writer_remark(
            &base->recorder->writer, "The last calls of %s are missing: %s.",
            agent_process_leader(base)->comm,
            by_exec ? "it replaced itself without a call of execve that perch could hook"
                    : "it ended before perch could read them");
    vec_each (timing, &process->timings)
        free(*timing);
    vec_free(&process->timings);
    vec_free(&process->patched);
    vec_free(&process->rows);
    vec_free(&process->edge_counts);
    vec_free(&process->edge_totals);
    vec_free(&process->counts_without_caller);
    vec_free(&process->open_intervals);
    map_free(&process->functions);
    map_free(&process->untimed_rows);
}

const struct agent_client call_client = {
    .subject = "calls",
    .figures = "calls",
    .process_size = sizeof(struct call_process),
    .create = create,
    .module_loaded = call_modules_patch,
    .before_unloading = flush,
    .module_unloaded = call_modules_forget,
    .begin = begin,
    .flush = flush,
    .take_request = take_request,
    .thread_ends = thread_ends,
    .leaves = leaves,
    .destroy = destroy,
};
