/* Tracks one process's heap: its live blocks and mappings, and the totals of each site. */
#pragma once

#include "agent/protocol.h"
#include "base/vec.h"
#include "capture/heap_update.h"
#include "record/heap/live_blocks.h"

enum {
    ALLOCATOR_LIMIT = 9 /* malloc, and those of --allocator */
};

struct ledger_site {
    double values[SITE_PROCESS]; /* by enum heap_site_field; estimates, with sampling */
    uint64_t peak_number;        /* the ledger's, when the SITE_PEAK_ fields were set */
    uint32_t index;              /* its row in the capture */
    uint32_t stack;              /* `check` sets it: an index in its own table of stacks */
    int64_t written[HEAP_FIELD_COUNT];
};

struct mapped_range {
    uint64_t start, end;
    uint32_t site; /* 0 if an allocator mapped it */
};

/* Set `sample_interval`, and zero the rest. */
struct ledger {
    uint64_t sample_interval; /* mean bytes between samples, or 0 */

    VEC(struct ledger_site) sites; /* a site's number is its position plus one */
    struct live_blocks blocks[ALLOCATOR_LIMIT];
    VEC(struct mapped_range) mapped; /* sorted and disjoint */
    double live_bytes, peak_bytes, mapped_bytes;
    uint64_t peak_number;    /* counts the rises of `peak_bytes` */
    uint64_t last_address;   /* of the last allocation; 0 after a free */
    uint64_t lowest_address; /* of any block so far, or 0 */
    struct map resized;      /* by thread slot: the size and site of the block in its realloc */
    struct map remapped;     /* by thread slot: the site of the range in its mremap */
};

/* Returns the number of a new site, which is row `index` of the capture's sites. */
uint32_t ledger_add_site(struct ledger *ledger, uint32_t index);

/* Applies an event. `site` is from ledger_add_site, or 0. An allocation with site 0 is ignored. */
void ledger_take(struct ledger *ledger, const struct agent_event *event, uint32_t site);

/*
 * Counts a block in a pair of its site's figures: its size in `bytes_field`, and the block itself
 * in the field after that. With sampling, both are scaled up to estimates.
 */
void ledger_count_block(struct ledger *ledger, const struct block *block,
                        enum heap_site_field bytes_field);

/*
 * Returns the live block that contains `address`, and sets *start to the block's address. Returns
 * NULL if there is none. Blocks of an --allocator are not searched. It is slow, since each call
 * sorts all the blocks.
 */
const struct block *ledger_block_holding(struct ledger *ledger, uint64_t address, uint64_t *start);

/* Updates a site's SITE_PEAK_ fields, which are set lazily. Call it before reading them. */
void ledger_settle_peak(const struct ledger *ledger, struct ledger_site *site);

/*
 * Call it when an exec has replaced the process. It zeroes the live, mapped and leaked figures. It
 * keeps the tables of blocks as they are, so ledger_take must not be called afterwards.
 */
void ledger_zero_live_figures(struct ledger *ledger);

void ledger_free(struct ledger *ledger);
