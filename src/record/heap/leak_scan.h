/*
 * Finds the blocks that nothing points to, as a garbage collector would, from outside a stopped
 * process. A block is reachable if a word in a root or in a reachable block points into it.
 */
#pragma once

#include "arch/binaries.h"
#include "record/heap/ledger.h"

struct address_range {
    uint64_t start, end;
};

struct leak_scan {
    int tid;    /* any live thread, for /proc */
    int memory; /* from tracee_open_memory */
    unsigned word_size;

    /*
     * Set it if some blocks are unknown. The allocator's memory is then a root too. Stale pointers
     * in freed blocks may hide a leak, but no reachable block is reported as leaked.
     */
    bool is_cautious;

    address_vec registers;             /* of all threads */
    VEC(struct address_range) ignored; /* the agent, and the dead parts of stacks */
    uint64_t main_arena;               /* the address of a static glibc's main_arena, or 0 */
};

/* Sets each site's SITE_LEAKED_ and SITE_INDIRECT_ fields. Frees `registers` and `ignored`. */
void leak_scan_run(struct leak_scan *scan, struct ledger *ledger);
