#include "symbols/host/inline_tree.h"

#include "base/io/file.h"
#include "base/text.h"
#include "symbols/host/die.h"

enum {
    DEPTH_LIMIT = 256
};

/* Nearly all code is described at the top or in a namespace, which spares a walk through types. */
static void find_functions(struct inline_tree *tree, Dwarf_Die *parent, bool is_thorough,
                           unsigned depth)
{
    Dwarf_Die die;

    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_subprogram &&
            range_index_add_die(&tree->index, &die, tree->functions.count))
            vec_push(&tree->functions, (struct tree_function){.die = die});
        if (depth < DEPTH_LIMIT && (is_thorough || tag == DW_TAG_namespace || tag == DW_TAG_module))
            find_functions(tree, &die, is_thorough, depth + 1);
    }
}

/* From a method to the type that `this` points to. */
static bool find_class(Dwarf_Die *die)
{
    return die_follow(die, DW_AT_object_pointer, die) && die_follow(die, DW_AT_type, die) &&
           dwarf_peel_type(die, die) == 0 && die_follow(die, DW_AT_type, die) &&
           dwarf_peel_type(die, die) == 0;
}

/* GCC mangles no name that is private to a file, and then every lambda is just operator(). */
static const char *qualify(struct inline_tree *tree, Dwarf_Die die, const char *name)
{
    int line;

    if (!find_class(&die))
        return name;

    const char *class_name = die_name(&die);

    if (class_name)
        return arena_format(&tree->arena, "%s::%s", class_name, name);
    dwarf_file_lines(tree->file);

    const char *file = dwarf_decl_file(&die);

    if (!file || dwarf_decl_line(&die, &line) < 0 || !text_starts_with(name, "operator()"))
        return name;
    return arena_format(&tree->arena, "{lambda at %s:%d}::%s", path_name(file), line, name);
}

static const char *callee_name(struct inline_tree *tree, Dwarf_Die *die)
{
    const char *mangled =
        die_text(die, DW_AT_linkage_name) ?: die_text(die, DW_AT_MIPS_linkage_name);
    const char *name = mangled ? NULL : die_name(die);

    return name ? qualify(tree, *die, name) : mangled;
}

static const struct inlined_call *add_call(struct inline_tree *tree, struct tree_function *function,
                                           Dwarf_Die *die, const struct inlined_call *caller)
{
    struct inlined_call *call = arena_alloc(&tree->arena, sizeof(*call));
    Dwarf_Addr base, start, end;

    *call = (struct inlined_call){caller,
                                  callee_name(tree, die),
                                  {(uint32_t)die_number(die, DW_AT_call_file, UINT32_MAX),
                                   (uint32_t)die_number(die, DW_AT_call_line, 0)}};
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        vec_push(&function->ranges, (struct inlined_range){start, end, call});
    return call;
}

static void read_calls(struct inline_tree *tree, struct tree_function *function, Dwarf_Die *parent,
                       const struct inlined_call *caller, unsigned depth)
{
    Dwarf_Die die;

    if (depth == DEPTH_LIMIT)
        return;
    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_inlined_subroutine)
            read_calls(tree, function, &die, add_call(tree, function, &die, caller), depth + 1);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                 tag == DW_TAG_catch_block)
            read_calls(tree, function, &die, caller, depth + 1);
    }
}

struct tree_function *inline_tree_function(struct inline_tree *tree, uint64_t address)
{
    size_t number;

    while (!range_index_find(&tree->index, address, &number)) {
        if (tree->has_all_functions)
            return NULL;
        find_functions(tree, &tree->root, tree->has_outer_functions, 0);
        range_index_sort(&tree->index);
        tree->has_all_functions = tree->has_outer_functions;
        tree->has_outer_functions = true;
    }
    return &tree->functions.items[number];
}

const struct inlined_call *inline_tree_find(struct inline_tree *tree, uint64_t address)
{
    struct tree_function *function = inline_tree_function(tree, address);

    if (!function)
        return NULL;
    if (!function->is_read)
        read_calls(tree, function, &function->die, NULL, 0);
    function->is_read = true;
    for (size_t i = function->ranges.count; i > 0; i--) {
        const struct inlined_range *range = &function->ranges.items[i - 1];

        if (address >= range->start && address < range->end)
            return range->call;
    }
    return NULL;
}

void inline_tree_free(struct inline_tree *tree)
{
    vec_each (function, &tree->functions)
        vec_free(&function->ranges);
    vec_free(&tree->functions);
    range_index_free(&tree->index);
    arena_free(&tree->arena);
}
