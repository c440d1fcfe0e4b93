/* The observer that checks lock order, deadlock and misuse. */
#include "agent/lock_protocol.h"
#include "base/clock.h"
#include "feature/check/board/checks.h"
#include "feature/check/board/locks/lock_process.h"

/* A process of -p may hang already, so the first looks come quickly. */
#define FIRST_PAUSE_NS (5 * NS_PER_MS)
#define LAST_PAUSE_NS (250 * NS_PER_MS)

#define HOOK(name, what)                                        \
    {                                                           \
        name, .hook = {.kind = HOOK_LOCK, .operation = (what) } \
    }

/* In a 32-bit program, glibc and musl each have another name for the form with 64-bit times. */
#define TIMED(name, what) \
    HOOK(name, what), HOOK("__" name "64", what), HOOK("__" name "_time64", what)
#define CLOCKED(name, what) HOOK(name, what), HOOK("__" name "64", what)
#define FAMILY(start, end, how)                                            \
    HOOK(start end, how), HOOK(start "try" end, (how) | LOCK_MAY_GIVE_UP), \
        TIMED(start "timed" end, (how) | LOCK_MAY_GIVE_UP),                \
        CLOCKED(start "clock" end, (how) | LOCK_MAY_GIVE_UP)

static const struct hooked_function functions[] = {
    FAMILY("pthread_mutex_", "lock", LOCK_TAKE),
    FAMILY("pthread_rwlock_", "wrlock", LOCK_TAKE),
    FAMILY("pthread_rwlock_", "rdlock", LOCK_TAKE | LOCK_IS_SHARED),
    HOOK("pthread_mutex_unlock", LOCK_RELEASE),
    HOOK("pthread_rwlock_unlock", LOCK_RELEASE),
    HOOK("pthread_cond_wait", LOCK_WAIT),
    TIMED("pthread_cond_timedwait", LOCK_WAIT),
    CLOCKED("pthread_cond_clockwait", LOCK_WAIT),

    /* C11's other functions lead to those above. */
    HOOK("mtx_lock", LOCK_TAKE),
    HOOK("mtx_trylock", LOCK_TAKE | LOCK_MAY_GIVE_UP),

    /* Some of these are too short for a hook. */
    HOOK("pthread_mutex_init", LOCK_INIT),
    HOOK("pthread_rwlock_init", LOCK_INIT),
    HOOK("mtx_init", LOCK_INIT),
    HOOK("pthread_mutex_destroy", LOCK_DESTROY),
    HOOK("pthread_rwlock_destroy", LOCK_DESTROY),
    HOOK("mtx_destroy", LOCK_DESTROY),
    HOOK("pthread_create", LOCK_CREATE_THREAD),
};

struct lock_check {
    struct heap_observer observer;
    struct findings *findings;
    uint64_t call_count; /* of the processes that have ended */
    uint64_t look_due_ns, pause_ns;
    struct map hung_pids;
    bool has_dropped_orders, has_ended_command;
};

static void process_began(struct heap_observer *self, struct heap_process *heap,
                          const struct heap_process *parent)
{
    struct lock_check *check = (struct lock_check *)self;
    struct lock_process *process = memory_alloc(1, sizeof(*process));
    struct tracee_registers registers;

    *process = (struct lock_process){.findings = check->findings, .heap = heap};
    heap->checked = process;
    if (parent)
        lock_process_add_thread(process, heap->base.traced->pid)->has_unseen_holds = true;
    if (!heap->base.is_attached)
        return;
    check->pause_ns = FIRST_PAUSE_NS;
    vec_each (traced, &heap->base.traced->threads) {
        struct lock_thread *thread = lock_process_add_thread(process, (*traced)->tid);

        thread->has_unseen_holds = true;
        if (tracee_get_registers(thread->tid, &registers))
            lock_stacks_add_thread(process, thread, tracee_stack_pointer(&registers), 0);
    }
    lock_stacks_note_main(process, heap_process_site_of_thread(heap, heap->base.traced->pid));
}

/* The loader unmaps a library unseen, and another may come to have its variables there. */
static void module_loaded(struct heap_observer *self, struct heap_process *heap,
                          const struct module_to_hook *module)
{
    struct lock_process *process = heap->checked;
    GElf_Phdr header;

    (void)self;
    for (int i = 0; process && gelf_getphdr(module->binary->elf, i, &header); i++) {
        if (header.p_type == PT_LOAD)
            lock_events_forget(process, module->bias + header.p_vaddr,
                               module->bias + header.p_vaddr + header.p_memsz);
    }
}

static void site_added(struct heap_observer *self, struct heap_process *heap, uint32_t site,
                       const struct call_stack *stack)
{
    (void)self, (void)site;
    if (heap->checked)
        lock_stacks_note_site(heap->checked, stack);
}

static void take_event(struct heap_observer *self, struct heap_process *heap,
                       const struct agent_event *event)
{
    (void)self;
    lock_events_take(heap->checked, event);
}

static void take_request(struct heap_observer *self, struct heap_process *heap,
                         struct traced_thread *traced, struct pending_request *pending)
{
    struct lock_process *process = heap->checked;
    const uint32_t slot = pending->request.slot;
    const uint64_t stack_pointer = pending->registers[heap->base.agent.arch->frames->stack_pointer];

    (void)self;

    /* A vfork's child has the slot of its parent. */
    if (traced->pid != heap->base.traced->pid)
        return;
    if (slot >= AGENT_THREAD_SLOTS) {
        pending->request.answer.stack_high =
            heap_thread_stack(heap, traced->tid, stack_pointer)->end;
        if (traced->tid == traced->pid)
            lock_stacks_note_main(process, (uint32_t)heap_process_unwind(heap, pending));
        return;
    }

    struct lock_thread *thread = lock_process_add_thread(process, traced->tid);

    thread->slot_address = AGENT_STATE(&heap->base.agent, threads[slot]);
    lock_stacks_add_thread(process, thread, stack_pointer, pending->request.thread_pointer);
    pending->request.answer.tid = (uint32_t)traced->tid;
}

/* False for a thread that is killed with its process: that is in another system call, or none. */
static bool has_called_exit(const struct heap_process *heap, int tid)
{
    struct tracee_registers registers;

    return tracee_get_registers(tid, &registers) &&
           tracee_call_number(&registers) == registers.arch->hooking->exit_call &&
           tracee_has_call_at(heap->base.agent.memory, &registers,
                              tracee_program_counter(&registers) - tracee_call_size(&registers));
}

static void thread_ends(struct heap_observer *self, struct heap_process *heap,
                        struct traced_thread *traced)
{
    struct lock_process *process = heap->checked;
    struct lock_thread *thread = map_get(&process->threads, (uint32_t)traced->tid);
    const uint32_t zeros[2] = {0};

    _Static_assert(offsetof(struct agent_thread, tid) ==
                       offsetof(struct agent_thread, lock_epoch) + sizeof(*zeros),
                   "one write clears both, for the next thread that gets the slot");
    (void)self;
    if (!thread)
        return;
    if (thread->slot_address)
        tracee_write(heap->base.agent.memory,
                     thread->slot_address + offsetof(struct agent_thread, lock_epoch), zeros,
                     sizeof(zeros));
    thread->has_ended = process->has_ended_threads = true;
    thread->has_ended_itself = has_called_exit(heap, traced->tid) && agent_is_on(&heap->base.agent);
    lock_events_end_threads(process);
}

static void process_ended(struct heap_observer *self, struct heap_process *heap)
{
    struct lock_check *check = (struct lock_check *)self;
    struct lock_process *process = heap->checked;

    if (!process)
        return;
    if (process->graph.has_dropped_orders && !check->has_dropped_orders)
        agent_writer_remark(&heap->recorder->base.writer,
                            "%s has more locks and orders than perch keeps, so a cycle whose "
                            "orders came far apart in time may be missed",
                            heap_process_leader(heap)->comm);
    check->has_dropped_orders |= process->graph.has_dropped_orders;
    check->call_count += process->call_count;
    lock_process_free(process);
}

static void step(struct heap_observer *self, struct heap_recorder *recorder,
                 struct recording_loop *loop)
{
    struct lock_check *check = (struct lock_check *)self;
    const uint64_t now = clock_ns(CLOCK_MONOTONIC);
    bool is_quiet_deadlock = false;

    if (now >= check->look_due_ns) {
        check->look_due_ns = now + check->pause_ns;
        check->pause_ns = MIN(2 * check->pause_ns, LAST_PAUSE_NS);

        heap_processes_each (heap, recorder) {
            struct lock_process *process = heap->checked;
            bool has_deadlock = process->deadlocked.count;

            lock_events_end_threads(process);
            is_quiet_deadlock |= !lock_deadlock_look(process) && has_deadlock;
        }
    }
    loop->step_due_ns = MIN(loop->step_due_ns, check->look_due_ns);
    if (!is_quiet_deadlock || !lock_deadlock_is_total(&recorder->base.tracer))
        return;
    check->has_ended_command = recorder->base.child->pid;
    map_each (entry, &recorder->base.tracer.threads)
        map_put(&check->hung_pids, (uint32_t)((const struct traced_thread *)entry->pointer)->pid);
    agent_writer_remark(&recorder->base.writer,
                        "the check ends here, since every thread waits for ever");
    loop->end = LOOP_END_STEP;
}

static void end(struct heap_observer *self, struct heap_recorder *recorder)
{
    struct lock_check *check = (struct lock_check *)self;

    /* Hung processes would keep a CI job's pipes open. The command goes first, to see none end. */
    if (check->has_ended_command && recorder->base.child->is_running)
        kill(recorder->base.child->pid, SIGKILL);
    map_each (entry, &check->hung_pids) {
        if (check->has_ended_command)
            kill((int)entry->key, SIGKILL);
    }
    map_free(&check->hung_pids);
    findings_set_coverage(check->findings, FACT_LOCK_CALLS, check->call_count);
}

/* A command that had to be ended has not succeeded. */
static int finish(struct heap_observer *self, int status)
{
    return status ?: ((struct lock_check *)self)->has_ended_command;
}

struct heap_observer *lock_check_create(struct findings *findings)
{
    struct lock_check *check = memory_alloc(1, sizeof(*check));

    *check = (struct lock_check){{.functions = functions,
                                  .function_count = COUNT_OF(functions),
                                  .process_began = process_began,
                                  .module_loaded = module_loaded,
                                  .site_added = site_added,
                                  .take_event = take_event,
                                  .take_request = take_request,
                                  .thread_ends = thread_ends,
                                  .process_ended = process_ended,
                                  .step = step,
                                  .end = end,
                                  .finish = finish},
                                 findings,
                                 .pause_ns = LAST_PAUSE_NS};
    return &check->observer;
}
