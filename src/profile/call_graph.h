/* The callers and callees of a histogram entry, as a tree that is built on demand. */
#pragma once

#include "profile/histogram.h"

/* WALK_CALLEES and WALK_ROOTS_TO_SELF may be combined. Use each of the others alone. */
enum graph_walk {
    WALK_CALLEES = 1,       /* from the entry down, for the samples in its callees */
    WALK_ROOTS_TO_SELF = 2, /* from the roots down to the entry, for its own samples */
    WALK_CALLERS = 4,       /* from the entry up, for all its samples */
    WALK_SELF_CALLERS = 8,  /* from the entry up, for its own samples */
};

struct branch {
    const struct frame *frame; /* NULL for the trunk */
    uint64_t weight;
    uint32_t depth; /* 0 for the trunk */

    bool has_grown;
    struct branch *children; /* heaviest first; set by call_graph_grow */
    size_t child_count;
    struct strand *strands; /* private */
    size_t strand_count;
};

/* Set `histogram`, which must be built with `follows_stacks`, and zero the rest. */
struct call_graph {
    const struct histogram *histogram;

    uint64_t lines_printed; /* the caller must count its output here, over all entries */
    uint64_t line_limit;    /* computed on demand; zero it when `histogram` changes */
    bool was_cut;           /* some branch's children were skipped */

    VEC(struct strand) scratch;
    VEC(uint32_t) child_of_label;
    struct arena arena;
};

/*
 * Returns the trunk, already grown. Its children are the entry's own frame, or with
 * WALK_ROOTS_TO_SELF the outermost frames. Branches live until the graph is cleared or freed.
 */
struct branch *call_graph_trunk(struct call_graph *graph, const struct entry *entry,
                                unsigned walks);

/* Builds the branch's children, unless it has them already. */
void call_graph_grow(struct call_graph *graph, struct branch *branch);

/*
 * Whether `lines` of output reach a limit that is linear in the size of the profile. Without a
 * limit, the graphs of all entries together grow with the square of the stack depth.
 */
bool call_graph_is_too_long(struct call_graph *graph, uint64_t lines);

/*
 * Whether a printer should skip the branch's children. Once `lines_printed` reaches the limit, only
 * an entry's direct callers or callees are shown. Sets `was_cut` whenever it returns true.
 */
bool call_graph_cuts(struct call_graph *graph, const struct branch *branch);

/* Frees the branches. The graph can be used again, and keeps `lines_printed`. */
void call_graph_clear(struct call_graph *graph);
void call_graph_free(struct call_graph *graph);
