/*
 * Finds the blocks that nothing points to, as a garbage collector would, from outside a stopped
 * process. Any aligned word that points into a block keeps that block reachable.
 */
#pragma once

#include "record/heap/ledger.h"

struct address_range {
    uint64_t start, end;
};

typedef VEC(uint64_t) word_vec;

struct leak_scan {
    int tid;    /* any live thread, for /proc */
    int memory; /* from tracee_open_memory */
    unsigned word_size;

    /*
     * Some blocks are unknown, so the allocator's memory must be taken as a root too. Stale
     * pointers in freed blocks may then hide a leak, but nothing is called leaked that is not.
     */
    bool is_cautious;

    word_vec registers;                /* of all threads */
    VEC(struct address_range) ignored; /* the agent, and the dead parts of stacks */
    uint64_t main_arena;               /* the address of a static glibc's, or 0 */
};

/* Sets the SITE_LEAKED_ and SITE_INDIRECT_ fields of all sites. Frees the scan's two lists. */
void leak_scan_run(struct leak_scan *scan, struct ledger *ledger);
