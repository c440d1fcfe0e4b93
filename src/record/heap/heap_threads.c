/* A process's threads: how deep their stacks go, and which of their words are roots. */

#include "agent/memory_protocol.h"
#include "record/heap/heap_process.h"

struct heap_thread {
    struct thread_stack stack;
    uint64_t dead_below; /* its stack pointer, once it has called exit or has ended */
    uint32_t index;      /* its row in the capture plus one, or 0 */
    int64_t written[HEAP_FIELD_COUNT];
};

static struct heap_thread *thread_on(struct heap_process *process, int tid, uint64_t stack_pointer)
{
    struct map_entry *entry = map_put(&process->threads, (uint32_t)tid);
    struct heap_thread *thread = entry->pointer =
        entry->pointer ?: memory_alloc(1, sizeof(*thread));

    if (stack_pointer < thread->stack.start || stack_pointer >= thread->stack.end)
        thread->stack = thread_stack_find(tid, stack_pointer);
    return thread;
}

const struct thread_stack *heap_thread_stack(struct heap_process *process, int tid,
                                             uint64_t stack_pointer)
{
    return &thread_on(process, tid, stack_pointer)->stack;
}

void heap_thread_measure(struct heap_process *process, const struct traced_thread *traced,
                         uint64_t stack_pointer)
{
    struct agent_writer *writer = &process->recorder->base.writer;
    struct heap_thread *thread = thread_on(process, traced->tid, stack_pointer);

    if (thread->stack.is_main)
        thread->stack = thread_stack_find(traced->tid, stack_pointer);
    if (!thread->stack.fills_mapping || traced->pid != process->base.traced->pid)
        return;

    int64_t used =
        (int64_t)thread_stack_measure(traced->tid, process->base.traced->memory, &thread->stack);
    const int64_t values[HEAP_FIELD_COUNT] = {
        [THREAD_STACK_BYTES] = MAX(used, thread->written[THREAD_STACK_BYTES]),
        [THREAD_STACK_SIZE] =
            thread->stack.is_main ? 0 : (int64_t)(thread->stack.end - thread->stack.start)};

    /* A row of zeros is not written, and readers drop the rows after a gap. */
    if (!values[THREAD_STACK_BYTES] && !values[THREAD_STACK_SIZE])
        return;
    tracker_add_thread(writer->source->tracker, traced->pid, traced->tid);
    thread->index = thread->index ?: ++process->recorder->row_counts[HEAP_THREADS];

    struct thread *named = machine_thread(&writer->source->machine, traced->pid, traced->tid);

    heap_row_encode(HEAP_THREADS, thread->index - 1, values, thread->written, &writer->raw);
    heap_rows_send(writer, named);
}

void heap_thread_note_exit(struct heap_process *process, int tid, const uint64_t *registers)
{
    const struct frame_ops *ops = process->base.agent.arch->frames;

    thread_on(process, tid, registers[ops->stack_pointer])->dead_below =
        registers[ops->stack_pointer];
    for (unsigned i = 0; i < ops->register_count; i++) {
        if (ops->preserved & REGISTER_BIT(i))
            vec_push(&process->last_registers, registers[i]);
    }
}

static void add_registers(address_vec *roots, const struct tracee_registers *registers)
{
    for (size_t i = 0; i < registers->arch->hooking->register_count; i++)
        vec_push(roots, registers->values[i]);
}

/* The C library keeps a stack for its next thread, stale pointers and all. */
static void leave_stack(struct heap_process *process, int tid, struct heap_thread *thread)
{
    struct map_entry *left =
        map_put(&process->ended_threads, thread->stack.is_main ? 0 : thread->stack.start);

    free(left->pointer);
    left->pointer = thread;
    map_remove(&process->threads, (uint32_t)tid);
}

void heap_thread_end(struct heap_process *process, const struct traced_thread *traced)
{
    struct tracee_registers registers;

    if (traced->pid != process->base.traced->pid || !tracee_get_registers(traced->tid, &registers))
        return;

    const struct hooking_ops *ops = registers.arch->hooking;
    uint64_t stack_pointer = tracee_stack_pointer(&registers);
    uint64_t call = tracee_call_number(&registers);
    struct heap_thread *thread = thread_on(process, traced->tid, stack_pointer);

    heap_thread_measure(process, traced, stack_pointer);
    if (!thread->dead_below && call != ops->exit_call)
        add_registers(&process->last_registers, &registers);
    thread->dead_below =
        thread->dead_below ?: stack_pointer - (call == ops->exit_call ? 0 : ops->red_zone);
    leave_stack(process, traced->tid, thread);
}

static void ignore_dead_part(struct leak_scan *scan, const struct thread_stack *stack,
                             uint64_t dead_below)
{
    if (stack->fills_mapping && stack->start < dead_below && dead_below <= stack->end)
        vec_push(&scan->ignored, (struct address_range){stack->start, dead_below});
}

static void add_frozen_thread(struct heap_process *process, const struct traced_thread *traced,
                              struct leak_scan *scan)
{
    struct tracee_registers registers;

    if (!tracee_get_registers(traced->tid, &registers)) {
        scan->is_cautious = true;
        return;
    }

    uint64_t stack_pointer = tracee_stack_pointer(&registers);
    const struct heap_thread *thread = thread_on(process, traced->tid, stack_pointer);

    heap_thread_measure(process, traced, stack_pointer);
    add_registers(&scan->registers, &registers);
    ignore_dead_part(scan, &thread->stack, stack_pointer - registers.arch->hooking->red_zone);
    free(map_get(&process->ended_threads, thread->stack.start));
    map_remove(&process->ended_threads, thread->stack.start);
    scan->tid = traced->tid;
}

static void scan_for_leaks(struct heap_process *process, bool is_drained, bool is_final)
{
    const struct heap_recorder *recorder = process->recorder;
    int64_t *flags = &process->values[PROCESS_FLAGS];
    bool has_pools = vec_any(function, &recorder->allocators.functions, function->is_custom);
    uint64_t checker = agent_checker(&process->base.agent);
    struct leak_scan scan = {.tid = process->base.live_tid,
                             .memory = process->base.traced->memory,
                             .word_size = process->base.agent.arch->word_size,
                             .main_arena = process->main_arena,
                             .is_cautious = !is_drained || agent_is_busy(&process->base.agent) ||
                                            *flags & (PROCESS_IS_ATTACHED | PROCESS_IS_FORKED) ||
                                            recorder->base.settings.sample_interval || has_pools};

    vec_each (traced, &process->base.traced->threads) {
        if ((*traced)->is_frozen)
            add_frozen_thread(process, *traced, &scan);
    }

    /* A stack may have been unmapped since, and its place taken. */
    map_each (entry, &process->ended_threads) {
        const struct heap_thread *left = entry->pointer;
        struct thread_stack now = thread_stack_find(scan.tid, left->dead_below);

        if (now.end == left->stack.end && (now.is_main || now.start == left->stack.start))
            ignore_dead_part(&scan, &now, left->dead_below);
    }
    vec_append(&scan.registers, &process->last_registers);
    vec_push(&scan.ignored, (struct address_range){process->base.agent.address,
                                                   agent_end_address(&process->base.agent)});
    if (checker)
        vec_push(&scan.ignored,
                 (struct address_range){checker, checker + sizeof(struct memory_checker)});
    *flags &= PROCESS_IS_ATTACHED | PROCESS_IS_FORKED;
    *flags |=
        (scan.is_cautious ? PROCESS_SCAN_IS_CAUTIOUS : 0) | (is_final ? PROCESS_SCAN_IS_FINAL : 0);
    leak_scan_run(&scan, &process->ledger);
    process->values[PROCESS_SCANS]++;
    process->has_news = true;
}

void heap_threads_scan(struct heap_process *process, bool is_final)
{
    bool is_drained = heap_process_drain(process, is_final);

    if (process->recorder->base.settings.check != CHECK_THREADS)
        scan_for_leaks(process, is_drained, is_final);
    if (is_final)
        observers_call(process->recorder->observers, last_look, process);
}
