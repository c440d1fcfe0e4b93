#include "profile/call_graph.h"

enum {
    LEAST_LINE_LIMIT = 100000,
    LINES_PER_FRAME = 2,
    UNCUT_DEPTH = 2 /* the entry, and one call from it */
};

/* The part of a branch's weight that lies at one node of the histogram's tree. */
struct strand {
    uint64_t weight;
    uint32_t node;
    bool goes_up;
    const uint32_t *route; /* the nodes to go down through, ended by 0; NULL to take every child */
};

static const struct call_node *node_at(const struct call_graph *graph, uint32_t id)
{
    return &graph->histogram->tree.nodes.items[id];
}

static void push_next_strands(struct call_graph *graph, const struct strand *strand)
{
    const struct call_node *node = node_at(graph, strand->node);

    if (strand->goes_up) {
        if (node_at(graph, node->parent)->frame)
            vec_push(&graph->scratch, (struct strand){strand->weight, node->parent, true, NULL});
    } else if (strand->route) {
        if (*strand->route)
            vec_push(&graph->scratch,
                     (struct strand){strand->weight, *strand->route, false, strand->route + 1});
    } else {
        for (uint32_t id = node->first_child; id; id = node_at(graph, id)->next_sibling)
            vec_push(&graph->scratch,
                     (struct strand){node_at(graph, id)->total.weight, id, false, NULL});
    }
}

static int compare_branches(const void *left_branch, const void *right_branch)
{
    const struct branch *left = left_branch, *right = right_branch;

    return COMPARE(right->weight, left->weight)
               ?: COMPARE(frame_label(left->frame), frame_label(right->frame));
}

/* Holds the child's index plus one while a branch grows, and 0 otherwise. */
static uint32_t *child_slot(struct call_graph *graph, const struct frame *frame)
{
    vec_extend(&graph->child_of_label, frame_label(frame) + 1);
    return &graph->child_of_label.items[frame_label(frame)];
}

/* Makes a child for each label among the scratch strands. */
static void grow(struct call_graph *graph, struct branch *branch)
{
    const size_t count = graph->scratch.count;
    AUTO_FREE uint32_t *child_of = memory_resize(NULL, count, sizeof(*child_of));

    for (size_t i = 0; i < count; i++) {
        uint32_t *slot = child_slot(graph, node_at(graph, graph->scratch.items[i].node)->frame);

        *slot = *slot ?: (uint32_t)++branch->child_count;
        child_of[i] = *slot - 1;
    }
    branch->children = arena_alloc(&graph->arena, branch->child_count * sizeof(struct branch));
    for (size_t i = 0; i < count; i++)
        branch->children[child_of[i]].strand_count++;
    for (size_t i = 0; i < count; i++) {
        const struct strand *strand = &graph->scratch.items[i];
        struct branch *child = &branch->children[child_of[i]];

        if (!child->strands) {
            child->strands = arena_alloc(&graph->arena, child->strand_count * sizeof(*strand));
            child->strand_count = 0;
            child->depth = branch->depth + 1;
        }
        child->frame = node_at(graph, strand->node)->frame;
        child->weight += strand->weight;
        child->strands[child->strand_count++] = *strand;
    }
    for (size_t i = 0; i < branch->child_count; i++)
        *child_slot(graph, branch->children[i].frame) = 0;
    if (branch->child_count > 1)
        qsort(branch->children, branch->child_count, sizeof(struct branch), compare_branches);
    branch->has_grown = true;
    graph->scratch.count = 0;
}

static struct strand strand_from_root(struct call_graph *graph, uint32_t leaf)
{
    size_t depth = 0;

    for (uint32_t id = leaf; node_at(graph, id)->frame; id = node_at(graph, id)->parent)
        depth++;

    uint32_t *route = arena_alloc(&graph->arena, (depth + 1) * sizeof(*route));

    for (uint32_t id = leaf; depth; id = node_at(graph, id)->parent)
        route[--depth] = id;
    return (struct strand){node_at(graph, leaf)->self.weight, route[0], false, route + 1};
}

struct branch *call_graph_trunk(struct call_graph *graph, const struct entry *entry, unsigned walks)
{
    const struct node_links *links = graph->histogram->links;
    struct branch *trunk = arena_alloc(&graph->arena, sizeof(*trunk));

    for (uint32_t id = entry->first_call; id; id = links[id].next_call) {
        const struct call_node *node = node_at(graph, id);
        uint64_t below = node->total.weight - node->self.weight;

        if (walks & WALK_CALLEES && below)
            vec_push(&graph->scratch, (struct strand){below, id, false, NULL});
        /* The callees already hold the entry's own samples in inlined and recursive calls. */
        if (walks == (WALK_CALLEES | WALK_ROOTS_TO_SELF) && node->self.samples)
            vec_push(&graph->scratch, strand_from_root(graph, id));
        if (walks & WALK_CALLERS)
            vec_push(&graph->scratch, (struct strand){node->total.weight, id, true, NULL});
    }
    for (uint32_t id = entry->first_leaf; id; id = links[id].next_leaf) {
        if (walks == WALK_ROOTS_TO_SELF)
            vec_push(&graph->scratch, strand_from_root(graph, id));
        if (walks & WALK_SELF_CALLERS)
            vec_push(&graph->scratch,
                     (struct strand){node_at(graph, id)->self.weight, id, true, NULL});
    }
    trunk->weight = vec_sum(strand, &graph->scratch, strand->weight);
    grow(graph, trunk);
    return trunk;
}

void call_graph_grow(struct call_graph *graph, struct branch *branch)
{
    if (branch->has_grown)
        return;
    for (size_t i = 0; i < branch->strand_count; i++)
        push_next_strands(graph, &branch->strands[i]);
    grow(graph, branch);
}

/* The frames of all distinct stacks. */
static uint64_t count_frames(const struct call_tree *tree)
{
    AUTO_FREE uint32_t *depths = memory_alloc(tree->nodes.count, sizeof(*depths));
    uint64_t frames = 0;

    for (size_t id = 1; id < tree->nodes.count; id++) {
        depths[id] = depths[tree->nodes.items[id].parent] + 1;
        frames += tree->nodes.items[id].self.samples ? depths[id] : 0;
    }
    return frames;
}

bool call_graph_is_too_long(struct call_graph *graph, uint64_t lines)
{
    if (lines < LEAST_LINE_LIMIT)
        return false;
    if (!graph->line_limit)
        graph->line_limit =
            LEAST_LINE_LIMIT + LINES_PER_FRAME * count_frames(&graph->histogram->tree);
    return lines >= graph->line_limit;
}

bool call_graph_cuts(struct call_graph *graph, const struct branch *branch)
{
    bool cuts = branch->depth >= UNCUT_DEPTH && call_graph_is_too_long(graph, graph->lines_printed);

    graph->was_cut |= cuts;
    return cuts;
}

void call_graph_clear(struct call_graph *graph)
{
    arena_reset(&graph->arena);
}

void call_graph_free(struct call_graph *graph)
{
    arena_free(&graph->arena);
    vec_free(&graph->scratch);
    vec_free(&graph->child_of_label);
}
