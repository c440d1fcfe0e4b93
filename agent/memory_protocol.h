/*
 * What perch and the agent agree on for `check memory`.
 *
 * The agent hands out the program's blocks itself. A guarded block has pages of its own, next to
 * one that faults. Any other block is "fenced", and lies in a larger one of the real allocator:
 *
 *     struct block_header | fence | the block | fence
 *
 * Both kinds have fences of FENCE_BYTE. New blocks that need no zeros, and freed fenced ones, hold
 * a pattern that names their allocation's site. A `stack` is a key from stack_identify.
 */
#pragma once

#include "agent/protocol.h"

enum {
    FENCE_BYTE = 0xdb,
    FENCE_SIZE = 16,
    GUARDED_FENCE_SIZE = 128,
    LARGEST_FILL = 64 * 1024, /* bytes of pattern; more would make untouched memory resident */

    CHECKER_SITES = 16 * 1024, /* a pattern has 14 bits for a site's index */
    CHECKER_REGIONS = 2 * 1024,
    CHECKER_REGION_BITS = 20,
    CHECKER_REGION_WORDS = (1 << CHECKER_REGION_BITS) / 16 / 32,
    GUARD_PAGES = 32 * 1024,     /* in the guard area, with the guarded blocks' own pages */
    SMALL_QUARANTINE = 8 * 1024, /* these three count freed blocks */
    LARGE_QUARANTINE = 64,
    GUARDED_QUARANTINE = 256,

    /*
     * While `is_watched` is set, each hook ends with a getpid call that has this argument. It tells
     * perch that the thread is leaving the agent.
     */
    END_OF_HOOK = 0x7e4d0001,
};

/* The `operation` of an allocator's hook. */
enum allocation_style {
    STYLE_PLAIN,
    STYLE_PAGE,        /* valloc: aligned to a page */
    STYLE_WHOLE_PAGES, /* pvalloc: the size is rounded up too */
    STYLE_FLAGS,       /* jemalloc's: its last argument may ask for zeros and an alignment */
};

/* The `operation` of HOOK_OPERATOR. */
enum block_family {
    FAMILY_MALLOC,
    FAMILY_NEW,
    FAMILY_NEW_ARRAY,
};

/*
 * The `operation` of HOOK_RANGES, with the function's arguments. The hook's `count_argument` is the
 * size of a character. Its `size_argument` is the index of a _chk form's object size, or 0.
 */
enum range_operation {
    RANGE_COPY,            /* to, from, count */
    RANGE_MOVE,            /* to, from, count */
    RANGE_SET,             /* to, value, count */
    RANGE_COPY_STRING,     /* to, from */
    RANGE_COPY_PADDED,     /* to, from, count */
    RANGE_APPEND,          /* to, from */
    RANGE_APPEND_SOME,     /* to, from, count */
    RANGE_RECEIVE,         /* file, to, count */
    RANGE_RECEIVE_VECTOR,  /* file, iovecs, count */
    RANGE_RECEIVE_MESSAGE, /* file, msghdr */
    RANGE_SEND,            /* file, from, count */
    RANGE_SEND_ITEMS,      /* from, size, count */
    RANGE_SEND_VECTOR,     /* file, iovecs, count */
    RANGE_SEND_MESSAGE,    /* file, msghdr */
};

struct checked_block {
    uint64_t address, size;
    uint64_t stack, freed_stack;
    uint32_t family, is_freed;
};

/* Once the block is freed, the first 8 bytes of the fence after this hold its `freed_stack`. */
struct block_header {
    uint64_t stack;
    uint32_t size;
    uint32_t front : 14; /* 8-byte words from the real block's start to this one's */
    uint32_t family : 2;
    uint32_t is_freed : 1;
    uint32_t checksum : 15;
};

#define FRONT_SIZE (sizeof(struct block_header) + FENCE_SIZE) /* from a header to its block */

static inline uint32_t block_header_checksum(const struct block_header *header, uint64_t address)
{
    uint64_t fields = (uint64_t)header->size << 17 | (uint64_t)header->front << 3 |
                      (uint64_t)header->family << 1 | header->is_freed;

    return (uint32_t)(((header->stack + address) * AGENT_HASH_FACTOR + fields) *
                          AGENT_HASH_FACTOR >>
                      49);
}

/*
 * Eight bytes that are no text, and no valid pointer as a whole or by halves. `site` is an index in
 * `sites`. Both halves encode it, so that other data rarely look like a pattern.
 */
static inline uint64_t fill_pattern(uint32_t site, bool is_freed)
{
    uint64_t middle = (site & 0x7f) << 8 | (site >> 7 & 0x7f) << 16;

    return (is_freed ? 0xd98080a9d78080a7 : 0xd980808dd780808b) | middle |
           (middle ^ 0x555500) << 32;
}

/* The site that the low half of a pattern names, if it is one. */
static inline uint32_t fill_pattern_site(uint64_t pattern)
{
    return (uint32_t)((pattern >> 8 & 0x7f) | (pattern >> 16 & 0x7f) << 7);
}

enum memory_problem {
    PROBLEM_NONE,       /* asks whether --guard names this stack. perch answers in `is_chosen` */
    PROBLEM_FENCE,      /* a fence or the header of `block` is overwritten */
    PROBLEM_FREED_FILL, /* the pattern in the freed `block` is overwritten */
    PROBLEM_BAD_FREE,   /* `start` is freed. `block` is at or near it, or is zeroed */
    PROBLEM_FAMILY,     /* `block` is freed as family `other` */
    PROBLEM_READ,       /* of `size` bytes at `start`: `block` is freed, or they overstep it */
    PROBLEM_WRITE,
    PROBLEM_FORTIFIED, /* a write of `size` bytes to an object of `other` bytes */
    PROBLEM_OVERLAP,   /* of `size` bytes at `start` with `other_size` bytes at `other` */

    /*
     * The program is sending `size` bytes at `start`, and never set the one at offset `other`. If
     * that byte was copied from another block, `block.address` is 0.
     */
    PROBLEM_UNSET,
};

struct memory_report {
    uint32_t problem, is_chosen;
    uint64_t stack; /* of the call */
    uint64_t start, size, other, other_size;
    struct checked_block block;
};

struct checker_site {
    uint64_t stack;
    uint32_t guarded_count; /* how many of the site's first blocks were offered a guard page */
    uint32_t is_chosen;     /* by --guard */
};

/* perch writes these. The agent may also set `has_open_guards` and `has_foreign_blocks`. */
struct checker_settings {
    uint64_t guard_area; /* the address of GUARD_PAGES pages, which fault until used; or 0 */
    uint32_t page_bits;
    uint32_t guard_budget;      /* the most guarded blocks that may be live */
    uint8_t guards_start;       /* a guarded block starts at a page's start */
    uint8_t guards_exactly;     /* a guarded block from malloc ends at a page's end, unaligned */
    uint8_t asks_for_sites;     /* --guard: perch says which sites get guarded blocks */
    uint8_t has_open_guards;    /* some pages of the area no longer fault */
    uint8_t has_foreign_blocks; /* the program may hold blocks that the agent did not hand out */
    uint8_t ignores_families;   /* no PROBLEM_FAMILY is reported */
    uint8_t is_watched;         /* live guarded blocks fault too, so perch can judge accesses */
    uint8_t unused;
};

struct memory_checker {
    struct checker_settings settings;
    uint32_t allocations, guarded_live, next_page, unused;
    uint32_t small_frees, large_frees, guarded_frees; /* each gives the next slot of a quarantine */
    uint32_t non_ascii_bytes;                         /* sent so far: see range_check.c */

    uint64_t quarantine[SMALL_QUARANTINE + LARGE_QUARANTINE];
    uint64_t guarded_quarantine[GUARDED_QUARANTINE];
    struct checker_site sites[CHECKER_SITES];

    /*
     * These three are indexed by a page of the guard area. `guarded` holds each block at the index
     * of its first page. For every page of a block, `first_pages` holds that index + 1; for a guard
     * page or an unused one, it holds 0.
     */
    struct checked_block guarded[GUARD_PAGES];
    uint16_t first_pages[GUARD_PAGES];
    uint32_t taken_pages[GUARD_PAGES]; /* 1 from before its allocation until it may be reused */

    /*
     * A hash table of the regions of addresses that hold fenced blocks. `regions` has the keys. In
     * `starts`, each region has a bit for every 16 bytes, which is set where a block starts.
     */
    uint32_t regions[CHECKER_REGIONS]; /* (address >> CHECKER_REGION_BITS) + 1, or 0 */
    uint32_t starts[CHECKER_REGIONS][CHECKER_REGION_WORDS];
};

/* Whether the address is in the guard area. */
static inline bool checker_guards(const struct checker_settings *settings, uint64_t address)
{
    return settings->guard_area &&
           (address - settings->guard_area) >> settings->page_bits < GUARD_PAGES;
}

/* The size of the fence before or after a block. A guarded block's stops at the page's edge. */
static inline uint32_t fence_size(const struct checker_settings *settings, uint64_t address,
                                  uint64_t size, bool is_before)
{
    uint32_t room =
        (uint32_t)(is_before ? address : -(address + size)) & ((1U << settings->page_bits) - 1);

    if (!checker_guards(settings, address))
        return FENCE_SIZE;
    return room < GUARDED_FENCE_SIZE ? room : GUARDED_FENCE_SIZE;
}
