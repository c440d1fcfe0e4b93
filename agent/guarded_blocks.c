/*
 * Blocks with pages of their own. Each run of pages starts with one that faults, so both ends of a
 * block have one. Freed pages fault too, until allocation wraps round the area and reuses them.
 */
#include "agent/checker.h"

enum {
    NO_ACCESS = 0,
    READ_AND_WRITE = 3,
    MOST_PAGES = GUARD_PAGES / 16,
    MOST_KEPT_PAGES = 16,
    CLAIM_TRIES = 16,
};

static word page_address(uint32_t page)
{
    return (word)checker()->settings.guard_area + ((word)page << checker()->settings.page_bits);
}

static uint32_t page_of(word address)
{
    return (uint32_t)((address - page_address(0)) >> checker()->settings.page_bits);
}

static uint32_t pages_for(uint64_t size)
{
    return (uint32_t)(((word)size - !!size) >> checker()->settings.page_bits) + 1;
}

static bool protect(uint32_t page, uint32_t count, word access)
{
    return !system_call(page_address(page), (word)count << checker()->settings.page_bits, access, 0,
                        0, SYSCALL_MPROTECT);
}

static void give_back(uint32_t page, uint32_t count)
{
    while (count--)
        __atomic_store_n(&checker()->taken_pages[page++], 0, __ATOMIC_RELEASE);
}

/* Returns the page after the guard, or 0. The area's last page is never taken. */
static uint32_t claim_run(uint32_t count)
{
    for (int tries = 0; tries < CLAIM_TRIES; tries++) {
        uint32_t first = ADD(checker()->next_page, count) % GUARD_PAGES, taken = 0;

        while (taken < count && first + count < GUARD_PAGES &&
               CLAIM(checker()->taken_pages[first + taken], 1))
            taken++;
        if (taken == count)
            return first + 1;
        give_back(first, taken);

        /* Long-lived blocks lie together, so the next try starts past them all. */
        for (taken = 0; first + taken < GUARD_PAGES && LOAD(checker()->taken_pages[first + taken]);)
            taken++;
        ADD(checker()->next_page, taken > count ? taken - count : 0);
    }
    return 0;
}

void guarded_allocate(struct checked_block *block, word alignment)
{
    const struct checker_settings *settings = &checker()->settings;
    uint32_t count = pages_for(block->size);
    bool is_possible = settings->guard_area && count <= MOST_PAGES &&
                       !((alignment - 1) >> settings->page_bits) &&
                       LOAD(checker()->guarded_live) < settings->guard_budget;
    uint32_t page = is_possible ? claim_run(count + 1) : 0;

    if (!page)
        return;
    if (settings->has_open_guards)
        protect(page - 1, count + 2, NO_ACCESS);
    if (!protect(page, count, READ_AND_WRITE)) {
        give_back(page - 1, count + 1);
        return;
    }
    for (uint32_t i = page - 1; i < page + count; i++) {
        checker()->guarded[i].address = 0;
        checker()->first_pages[i] = i < page ? 0 : (uint16_t)(page + 1);
    }
    block->address = settings->guards_start
                         ? page_address(page)
                         : (page_address(page + count) - ((word)block->size ?: 1)) & -alignment;
    checker()->guarded[page] = *block;
    ADD(checker()->guarded_live, 1);
}

bool guarded_find(word address, bool is_near, struct checked_block *block)
{
    uint32_t page = page_of(address), first = checker()->first_pages[page];

    /* A guard page belongs to the block that ends at it. */
    if (!first && is_near && page)
        first = checker()->first_pages[page - 1];
    if (!first)
        return false;
    *block = checker()->guarded[first - 1];
    return is_near ? block->address : block->address == address;
}

/* After mlockall, the kernel would keep every page that is ever accessible resident. */
static void unlock_area(void)
{
    system_call(page_address(0), (word)GUARD_PAGES << checker()->settings.page_bits, 0, 0, 0,
                SYSCALL_MUNLOCK);
}

static void discard(word address)
{
    uint32_t page = page_of(address), count = pages_for(checker()->guarded[page].size);

    if (!discard_pages(page_address(page), (word)count << checker()->settings.page_bits))
        unlock_area();
    give_back(page - 1, count + 1);
}

/* The latest blocks keep their contents, so that a program can go on after a use of one. */
void guarded_quarantine(const struct checked_block *block)
{
    word address = (word)block->address;
    uint32_t count = pages_for(block->size);

    checker()->guarded[page_of(address)] = *block;
    protect(page_of(address), count, NO_ACCESS);
    ADD(checker()->guarded_live, -1);
    if (count <= MOST_KEPT_PAGES)
        address = __atomic_exchange_n(
            (word *)&checker()
                ->guarded_quarantine[ADD(checker()->guarded_frees, 1) % GUARDED_QUARANTINE],
            address, __ATOMIC_ACQ_REL);
    if (address)
        discard(address);
}

/* Without perch, a sandbox may forbid system calls, so only a large block's pages are discarded. */
void guarded_release(const struct checked_block *block)
{
    checker()->guarded[page_of((word)block->address)].is_freed = true;
    ADD(checker()->guarded_live, -1);
    if (pages_for(block->size) > MOST_KEPT_PAGES)
        discard((word)block->address);
}

void guards_open(void)
{
    if (state.checker && checker()->settings.guard_area) {
        checker()->settings.has_open_guards = true;
        unlock_area();
        protect(0, GUARD_PAGES, READ_AND_WRITE);
    }
}
