/* What the agent's files share for `check memory`. It all needs `state.checker`. */
#pragma once

#include "agent/agent.h"
#include "agent/memory_protocol.h"

static inline struct memory_checker *checker(void)
{
    return (struct memory_checker *)(word)state.checker;
}

/*
 * memory_check.c. Returns the stack's index in `sites`. A stack that is not there yet is added,
 * unless `call` is NULL. Returns 0 if the stack is neither found nor added.
 */
uint32_t site_index(const struct call *call, uint64_t stack);

/* Sets the report's `stack`, and blocks until perch has handled the report. */
void report_problem(const struct call *call, struct memory_report *report);

/*
 * new, delete and memmove may go on to call malloc, free or memcpy. Their hooks mark the thread, so
 * that the inner call's hook can recognise it. `value` identifies the outer call's arguments, and
 * marked_value returns it.
 */
void mark_call(const struct call *call, enum block_family family, word value);
bool is_inside_marked_call(const struct call *call);

static inline word marked_value(const struct call *call)
{
    return (word)(call->thread->mark >> 2);
}

/*
 * fenced_blocks.c and guarded_blocks.c.
 *
 * Before `allocate`, set the block's `size`, `stack` and `family`. It sets `address`, or leaves it
 * 0 on failure. The caller then writes the fences and the pattern.
 *
 * `find` sets *block to the live or freed block that starts at the address. With `is_near`, the
 * address may also be anywhere in a guarded block's pages or in the guard page after them. For a
 * fenced block, it may be in the block or its fences, up to 64 KiB from the start. `find` may
 * overwrite *block even if it returns false.
 *
 * `quarantine` frees a block, but delays its reuse. Set `is_freed` and `freed_stack` first.
 * `release` frees a block without the quarantine.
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

/* Calls the right `find` for the address. False also if a fenced block's header is overwritten. */
static inline bool block_find(word address, bool is_near, struct checked_block *block)
{
    return checker_guards(&checker()->settings, address) ? guarded_find(address, is_near, block)
                                                         : fenced_find(address, is_near, block);
}

/* Writes whole aligned words, so it may write up to 7 bytes outside the range at each end. */
static inline void fill_words(word address, word size, uint64_t pattern)
{
    for (word at = address & -sizeof(pattern); at < address + size; at += sizeof(pattern))
        *(volatile uint64_t *)at = pattern;
}

/* Makes private pages zero again, and frees their memory. It fails on locked pages. */
static inline bool discard_pages(word address, word size)
{
    return !system_call(address, size, ADVICE_DISCARD, 0, 0, SYSCALL_MADVISE);
}
