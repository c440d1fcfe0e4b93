/*
 * Pairs the starts of calls with their ends. No return address is replaced: there are hooks on
 * return instructions, and where calls return to. A call whose frame is below the stack pointer at
 * any hook has ended too, which covers exceptions and longjmp.
 */
#include "agent/calls.h"

enum {
    NESTING_LIMIT = 4,
    CALIBRATION_ROUNDS = 12,
    ROUND_SIZE = 32,
};

#define KEEP_ORDER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

static inline struct call_activation *top_of(const struct hook_run *run)
{
    return object_at(run->memory, run->thread->top);
}

static inline uint64_t thread_time(struct hook_run *run)
{
    return (run->now = run->now ?: read_clock()) - run->thread->overhead;
}

static inline uint32_t *active_chain(const struct hook_run *run, uint32_t row)
{
    return &run->thread->active[row % CALL_ACTIVE_CHAINS];
}

/* Ends the innermost call at `end`, on the thread's clock. False if there is none. */
static bool pop(struct hook_run *run, uint64_t end)
{
    const struct call_activation *call = top_of(run);
    uint64_t duration = end - call->start;

    if (call->parent - 1 >= run->thread->top - 1 || !run->thread->top)
        return false;
    if ((int64_t)duration < (int64_t)call->children)
        duration = call->children;
    if (call->is_outermost)
        *active_chain(run, call->row) = call->next_active;
    KEEP_ORDER();
    run->thread->top = call->parent;
    top_of(run)->children += duration;
    calls_account(run, call, duration, end + run->thread->overhead);
    return true;
}

/* A call and its tail calls have one frame, and end together. */
static void pop_frame(struct hook_run *run, uint64_t end)
{
    for (uint64_t frame = top_of(run)->stack_pointer;
         top_of(run)->stack_pointer == frame && pop(run, end);)
        continue;
}

/* The innermost call has jumped to code without hooks, so it is timed only up to that jump. */
__attribute__((noinline, cold)) static void cut_short(struct hook_run *run)
{
    const uint64_t frame = top_of(run)->stack_pointer, end = top_of(run)->jump_time;

    do
        STORE(row_state(run->memory, top_of(run)->row)->is_cut_short, true);
    while (pop(run, end) && top_of(run)->stack_pointer == frame);
}

/* Orders frames as if the signal stack were below every other. */
static inline word height(const struct call_thread *thread, word stack_pointer)
{
    word offset = stack_pointer - (word)thread->signal_stack;

    return offset < (word)thread->signal_stack_size ? offset : stack_pointer;
}

/* Whether the thread has left a frame. It may only have moved to a signal stack that is higher. */
static bool is_above(struct call_thread *thread, word stack_pointer, word frame)
{
    word stack[3] = {0, 0, 0}; /* stack_t */

    if (height(thread, stack_pointer) <= height(thread, frame))
        return false;
    system_call(0, (word)stack, 0, 0, 0, SYSCALL_SIGALTSTACK);
    if (stack[2]) {
        thread->signal_stack = stack[0];
        thread->signal_stack_size = stack[2];
    }
    return height(thread, stack_pointer) > height(thread, frame);
}

static void pop_abandoned(struct hook_run *run)
{
    const word reached = height(run->thread, run->stack_pointer);

    while (height(run->thread, (word)top_of(run)->stack_pointer) < reached &&
           pop(run, thread_time(run)))
        continue;
}

static bool return_has_hook(struct call_memory *memory, word address)
{
    for (uint32_t i = 0; i < memory->layout.module_count && i < CALL_MODULE_LIMIT; i++) {
        const struct call_module *module = &memory->modules[i];
        word offset = address - (word)module->start;

        if (offset < module->size)
            return *(const uint64_t *)object_at(memory, module->bits + (uint32_t)offset / 8) >>
                       offset % 64 &
                   1;
    }
    return false;
}

static bool is_active(const struct hook_run *run, uint32_t row)
{
    for (uint32_t offset = *active_chain(run, row); offset;) {
        const struct call_activation *call = object_at(run->memory, offset);

        if (call->row == row)
            return true;
        offset = call->next_active < offset ? call->next_active : 0;
    }
    return false;
}

static uint32_t begin_interval(const struct hook_run *run, uint32_t row)
{
    const struct call_layout *layout = &run->memory->layout;
    uint32_t index;

    if (!row || !take_room(&tables_of(run->memory)->counters.interval_count, 1,
                           layout->interval_limit, &index))
        return 0;

    uint32_t offset = layout->intervals + index * sizeof(struct call_interval);

    *(struct call_interval *)object_at(run->memory, offset) =
        (struct call_interval){.row = row, .tid = run->tid};
    return offset;
}

/* 0 unless the innermost call has jumped straight to this function, or through the PLT. */
static uint32_t tail_edge_to(const struct hook_run *run, uint32_t row)
{
    const struct call_activation *top = top_of(run);

    return top->stack_pointer == run->stack_pointer &&
                   (!top->target || top->target == row_at(run->memory, row)->start)
               ? top->tail_edge
               : 0;
}

static void push(struct hook_run *run, uint32_t row, word return_address)
{
    struct call_memory *memory = run->memory;
    struct call_thread *thread = run->thread;
    uint32_t *link = &top_of(run)->child, *timing = &row_state(memory, row)->timing;
    struct call_activation *call = object_at(memory, *link);
    uint64_t began = 0;

    /* Fresh memory faults, which is no part of the caller's time. */
    if (!*link || !LOAD(*timing)) {
        began = read_clock();
        if (!calls_allocate(memory, link, sizeof(*call)) ||
            !calls_allocate(memory, timing, sizeof(struct call_timing))) {
            STORE(tables_of(memory)->counters.lost_times, 1);
            return;
        }
        call = object_at(memory, *link);
        ADD(((struct call_timing *)object_at(memory, *timing))->total, 0);
    }
    call->stack_pointer = run->stack_pointer;
    call->return_address = return_address;
    call->children = call->jump_time = 0;
    call->parent = thread->top;
    call->edge = tail_edge_to(run, row) ?: run->edge;
    call->tail_edge = 0;
    call->row = row;
    call->timing = *timing;
    call->interval = begin_interval(run, row);
    call->next_active = *active_chain(run, row);
    call->is_outermost = !is_active(run, row);
    call->real_start = run->now = read_clock();
    thread->overhead += run->pause + (began ? run->now - began : 0);
    run->pause = 0;
    call->start = thread_time(run);
    if (call->interval)
        ((struct call_interval *)object_at(memory, call->interval))->start = run->now;
    KEEP_ORDER();
    thread->top = *link;
    KEEP_ORDER();
    if (call->is_outermost)
        *active_chain(run, row) = *link;
}

/* Returns whether a call has begun. `is_awaited` means that the innermost call has jumped here. */
static bool enter(struct hook_run *run, uint32_t row, word return_address, bool is_awaited)
{
    const struct call_activation *top = top_of(run);

    /* A function that never returns may make its calls without a frame. */
    if (top->stack_pointer == run->stack_pointer && !is_awaited &&
        !row_holds(run->memory, top->row, (uint32_t)return_address - 1) &&
        (top->return_address != return_address || !return_has_hook(run->memory, return_address)))
        pop_frame(run, thread_time(run));
    if (run->hook == CALL_HOOK_OPEN_ENTRY && !return_has_hook(run->memory, return_address)) {
        STORE(tables_of(run->memory)->counters.unseen_returns, 1);
        return false;
    }
    push(run, row, return_address);
    return true;
}

/* Returns whether a call has begun. */
static bool follow(struct hook_run *run, uint32_t row)
{
    word return_address = run->registers[RETURN_ADDRESS] & ~(word)state.settings.signature_mask;
    struct call_activation *top = top_of(run);
    bool is_awaited = top->jump_time && run->hook <= CALL_HOOK_OPEN_ENTRY &&
                      top->stack_pointer == run->stack_pointer &&
                      top->target == row_at(run->memory, row)->start;

    if (is_awaited && run->hook == CALL_HOOK_ENTRY)
        top->jump_time = 0;
    else if (top->jump_time)
        cut_short(run);

    bool has_left_frames =
        is_above(run->thread, run->stack_pointer, (word)top_of(run)->stack_pointer);

    if (has_left_frames)
        pop_abandoned(run);
    if (run->hook <= CALL_HOOK_OPEN_ENTRY)
        return enter(run, row, return_address, is_awaited);
    top = top_of(run);
    if (top->stack_pointer != run->stack_pointer)
        return false;

    /* The jump that ends a longjmp or a lazy binding is no tail call of the innermost call. */
    if (run->hook == CALL_HOOK_TAIL && has_left_frames && top->row &&
        row_at(run->memory, row)->start != row_at(run->memory, top->row)->start)
        return false;
    if (run->hook == CALL_HOOK_TAIL) {
        top->tail_edge = run->edge;
        top->target = run->operand;
        if (!return_has_hook(run->memory, (word)top->return_address))
            top->jump_time = thread_time(run);
        return false;
    }

    /* Code that follows a call which never returns may run before its function has a frame. */
    if (run->hook == CALL_HOOK_EXIT || (uint32_t)top->return_address == run->operand ||
        !row_holds(run->memory, top->row, run->operand))
        pop_frame(run, thread_time(run));
    return false;
}

/* Signal handlers that interrupted a hook count as callees of the innermost call. */
__attribute__((noinline)) static void take_over_nested(struct hook_run *run)
{
    struct call_thread *thread = run->thread, *nested = object_at(run->memory, thread->nested);
    struct call_activation *root = object_at(run->memory, nested->root);

    thread->was_interrupted = false;
    run->thread = nested;
    while (pop(run, top_of(run)->jump_time ?: thread_time(run)))
        continue;
    run->thread = thread;
    top_of(run)->children += root->children;
    thread->overhead += nested->overhead;
    root->children = nested->overhead = nested->busy_stack_pointer = 0;
}

static struct call_thread *open_thread(struct call_memory *memory, uint32_t *link)
{
    struct call_thread *thread = object_at(memory, *link);

    if (*link && thread->top)
        return thread;
    thread = object_at(memory, calls_allocate(memory, link, sizeof(*thread)));
    if (!*link || !calls_allocate(memory, &thread->root, sizeof(struct call_activation)))
        return 0;
    ((struct call_activation *)object_at(memory, thread->root))->stack_pointer = (word)-1;
    KEEP_ORDER();
    thread->top = thread->root;
    return thread;
}

/* A hook stays busy for ever if a signal handler has left it by longjmp. */
static bool find_thread(struct hook_run *run, uint32_t *link)
{
    for (int level = 0; level < NESTING_LIMIT; level++) {
        struct call_thread *thread = run->thread = open_thread(run->memory, link);

        if (!thread)
            break;
        if (!thread->busy_stack_pointer ||
            is_above(thread, (word)run->registers + 1, (word)thread->busy_stack_pointer))
            return true;
        thread->was_interrupted = true;
        link = &thread->nested;
    }
    STORE(tables_of(run->memory)->counters.lost_times, 1);
    return false;
}

static uint32_t least_mean(uint32_t least, uint64_t sum)
{
    return sum / ROUND_SIZE < least ? (uint32_t)(sum / ROUND_SIZE) : least;
}

/* Times an empty function. The best round counts, so that too much is never taken off. */
__attribute__((noinline, cold)) static void calibrate(struct call_memory *memory)
{
    uint32_t inside = UINT32_MAX, whole = UINT32_MAX, idle = UINT32_MAX;

    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        const struct call_timing *timing = object_at(memory, row_state(memory, 0)->timing);
        uint64_t total = timing->self, start = read_clock(), middle;

        for (int i = 0; i < ROUND_SIZE; i++) {
            calls_rehearse(CALL_HOOK_ENTRY);
            calls_rehearse(CALL_HOOK_EXIT);
        }
        middle = read_clock();
        for (int i = 0; i < ROUND_SIZE; i++)
            calls_rehearse(CALL_HOOK_RETURN);
        idle = least_mean(idle, read_clock() - middle);
        whole = least_mean(whole, middle - start);
        inside = round ? least_mean(inside, timing->self - total) : inside;
    }
    tables_of(memory)->counters.costs =
        (struct call_costs){inside, whole > inside ? whole - inside : 0, idle, true};
}

void calls_ask_untimed(struct agent_request *request)
{
    struct call_memory *memory = call_memory();
    struct agent_thread *slot = has_thread_pointer() ? own_slot() : 0;
    uint64_t start = read_clock();

    if (channel_ask(request) && memory && slot) {
        struct call_thread *thread =
            object_at(memory, tables_of(memory)->threads[slot - state.threads]);

        thread->overhead += read_clock() - start;
    }
}

void calls_time(uint32_t tag, uint32_t operand, word *registers)
{
    /* With a field left out, the compiler would clear the struct by a slow memset. */
    struct hook_run run = {.memory = call_memory(),
                           .thread = 0,
                           .registers = registers,
                           .stack_pointer = registers[STACK_POINTER],
                           .hook = tag & TAG_HOOK_MASK,
                           .operand = operand,
                           .tid = 0,
                           .edge = 0,
                           .now = 0,
                           .pause = 0};
    const uint32_t row = tag >> TAG_ROW_SHIFT;
    struct agent_thread *slot;

    if (!run.memory || (run.hook == CALL_HOOK_TAIL && row_holds(run.memory, row, operand)))
        return;
    if (run.hook <= CALL_HOOK_TAIL)
        run.edge = calls_count(tag, operand, registers[RETURN_ADDRESS]);
    if (!has_thread_pointer() || !(slot = own_slot()))
        return;

    struct call_tables *tables = tables_of(run.memory);
    struct call_costs *costs = &tables->counters.costs;
    uint32_t *tid = &tables->tids[slot - state.threads];

    if (!LOAD(costs->is_claimed) && CLAIM(costs->is_claimed, true))
        calibrate(run.memory);
    run.tid = *tid ?: (*tid = (uint32_t)system_call(0, 0, 0, 0, 0, SYSCALL_GETTID));
    run.stack_pointer += run.hook == CALL_HOOK_EXIT ? row : 0;
    if (!find_thread(&run, &tables->threads[slot - state.threads]))
        return;

    struct call_thread *thread = run.thread;

    thread->busy_stack_pointer = (word)registers;
    KEEP_ORDER();
    if (thread->was_interrupted)
        take_over_nested(&run);

    bool has_begun = follow(&run, row);

    thread->overhead += run.pause + (has_begun ? costs->inside
                                     : run.now ? costs->outside
                                               : costs->idle);
    KEEP_ORDER();
    thread->busy_stack_pointer = 0;
}
