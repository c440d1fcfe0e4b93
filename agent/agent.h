/* What the agent's files share. It runs inside the measured program, and links no library. */
#pragma once

#include "agent/machine.h"
#include "agent/protocol.h"

/*
 * Relaxed atomics. ADD returns the old value. CLAIM stores the value only if the variable is 0, and
 * returns whether it did.
 */
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)
#define ADD(variable, value) __atomic_fetch_add(&(variable), value, __ATOMIC_RELAXED)
#define CLAIM(variable, value)                                                     \
    __atomic_compare_exchange_n(&(variable), &(typeof(variable)){0}, value, false, \
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED)

enum {
    ADVICE_DISCARD = 4 /* MADV_DONTNEED */
};

/* agent.ld places it after the code. */
extern struct agent_state state __attribute__((visibility("hidden")));

/* Hashes `key` to an index in a table of `size` slots, a power of two. */
static inline uint32_t slot_of(word key, uint32_t size)
{
    return (uint32_t)key * 0x9e3779b1U >> (32 - __builtin_ctz(size));
}

static inline struct agent_thread *first_thread_slot(word owner)
{
    return &state.threads[slot_of(owner >> 4, AGENT_THREAD_SLOTS)];
}

/* A call of a hooked function. */
struct call {
    word *registers; /* the caller's, by DWARF number. registers[0] gets the result */
    const struct agent_hook *hook;
    struct agent_thread *thread; /* NULL for a notice, and for a call that is only passed on */
};

static inline word argument(const struct call *call, unsigned index)
{
    static const uint8_t numbers[] = {ARGUMENT_REGISTERS};

    return index < sizeof(numbers)
               ? call->registers[numbers[index]]
               : ((const word *)call->registers[STACK_POINTER])[index - sizeof(numbers)];
}

/* hooks.c. Runs the hook's `callee`. Returns its result, and also stores that in `registers`. */
word call_through(const struct call *call);

/*
 * Sends one event, which carries the call's thread and allocator. `call->thread` must not be NULL.
 */
void send_event(const struct call *call, enum agent_event_type type, word address, word size,
                uint64_t stack);

/* False while a static glibc has yet to set up its first thread. Ask before calling own_slot. */
bool has_thread_pointer(void);

/*
 * Returns this thread's slot, and claims one if need be. Returns NULL if none is free. Slots are
 * never given back: a later thread with the same thread pointer gets the same slot.
 */
struct agent_thread *own_slot(void);

/* Sends EVENT_ALLOCATE, unless `address` is 0 or --sample skips the block. */
void note_allocation(const struct call *call, word address, word size);

/* Runs the real allocator, and sends the events. False if the caller must still run `original`. */
bool run_allocator(const struct call *call);

/* Calls the program's malloc or free, past its hook. perch must have hooked that function. */
static inline word call_real(enum agent_shortcut function, word value)
{
    return ((word(*)(word))(word)state.settings.shortcuts[function].original)(value);
}

/* `check memory`, in memory_check.c and range_check.c. Each needs `state.checker`. */
bool memory_intercept(const struct call *call);     /* in place of run_allocator */
void memory_note_operator(const struct call *call); /* for HOOK_OPERATOR */
void memory_check_ranges(const struct call *call);  /* for HOOK_RANGES */

/*
 * Serves free, realloc or malloc_usable_size on a block that the agent handed out, and reports no
 * problems. It also works while the agent is off. Returns false if the block is not the agent's.
 */
bool memory_serve_unchecked(const struct call *call);

/* call_stack.c. As channel_ask, but the wait is left out of the thread's call times. */
void calls_ask_untimed(struct agent_request *request);

/* guarded_blocks.c. Makes the whole guard area accessible, for when perch has gone. */
void guards_open(void);

/* locks.c. Returns false if the caller must still run the hook's `original`. */
bool locks_intercept(const struct call *call);

/*
 * channel.c. channel_ask blocks until perch has filled the request's `answer`. channel_reserve
 * waits for room for `count` events, and sets *sequence to the first one's number. The caller must
 * then pass each to channel_write. Both return false if the agent is off.
 */
bool channel_ask(struct agent_request *request);
bool channel_reserve(uint32_t count, uint32_t *sequence);
void channel_write(uint32_t sequence, struct agent_event event);
void channel_send(struct agent_event event); /* reserves and writes one */

/* stacks.c. The key by which perch knows the caller's stack, or 0. It may block on perch. */
uint64_t stack_identify(struct agent_thread *thread, const word *registers);

/*
 * sampler.c. sampler_takes counts a block's bytes towards the thread's next sample. If it returns
 * true, the block is sampled, and the caller must pass its address to sampler_remember.
 */
void sampler_start(struct agent_thread *thread);
bool sampler_takes(struct agent_thread *thread, word size);
void sampler_remember(word address);
bool sampler_forget(word address); /* true if the block may have been sampled */
