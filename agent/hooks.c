/* What happens at a call of a hooked function, once the thunk has saved the caller's registers. */
#include "agent/checker.h"

enum {
    THREAD_PROBES = 64,
    MAP_IS_ANONYMOUS = 0x20,
    MAP_IS_FIXED = 0x10,
    REMAP_KEEPS_OLD = 4, /* MREMAP_DONTUNMAP */
    SET_SECCOMP = 22,    /* PR_SET_SECCOMP */
    STACK_END_REACH = 256 * 1024,
};

static bool is_mapper(const struct agent_hook *hook)
{
    return hook->kind >= HOOK_MAP && hook->kind <= HOOK_REMAP;
}

word call_through(const struct call *call)
{
    word *registers = call->registers;

    /* After a tail call at the top of a fibre's stack, there is nothing to read above. */
    bool may_use_stack = call->hook->allocator || (sizeof(word) == 4 && is_mapper(call->hook));
    const word *stack = may_use_stack ? (const word *)registers[STACK_POINTER] : registers;
    word_pair (*callee)() = (word_pair(*)())(word)call->hook->callee;
    word_pair result = callee(ARGUMENTS(registers), stack[0], stack[1], stack[2], stack[3]);

    registers[SECOND_RESULT] = (word)(result >> 8 * sizeof(word));
    return registers[0] = (word)result;
}

void send_event(const struct call *call, enum agent_event_type type, word address, word size,
                uint64_t stack)
{
    channel_send((struct agent_event){address, size, stack, (uint8_t)type, call->hook->allocator,
                                      (uint16_t)(call->thread - state.threads), 0});
}

void note_allocation(const struct call *call, word address, word size)
{
    if (!address || (state.settings.sample_interval && !sampler_takes(call->thread, size)))
        return;
    if (state.settings.sample_interval)
        sampler_remember(address);
    send_event(call, EVENT_ALLOCATE, address, size, stack_identify(call->thread, call->registers));
}

/* Sent before the call, since another thread may get the address as soon as it is free. */
static bool note_free(const struct call *call, enum agent_event_type type, word address)
{
    if (!address || (state.settings.sample_interval && !sampler_forget(address)))
        return false;

    /* The block may have a lock in it. A program without locks is spared the cost of the stack. */
    bool has_stack = state.settings.check == CHECK_THREADS && LOAD(state.has_taken_lock);

    send_event(call, type, address, 0,
               has_stack ? stack_identify(call->thread, call->registers) : 0);
    return true;
}

static void resize(const struct call *call, word size, bool is_too_large)
{
    word old = argument(call, call->hook->pointer_argument);
    bool was_noted = note_free(call, EVENT_RESIZE, old);
    word address = call_through(call);

    note_allocation(call, address, size);
    if (address || !was_noted || (!size && !is_too_large))
        return;
    if (state.settings.sample_interval)
        sampler_remember(old);
    send_event(call, EVENT_RESIZE_FAILED, old, 0, 0);
}

bool run_allocator(const struct call *call)
{
    const struct agent_hook *hook = call->hook;

    if (hook->kind == HOOK_FREE) {
        note_free(call, EVENT_FREE, argument(call, hook->pointer_argument));
        call_through(call);
        return true;
    }

    word size = argument(call, hook->size_argument), first = argument(call, 0);
    bool is_too_large = hook->count_argument != AGENT_NO_ARGUMENT &&
                        __builtin_mul_overflow(size, argument(call, hook->count_argument), &size);

    if (hook->kind == HOOK_RESIZE) {
        resize(call, size, is_too_large);
    } else if (hook->kind == HOOK_ALLOCATE_THROUGH_POINTER) {
        note_allocation(call, (int)call_through(call) ? 0 : *(const word *)first, size);
    } else if (hook->kind == HOOK_NEW) {
        word address = ((word(*)(word, word))(word)hook->callee)(first, argument(call, 1));

        if (!address)
            return false;
        note_allocation(call, call->registers[0] = address, size);
    } else {
        note_allocation(call, call_through(call), size);
    }
    return true;
}

static bool run_mapper(const struct call *call, bool is_nested)
{
    word old = argument(call, 0), size = argument(call, 1), third = argument(call, 2);
    word flags = argument(call, 3);

    if (call->hook->kind == HOOK_UNMAP) {
        send_event(call, EVENT_UNMAP, old, size, 0);
        return false;
    }

    word address = call_through(call);

    if (address == (word)-1)
        return true;
    if (call->hook->kind == HOOK_REMAP) {
        send_event(call, EVENT_REMAP, old, flags & REMAP_KEEPS_OLD ? 0 : size, 0);
        send_event(call, EVENT_REMAPPED, address, third, 0);
    } else if (flags & MAP_IS_ANONYMOUS) {
        send_event(call, EVENT_MAP, address, size,
                   is_nested ? 0 : stack_identify(call->thread, call->registers));
    } else if (flags & MAP_IS_FIXED) {
        send_event(call, EVENT_UNMAP, address, size, 0);
    }
    return true;
}

static bool needs_notice(const struct call *call)
{
    word first = argument(call, 0);

    /* glibc discards a thread's stack as it ends, and with it the sign of how much was used. */
    if (call->hook->kind == HOOK_ADVISE)
        return argument(call, 2) == ADVICE_DISCARD &&
               call->registers[STACK_POINTER] - (first + argument(call, 1)) <= STACK_END_REACH;
    if (call->hook->kind == HOOK_PRCTL)
        return (int)first == SET_SECCOMP;
    return call->hook->kind != HOOK_SYSCALL || (int)first == SYSCALL_SECCOMP;
}

__attribute__((noinline)) static void give_notice(const struct call *call)
{
    struct agent_request request;

    if (!needs_notice(call))
        return;
    request.kind = REQUEST_NOTICE;
    request.registers = (word)call->registers;
    request.hook = (word)call->hook;
    if (state.settings.check == CHECK_TIMES)
        calls_ask_untimed(&request);
    else
        channel_ask(&request);
}

bool has_thread_pointer(void)
{
    return state.has_thread_pointer || (state.has_thread_pointer = is_thread_pointer_set());
}

struct agent_thread *own_slot(void)
{
    word owner = thread_pointer();
    uint32_t first = (uint32_t)(first_thread_slot(owner) - state.threads);

    for (uint32_t i = 0; i < THREAD_PROBES; i++) {
        struct agent_thread *thread = &state.threads[(first + i) % AGENT_THREAD_SLOTS];
        word *claim = (word *)&thread->owner;

        if (LOAD(*claim) == owner || CLAIM(*claim, owner))
            return thread;
    }
    ADD(state.untracked, 1);
    return 0;
}

static word pass_on(struct call *call)
{
    call->thread = 0;
    if (state.checker && agent_hook_takes_block(call->hook) && memory_serve_unchecked(call))
        return 0;
    if (state.checker && call->hook->kind <= HOOK_RESIZE)
        checker()->settings.has_foreign_blocks = true;
    return (word)call->hook->original;
}

static bool checks_memory(void)
{
    return state.settings.check == CHECK_MEMORY && state.checker &&
           state.settings.shortcuts[SHORTCUT_FREE].original;
}

static bool run_outermost(const struct call *call)
{
    if (is_mapper(call->hook))
        return run_mapper(call, false);
    if (checks_memory())
        return memory_intercept(call);
    return (state.checker && agent_hook_takes_block(call->hook) && memory_serve_unchecked(call)) ||
           run_allocator(call);
}

static word intercept(word *registers, const struct agent_hook *hook)
{
    struct call call = {registers, hook, 0};
    uint32_t epoch = LOAD(state.settings.epoch);

    if (epoch && hook->kind >= HOOK_ADVISE)
        give_notice(&call);
    if (!epoch || hook->kind >= HOOK_ADVISE || !has_thread_pointer() || !(call.thread = own_slot()))
        return pass_on(&call);

    struct agent_thread *thread = call.thread;
    volatile uint32_t *busy_epoch = &thread->busy_epoch;
    bool is_done;

    /* Only the outermost call counts: calloc calls malloc, and a pool calls mmap. */
    if (*busy_epoch == epoch)
        return is_mapper(hook) && run_mapper(&call, true) ? 0 : pass_on(&call);
    if (thread->epoch != epoch) {
        thread->epoch = epoch;
        thread->tid = 0;
        sampler_start(thread);
    }
    if (hook->kind == HOOK_LOCK)
        return locks_intercept(&call) ? 0 : (word)hook->original;
    if (hook->kind == HOOK_OPERATOR && checks_memory())
        memory_note_operator(&call);
    if (hook->kind == HOOK_RANGES && checks_memory())
        memory_check_ranges(&call);
    if (hook->kind >= HOOK_MEASURE)
        return pass_on(&call);
    *busy_epoch = epoch;
    is_done = run_outermost(&call);
    *busy_epoch = 0;
    return is_done ? 0 : (word)hook->original;
}

/* Returns 0 if the call is done and its result is in `registers`, or else where to jump. */
word agent_intercept(word *registers, const struct agent_hook *hook);
word agent_intercept(word *registers, const struct agent_hook *hook)
{
    word next = intercept(registers, hook);

    if (state.checker && checker()->settings.is_watched)
        system_call(END_OF_HOOK, 0, 0, 0, 0, SYSCALL_GETPID);

    /* perch knows the thunk's frame by this word, and must not find an old one on the stack. */
    registers[STACK_POINTER] = 0;
    return next;
}
