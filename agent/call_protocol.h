/*
 * The program's memory in which the agent counts and times calls. perch writes the part before
 * `layout.tables`. It may clear the rest at any time, even while a thread is inside a hook. To make
 * that safe, objects refer to each other by byte offsets from the memory's start, with 0 for none.
 *
 * Times are nanoseconds, and the real clock is CLOCK_MONOTONIC. The layout is the same for 32-bit
 * and 64-bit programs.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/protocol.h"

#define CALLER_IS_ROW (1ULL << 63)

/*
 * A stub passes a tag and an operand. The tag is `hook | row << TAG_ROW_SHIFT`. The operand is the
 * low 32 bits of an address, with its mode bits, or 0 for an entry.
 */
enum call_hook {
    CALL_HOOK_ENTRY,
    CALL_HOOK_OPEN_ENTRY, /* the entry of a function that has an exit without a hook */
    CALL_HOOK_TAIL,       /* the operand is the jump's target, or 0 for a PLT stub */
    CALL_HOOK_EXIT,       /* the operand is the return instruction */
    CALL_HOOK_RETURN,     /* just after a call; the operand is that call's return address */
};

enum {
    TAG_HOOK_MASK = 7,

    /* For CALL_HOOK_EXIT, `row` is instead the number of bytes that the return pops. */
    TAG_ROW_SHIFT = 3,

    CALL_CHAINS = 32 * 1024,
    CALL_MODULE_LIMIT = 64,
    CALL_ACTIVE_CHAINS = 64,
    CALL_SLOW_COUNT = 3,
    CALL_SLOW_DEPTH = 28,
    CALL_BUCKET_BITS = 3, /* eight buckets for each power of two */
    CALL_BUCKETS = 40 << CALL_BUCKET_BITS,
    CALL_OBJECT_LIMIT = 4096, /* bytes: no object is larger, and offset 0 has this much room */
};

/*
 * Each hooked entry and each hooked tail call has a row, which holds the bounds of the function
 * that the hook is in. Row 0 is reserved for measuring the cost of hooks.
 */
struct call_row {
    uint32_t start, size; /* `start` has the form of an operand */
};

struct call_row_state {
    uint64_t without_caller; /* calls for which there was no room among the edges */
    uint32_t timing;         /* the offset of its struct call_timing */
    uint32_t is_cut_short;   /* the end of one of its calls was not seen */
};

/* The calls of a function from one return address; or the jumps from one tail call. */
struct counted_edge {
    uint64_t count; /* written last, and read first */
    uint64_t total; /* the time of its outermost calls */
    uint64_t return_address;
    uint32_t tag, operand;
    uint32_t next, unused; /* `next` is in its hash chain */
};

/* One of a function's slowest calls. */
struct call_slow {
    uint64_t start, duration; /* `start` is on the real clock */
    uint32_t tid, depth;      /* a depth of 0 means that perch has unwound the stack */
    uint64_t checksum;        /* perch may read one that is half written */
    uint64_t return_addresses[CALL_SLOW_DEPTH]; /* from call_caller, the innermost first */
};

static inline uint64_t call_slow_checksum(const struct call_slow *slow)
{
    uint64_t sum = slow->start + slow->duration + slow->tid;

    for (uint32_t i = 0; i < slow->depth && i < CALL_SLOW_DEPTH; i++)
        sum = sum * 31 + slow->return_addresses[i];
    return sum;
}

/*
 * The times of one function. Only its outermost calls count towards a total. Their time goes to the
 * `total` of their struct counted_edge, or to this `total` if they have no edge.
 */
struct call_timing {
    /* `inverted_least` is the bitwise NOT of the shortest duration, so 0 means no call yet. */
    uint64_t total, self, inverted_least, most;

    uint64_t slow_threshold; /* the shortest duration in `slowest` */

    /* `is_locked` guards `slowest`. `requests` counts the tries to have perch unwind a stack. */
    uint32_t is_locked, requests;

    uint32_t buckets[CALL_BUCKETS]; /* counts of calls, by call_bucket_of */
    struct call_slow slowest[CALL_SLOW_COUNT];
};

static inline unsigned call_bucket_of(uint64_t duration)
{
    unsigned shift = 63 - CALL_BUCKET_BITS - __builtin_clzll(duration | 1 << CALL_BUCKET_BITS);
    uint64_t bucket = (shift << CALL_BUCKET_BITS) + (duration >> shift);

    return bucket < CALL_BUCKETS ? (unsigned)bucket : CALL_BUCKETS - 1;
}

/* A call in the timeline, on the real clock. It is added at its start, with an `end` of 0. */
struct call_interval {
    uint64_t start, end;
    uint32_t row, tid;
};

/*
 * A call in progress. `start` and `jump_time` are on the thread's clock, which is the real clock
 * less the time that the thread has spent in hooks.
 */
struct call_activation {
    uint64_t stack_pointer, return_address; /* the stack pointer is as after the return */
    uint64_t start, real_start, children;   /* `children`: time in callees that have ended */

    /* When it made a tail call to `target`, if no hook will see that call return. Else 0. */
    uint64_t jump_time;

    uint32_t target;
    uint32_t parent, child; /* a parent has the lower offset, and a thread's root has none */
    uint32_t row, timing, interval; /* `timing` and `interval` are offsets */
    uint32_t edge, tail_edge;       /* the edge that led to it, and that of its latest tail call */
    uint32_t next_active, is_outermost; /* outermost: not inside a call of the same function */
};

/*
 * Returns the call's return address. A tail call has none of its own, so for one it returns
 * CALLER_IS_ROW | the row of the function that jumped.
 */
static inline uint64_t call_caller(const struct call_activation *call,
                                   const struct call_activation *parent)
{
    return call->stack_pointer == parent->stack_pointer ? CALLER_IS_ROW | parent->row
                                                        : call->return_address;
}

/* A thread's calls in progress. A signal handler that interrupts a hook uses `nested`. */
struct call_thread {
    uint64_t busy_stack_pointer; /* of the hook that is running; or 0 */
    uint64_t overhead;           /* the real clock minus the thread's */
    uint64_t signal_stack, signal_stack_size;
    uint32_t top, root, nested, was_interrupted;
    uint32_t active[CALL_ACTIVE_CHAINS]; /* hash chains of its outermost calls, by row */
};

/*
 * How long hooks take. The first hook to run measures these costs. From then on, each hook takes
 * its cost off the thread's clock.
 */
struct call_costs {
    uint32_t inside, outside; /* of an entry plus an exit: inside and outside the timed span */
    uint32_t idle;            /* a hook that reads no clock */
    uint32_t is_claimed;      /* a thread has begun to measure */
};

struct call_counters {
    uint32_t edge_count, interval_count, heap_used;

    /*
     * It grows as calls are counted, and perch clears it regularly. If it gets large, the agent
     * tests whether perch is still there.
     */
    uint32_t silence;

    /*
     * Two flags. `lost_times`: a call went untimed for lack of room. `unseen_returns`: a call went
     * untimed because no hook would have seen it return.
     */
    uint32_t lost_times, unseen_returns;

    struct call_costs costs;
};

/* The offsets of the arrays that follow a struct call_memory, and how many items they hold. */
struct call_layout {
    uint32_t rows, row_states, row_limit;
    uint32_t edges, edge_limit;
    uint32_t intervals, interval_limit;
    uint32_t heap, size;      /* calls_allocate's area; the bytes of the whole memory */
    uint32_t tables;          /* a struct call_tables. perch clears the memory from here on */
    uint32_t asks_for_stacks; /* not 0 with -f: perch unwinds the slowest calls */
    uint32_t module_count;
};

struct call_tables {
    struct call_counters counters;
    uint32_t tids[AGENT_THREAD_SLOTS], threads[AGENT_THREAD_SLOTS]; /* by the thread's slot */
    uint32_t chains[CALL_CHAINS];                                   /* the hash table of edges */
};

/*
 * A module's patched code. `bits` is the offset of a bitmap with one bit for each byte of the code.
 * A bit is set at each return address that has a CALL_HOOK_RETURN.
 */
struct call_module {
    uint64_t start;
    uint32_t size, bits;
};

struct call_memory {
    uint8_t nothing[CALL_OBJECT_LIMIT]; /* takes the accesses through offset 0 */
    struct call_layout layout;
    struct call_module modules[CALL_MODULE_LIMIT];
};

/* For REQUEST_CHECK: a call has just ended that is among its function's slowest. */
struct call_report {
    uint64_t start, duration;
    uint32_t row, hook, operand, unused;
};
