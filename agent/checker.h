/* What the agent's files share for `check memory`. It all needs `state.checker`. */
#pragma once

#include "agent/agent.h"
#include "agent/memory_protocol.h"

static inline struct memory_checker *checker(void)
{
    return (struct memory_checker *)(word)state.checker;
}

/* memory_check.c. The stack's index in `sites`, or 0. With a `call`, a new stack is added. */
uint32_t site_index(const struct call *call, uint64_t stack);

/* Sets the report's `stack`, and blocks until perch has taken the report. */
void report_problem(const struct call *call, struct memory_report *report);

/* new, delete and memmove mark the thread, to recognise the malloc, free or memcpy they call. */
void mark_call(const struct call *call, enum block_family family, word value);
bool is_inside_marked_call(const struct call *call);

static inline word marked_value(const struct call *call)
{
    return (word)(call->thread->mark >> 2);
}

/*
 * fenced_blocks.c and guarded_blocks.c. `allocate` sets the block's address, or leaves it 0. `find`
 * gives the live or freed block that starts at the address. With `is_near`, the address may be in
 * the block, its fences or its pages; the search for a fenced block's start goes 64 KiB back.
 * `quarantine` keeps a freed block from reuse for a while, and `release` frees one without that.
 */
void fenced_allocate(struct checked_block *block, word alignment);
bool fenced_owns(word address); /* a block starts there, even if freed or damaged */
bool fenced_find(word address, bool is_near, struct checked_block *block);
void fenced_quarantine(const struct call *call, const struct checked_block *block);
void fenced_release(word address);

void guarded_allocate(struct checked_block *block, word alignment);
bool guarded_find(word address, bool is_near, struct checked_block *block);
void guarded_quarantine(const struct checked_block *block);
void guarded_release(const struct checked_block *block);

/* False also if the block's header is overwritten. */
static inline bool block_find(word address, bool is_near, struct checked_block *block)
{
    return checker_guards(&checker()->settings, address) ? guarded_find(address, is_near, block)
                                                         : fenced_find(address, is_near, block);
}

/* Fills aligned words, so up to 7 bytes more at each end. */
static inline void fill_words(word address, word size, uint64_t pattern)
{
    for (word at = address & -sizeof(pattern); at < address + size; at += sizeof(pattern))
        *(volatile uint64_t *)at = pattern;
}

/* Makes private pages zero again, and frees their memory. It fails on locked pages. */
static inline bool discard_pages(word address, word size)
{
    return !system_call(address, size, ADVICE_DISCARD, 0, 0, CALL_MADVISE);
}
