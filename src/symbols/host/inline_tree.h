/* The inlined calls of one compilation unit. Each function is read on first use. */
#pragma once

#include "symbols/host/dwarf_file.h"
#include "symbols/host/line_table.h"

struct inlined_call {
    const struct inlined_call *caller; /* NULL if called by the outermost function */
    const char *callee;                /* the linkage name, or else the plain one; or NULL */
    struct line_place place;           /* of the call */
};

struct inlined_range {
    uint64_t start, end;
    const struct inlined_call *call;
};

struct tree_function {
    Dwarf_Die die;
    bool is_read;
    VEC(struct inlined_range) ranges; /* an inner call comes after the calls around it */
};

/* Set `file`, `root`, which is the unit's DIE, and `index.code_start`, and zero the rest. */
struct inline_tree {
    struct dwarf_file *file;
    Dwarf_Die root;
    VEC(struct tree_function) functions;
    struct range_index index;
    bool has_outer_functions, has_all_functions;
    struct arena arena;
};

/* The function at an ELF address, or NULL. The pointer is good until the tree is next used. */
struct tree_function *inline_tree_function(struct inline_tree *tree, uint64_t address);

/* The innermost inlined call at an ELF address, or NULL. It lives as long as the tree. */
const struct inlined_call *inline_tree_find(struct inline_tree *tree, uint64_t address);

void inline_tree_free(struct inline_tree *tree);
