/* Stacks merged from their roots, so that a call path is one node however often it was sampled. */
#pragma once

#include "profile/stacks.h"

struct tally {
    uint64_t samples;
    uint64_t weight;
};

static inline void tally_add(struct tally *sum, struct tally more)
{
    sum->samples += more.samples;
    sum->weight += more.weight;
}

/* Node 0 is the parent of the roots. As a child or sibling, 0 means none. */
struct call_node {
    const struct frame *frame; /* any of the frames merged here; NULL for node 0 and the roots */
    uint32_t parent;           /* always a lower number */
    uint32_t first_child;      /* siblings are in no useful order */
    uint32_t next_sibling;
    uint32_t key;       /* unique among its siblings */
    uint32_t root_key;  /* the key of the root above it */
    struct tally self;  /* stacks that end here */
    struct tally total; /* stacks that end here or below */
};

/* A cached lookup: following `site` from node `from` leads to node `to`. */
struct call_step {
    uint32_t from, site, to;
};

/* Set `stacks` and `splits_lines`, and zero the rest. The first call_tree_root adds node 0. */
struct call_tree {
    struct stack_table *stacks;
    bool splits_lines; /* a node is then one line of a function, not all of it */

    VEC(struct call_node) nodes;
    struct map children; /* by parent and key; an only child is not listed */
    struct intern lines;
    VEC(struct call_step) recent; /* the path of the last stack, which the next mostly shares */
};

/* Returns the root node for a key that the caller chooses, such as a task. Adds it if it is new. */
uint32_t call_tree_root(struct call_tree *tree, uint32_t key);

/* Adds a stack under the node `root`, and returns the leaf's node. It may reallocate `nodes`. */
uint32_t call_tree_add(struct call_tree *tree, uint32_t root, uint32_t stack, struct tally tally);

/* A small id, shared by the frames that a call graph shows as one. */
static inline uint32_t frame_label(const struct frame *frame)
{
    return frame->function << 2 | (uint32_t)frame->is_inlined << 1 | frame->is_guess;
}

void call_tree_free(struct call_tree *tree);
