/* A function's basic blocks, dominators and loops. A "line" is an index in its disassembly. */
#pragma once

#include "symbols/host/disassembly.h"

enum {
    NO_INDEX = UINT32_MAX,

    /*
     * Block 0 is the root of the graph. It leads to ENTRY_BLOCK and to any code that the entry does
     * not reach. ENTRY_BLOCK leads to the function's first instruction. Neither of the two has
     * lines.
     */
    ENTRY_BLOCK = 1
};

typedef VEC(uint32_t) index_vec;

struct block {
    uint32_t first, end; /* lines; `end` is one past the last */
    index_vec predecessors, successors;
    uint32_t dominator; /* the immediate one */
    uint32_t loop;      /* the innermost, or NO_INDEX */
    index_vec cycle;    /* if back edges lead here: this block and the others in their cycles */
};

struct loop {
    uint32_t header;                 /* the block that each iteration starts with */
    uint32_t parent;                 /* or NO_INDEX */
    uint32_t line_count;             /* inner loops included */
    bool has_inner_loops, has_calls; /* calls in inner loops do not count */
};

struct control_flow {
    VEC(struct block) blocks; /* in reverse postorder, so only back edges lead to lower numbers */
    VEC(struct loop) loops;   /* an inner loop comes before the loops around it */
    index_vec block_of_line;  /* NO_INDEX for data and padding */
};

/* False if the code is empty, or has too many blocks or edges to analyse. Free `flow` even then. */
bool control_flow_build(struct control_flow *flow, const struct disassembly *code);
void control_flow_free(struct control_flow *flow);

bool block_dominates(const struct control_flow *flow, uint32_t upper, uint32_t lower);
bool loop_holds(const struct control_flow *flow, uint32_t loop, uint32_t block);

/* Whether every iteration runs the block. */
bool loop_always_runs(const struct control_flow *flow, uint32_t loop, uint32_t block);

/* The line that holds an ELF address. 0 if it is below the function; `lines.count` if above. */
uint32_t line_at(const struct disassembly *code, uint64_t address);
