/* What the files that count and time calls share. */
#pragma once

#include "agent/agent.h"
#include "agent/call_protocol.h"

/* NULL if calls are not being recorded. */
static inline struct call_memory *call_memory(void)
{
    return LOAD(state.settings.epoch) ? (struct call_memory *)(word)state.settings.call_memory : 0;
}

/*
 * Returns the object at `offset`. An offset of 0, or one out of range, gives `memory->nothing`
 * rather than NULL, since perch may clear any stored offset at any time.
 */
static inline void *object_at(struct call_memory *memory, uint32_t offset)
{
    return (char *)memory + (offset < memory->layout.size - CALL_OBJECT_LIMIT ? offset & -8U : 0);
}

static inline struct call_tables *tables_of(struct call_memory *memory)
{
    return (struct call_tables *)((char *)memory + memory->layout.tables);
}

static inline struct call_row_state *row_state(struct call_memory *memory, uint32_t row)
{
    return object_at(memory, memory->layout.row_states + row * sizeof(struct call_row_state));
}

static inline const struct call_row *row_at(struct call_memory *memory, uint32_t row)
{
    return object_at(memory, memory->layout.rows + row * sizeof(struct call_row));
}

/* Whether an address is in a row's function, past its start. */
static inline bool row_holds(struct call_memory *memory, uint32_t row, uint32_t address)
{
    const struct call_row *found = row_at(memory, row);

    return address != found->start && address - found->start < found->size;
}

/*
 * Atomically adds `amount` to *used, and sets *position to the old value. Returns false, and adds
 * nothing, if the sum would exceed `limit`.
 */
static inline bool take_room(uint32_t *used, uint32_t amount, uint32_t limit, uint32_t *position)
{
    *position = LOAD(*used);
    while (*position + amount <= limit) {
        if (__atomic_compare_exchange_n(used, position, *position + amount, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return true;
    }
    return false;
}

/*
 * The thunks call one of these. calls_count returns the offset of the edge that it counted, or 0.
 * calls_time, for --time, counts too. `registers` are the hooked code's, by their DWARF numbers.
 */
uint32_t calls_count(uint32_t tag, uint32_t operand, word return_address);
void calls_time(uint32_t tag, uint32_t operand, word *registers);

/* In thunk_*.S: does what a stub does, for the calibration. */
void calls_rehearse(uint32_t tag);

/* One run of a hook under --time. */
struct hook_run {
    struct call_memory *memory;
    struct call_thread *thread;
    word *registers;
    word stack_pointer; /* as the call's return will leave it */
    uint32_t hook;      /* enum call_hook */
    uint32_t operand, tid, edge;
    uint64_t now;   /* 0 until the clock has been read */
    uint64_t pause; /* nanoseconds of rare work since `now`, which no call is charged for */
};

/* call_times.c. CLOCK_MONOTONIC, in nanoseconds. */
uint64_t read_clock(void);

/*
 * If *link is 0, allocates a zeroed object of `size` bytes, and stores its offset in *link. Returns
 * *link, which stays 0 if there is no room.
 */
uint32_t calls_allocate(struct call_memory *memory, uint32_t *link, uint32_t size);

/* Adds a call that has ended at `real_end` to its function's figures. */
void calls_account(struct hook_run *run, const struct call_activation *call, uint64_t duration,
                   uint64_t real_end);
