/*
 * The tree behind a flame graph: stacks merged by frame name. Unlike a call_tree it needs no
 * capture, so it can also hold folded text, or two profiles to compare.
 */
#pragma once

#include "profile/profile.h"

enum code_kind {
    CODE_PROGRAM,
    CODE_LIBRARY,
    CODE_KERNEL,
    CODE_JIT,
    CODE_THREAD,  /* not code: a thread's name, at the root of its stacks */
    CODE_WAITING, /* why a thread was off the CPU, and who woke it */
    CODE_UNKNOWN,
    CODE_KIND_COUNT
};

struct flame_label {
    const char *name;   /* clean */
    const char *module; /* clean; "" if there is none */
    enum code_kind kind;

    bool is_unnamed; /* the name is a module and an offset */
    uint64_t build;  /* if unnamed, a hash of the module's build-id or code; or 0 */

    const char *parameters; /* as in struct symbol; NULL means "" */
    const char *whole_name; /* set by flame_tree_shorten, to what `name` was */
};

/* A step is one frame of a path: label id << STEP_LABEL_SHIFT, ORed with these marks. */
enum {
    STEP_GUESSED = 1,
    STEP_INLINED = 2,
    STEP_LABEL_SHIFT = 2
};

enum flame_side {
    FLAME_CURRENT,
    FLAME_BASE,
    FLAME_SIDE_COUNT
};

struct flame_amount {
    double weight;
    uint64_t samples; /* 0 where they are unknown or mean nothing */
};

/* Node 0 is the root. Its `step` is unused. */
struct flame_node {
    uint32_t parent; /* always a lower number */
    uint32_t step;
    uint32_t depth;
    struct flame_amount self[FLAME_SIDE_COUNT]; /* the caller adds to these */
};

struct flame_options {
    bool is_inverted; /* paths start at the leaf function, not at the root */
    bool omits_threads;

    /*
     * Set it to compare two profiles. Unnamed code then gets a `build`, so it matches only within
     * one build. A function's name includes its parameters only if it is overloaded.
     */
    bool tells_builds_apart;
};

struct flame_tree {
    struct flame_options options;
    VEC(struct flame_label) labels;
    VEC(struct flame_node) nodes;

    struct intern strings;
    struct intern label_keys;
    struct map children;
    struct map overloaded_names; /* those with several lists of parameters in one profile */
    struct short_names short_names;
    VEC(uint32_t) path;
};

void flame_tree_init(struct flame_tree *tree, struct flame_options options);
void flame_tree_free(struct flame_tree *tree);

/* Finds or adds a label. Its texts are copied. */
uint32_t flame_tree_label(struct flame_tree *tree, struct flame_label label);

/*
 * Push a path's steps root first, even for an inverted tree. flame_tree_end_path returns the last
 * node and starts a new path. An inverted path drops the inlined frames at its leaf.
 */
void flame_tree_push(struct flame_tree *tree, uint32_t label, unsigned marks);
uint32_t flame_tree_end_path(struct flame_tree *tree);

/*
 * Adds the paths of the rows of `series`, which may be ANY_SERIES, but no amounts. Returns a node
 * for each of the profile's rows, or 0 for a row of another series. Free the result.
 */
uint32_t *flame_tree_add_rows(struct flame_tree *tree, const struct profile *profile,
                              uint32_t series);

/* Call it once, after the last path. It replaces each label's name with the one to show. */
void flame_tree_shorten(struct flame_tree *tree, bool wants_full_names);

/* The node whose Self includes `node`'s: the nearest at or above it that is not inlined. */
uint32_t flame_tree_holder(const struct flame_tree *tree, uint32_t node);

/* Returns the node ids in preorder, with siblings sorted by name. Free the result. */
uint32_t *flame_tree_order(const struct flame_tree *tree);
