/* What a heap recording does as its processes start, load modules, ask and end. */
#include <sys/wait.h>

#include "record/heap/heap_process.h"
#include "symbols/elf/elf_symbols.h"

#define STACK_GUARD_GAP MIB /* nothing else is mapped this close below the main stack */

static int create(struct agent_process *base, const struct agent_process *parent, struct error *err)
{
    struct heap_process *process = (struct heap_process *)base;

    (void)err;
    process->recorder = (struct heap_recorder *)base->recorder;
    process->index = UINT32_MAX;
    process->ledger.sample_interval = process->recorder->base.settings.sample_interval;
    process->values[PROCESS_FLAGS] = parent              ? PROCESS_IS_FORKED
                                     : base->is_attached ? PROCESS_IS_ATTACHED
                                                         : 0;
    process->main_arena = parent ? ((const struct heap_process *)parent)->main_arena : 0;
    return 0;
}

static int module_loaded(struct agent_process *base, const struct module_to_hook *module,
                         struct error *err)
{
    struct heap_process *process = (struct heap_process *)base;
    uint64_t arena;

    /* glibc's loader before 2.32 exports a small malloc, and uses it before TLS is set up. */
    int found = module_is_glibc_loader(module->mapping->module)
                    ? 0
                    : allocators_prepare(&process->recorder->allocators, module, err);

    if (found < 0)
        return found;
    observers_call(process->recorder->observers, module_loaded, process, module);
    if (found && elf_symbols_address_of(module->binary, "main_arena", &arena))
        process->main_arena = module->bias + arena;
    if (module->binary->is_go)
        agent_writer_remark(
            &base->recorder->writer,
            "%s is written in Go, whose own heap is not seen: use its runtime/pprof for that",
            module->mapping->module->name);
    base->is_measured |= found > 0;
    process->recorder->has_seen_allocator |= base->is_measured && process->index != UINT32_MAX;
    return 0;
}

/* Other code may come to the same addresses. */
static void module_unloaded(struct agent_process *base, const struct loaded_code *code)
{
    (void)code;
    map_free(&((struct heap_process *)base)->sites_by_hash);
}

static int refuse(const struct agent_process *base, struct error *err)
{
    const struct elf_image *program =
        agent_module_binary(base, agent_process_leader(base)->space->program);

    error_set(err, ENOEXEC, "no malloc is found in it");
    if (program && program->is_go)
        return error_remedy(err, "Go has its own heap: use its runtime/pprof.");
    return error_remedy(err, NO_MALLOC_REMEDY);
}

/* Whether more modules are to come: the process has just started, and its loader is hooked. */
static bool awaits_loader(const struct agent_process *base)
{
    return base->code.count > 1 && !base->is_attached &&
           vec_any(hook, &base->hooks.all, hook->header.hook.kind == HOOK_LOADER);
}

static int begin(struct agent_process *base, const struct agent_process *parent, struct error *err)
{
    struct heap_process *process = (struct heap_process *)base;
    struct heap_recorder *recorder = process->recorder;

    if (!parent && !base->is_measured && !awaits_loader(base))
        return refuse(base, err);
    recorder->has_seen_allocator |= base->is_measured;
    process->index = recorder->row_counts[HEAP_PROCESSES]++;
    process->values[PROCESS_PID] = base->traced->pid;
    observers_call(recorder->observers, process_began, process,
                   (const struct heap_process *)parent);
    return 0;
}

static void flush(struct agent_process *base)
{
    heap_process_write((struct heap_process *)base);
}

static void take_request(struct agent_process *base, struct traced_thread *thread,
                         struct pending_request *pending, int notice)
{
    struct heap_process *process = (struct heap_process *)base;
    struct agent_answer *answer = &pending->request.answer;
    uint64_t stack_pointer = pending->registers[base->agent.arch->frames->stack_pointer];

    heap_process_drain(process, false);
    if (notice == HOOK_EXIT) {
        heap_thread_note_exit(process, thread->tid, pending->registers);
    } else if (notice == HOOK_ADVISE) {
        heap_thread_measure(process, thread, stack_pointer);
    } else if (pending->request.kind == REQUEST_CHECK) {
        observers_call(process->recorder->observers, take_request, process, thread, pending);
    } else if (pending->request.kind == REQUEST_STACK) {
        const struct thread_stack *stack = heap_thread_stack(process, thread->tid, stack_pointer);

        answer->stack_low = stack->start - (stack->is_main ? STACK_GUARD_GAP : 0);
        answer->stack_high = stack->end;
        answer->stack = heap_process_unwind(process, pending);
    }
}

static bool takes_signal(struct agent_process *base, struct traced_thread *thread, int signal)
{
    struct heap_process *process = (struct heap_process *)base;

    for (struct heap_observer *const *each = process->recorder->observers; each && *each; each++) {
        if ((*each)->takes_signal && (*each)->takes_signal(*each, process, thread, signal))
            return true;
    }
    return false;
}

static void takes_call(struct agent_process *base)
{
    struct heap_process *process = (struct heap_process *)base;

    observers_call(process->recorder->observers, takes_call, process);
}

static void thread_ends(struct agent_process *base, struct traced_thread *thread, int wait_status)
{
    struct heap_process *process = (struct heap_process *)base;

    heap_process_drain(process, false);
    observers_call(process->recorder->observers, thread_ends, process, thread);
    heap_thread_end(process, thread);
    if (thread->process->threads.count > 1)
        return;
    heap_process_drain(process, true);

    /* After SIGKILL, the OOM killer may be taking the memory away already. */
    if (heap_process_saw_all_calls(process) &&
        !(WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL))
        heap_threads_scan(process, true);
    heap_process_write(process);
}

static bool may_leave(struct agent_process *base)
{
    return !agent_is_busy(&base->agent) && tracer_idle_thread(base->traced);
}

/* Also in a job that is stopped: the kernel stops it again when perch detaches. */
static void leaves(struct agent_process *base, const struct traced_thread *idle)
{
    struct heap_process *process = (struct heap_process *)base;

    heap_process_drain(process, false);
    if (idle)
        observers_call(process->recorder->observers, leaves, process, idle->tid);
}

static void destroy(struct agent_process *base, bool by_exec)
{
    struct heap_process *process = (struct heap_process *)base;

    if (!process->recorder)
        return;
    if (by_exec) {
        ledger_zero_live_figures(&process->ledger);
        process->values[PROCESS_FLAGS] |= PROCESS_IS_REPLACED;
        process->has_news = true;
    }
    if (process->has_news)
        heap_process_write(process);
    heap_process_deinit(process);
}

const struct agent_client heap_client = {
    .subject = "heap",
    .figures = "blocks",
    .process_size = sizeof(struct heap_process),
    .create = create,
    .module_loaded = module_loaded,
    .module_unloaded = module_unloaded,
    .begin = begin,
    .flush = flush,
    .take_request = take_request,
    .takes_signal = takes_signal,
    .takes_call = takes_call,
    .thread_ends = thread_ends,
    .may_leave = may_leave,
    .leaves = leaves,
    .destroy = destroy,
};
