#include "view/terminal/outline.h"

static uint64_t extend_id(uint64_t id, const char *name)
{
    for (; *name; name++)
        id = hash_mix(id + (unsigned char)*name);
    return hash_mix(id + 1);
}

/* The module tells apart functions that share a name, such as main. */
static uint64_t add_module_to_id(const struct outline *outline, uint64_t id,
                                 const struct frame *frame)
{
    return hash_mix(id + report_frame_module(outline->report, frame)->id);
}

/* Adds the row, and returns whether it is open. */
static bool add_row(struct outline *outline, struct outline_row row, bool opens_by_default,
                    bool is_unfolding)
{
    if (row.can_open && is_unfolding)
        outline_set_open(outline, &row, true);

    const struct map_entry *choice = map_find(&outline->choices, row.id);

    row.is_open = row.can_open && (choice ? choice->number : opens_by_default);
    vec_push(&outline->rows, row);
    return row.is_open;
}

static size_t count_shown(struct outline *outline, struct branch *branch)
{
    const struct report *report = outline->report;

    return report_count_branches(report, &outline->graph, branch, report->options.least_share);
}

static struct outline_row branch_row(struct outline *outline, const struct outline_row *parent,
                                     const struct branch *branch)
{
    outline->text.size = 0;
    report_append_frame(outline->report, branch->frame, &outline->text);

    uint64_t id = extend_id(parent->id, buffer_text(&outline->text));

    return (struct outline_row){.id = add_module_to_id(outline, id, branch->frame),
                                .entry = parent->entry,
                                .frame = branch->frame,
                                .share = -1,
                                .depth = parent->depth + 1};
}

/*
 * Adds the rows under a branch. A chain of frames that all its samples pass through comes first,
 * without shares. Then come the branches that it forks into.
 */
// NOLINTNEXTLINE(misc-no-recursion): once for each fork, and stacks have a depth limit
static void add_below(struct outline *outline, struct outline_row parent, struct branch *branch,
                      bool is_unfolding)
{
    const struct report *report = outline->report;

    while (!parent.heading && count_shown(outline, branch) == 1 &&
           branch->children[0].weight == branch->weight) {
        struct outline_row row = branch_row(outline, &parent, branch = &branch->children[0]);

        add_row(outline, row, false, false);
        parent.id = row.id;
    }
    for (size_t i = 0, shown = count_shown(outline, branch); i < shown; i++) {
        struct branch *child = &branch->children[i];
        struct outline_row row = branch_row(outline, &parent, child);

        row.share = report_branch_share(report, branch, child);
        row.can_open = count_shown(outline, child);

        bool unfolds = row.id == outline->unfolding ||
                       (is_unfolding && row.share >= report->options.least_graph_share);

        if (add_row(outline, row, false, unfolds))
            add_below(outline, row, child, unfolds);
    }
}

/*
 * Adds one tree, of callers or of callees, under an entry. `heading` is used if the tree's only
 * root is the entry's function, which is then left out. Otherwise `whole_heading` is used.
 */
static void add_walk(struct outline *outline, const struct outline_row *parent, unsigned walk,
                     const char *heading, const char *whole_heading, bool is_unfolding)
{
    struct branch *branch = call_graph_trunk(&outline->graph, parent->entry, walk);
    struct outline_row row = {.id = hash_mix(parent->id + walk),
                              .entry = parent->entry,
                              .frame = parent->frame,
                              .heading = whole_heading,
                              .share = -1,
                              .depth = 1,
                              .can_open = true};

    if (heading && branch->child_count == 1 &&
        branch->children[0].frame->function == parent->frame->function) {
        branch = &branch->children[0];
        row.heading = heading;
    }
    is_unfolding |= row.id == outline->unfolding;
    if (count_shown(outline, branch) && add_row(outline, row, true, is_unfolding))
        add_below(outline, row, branch, is_unfolding);
}

static void add_walks(struct outline *outline, const struct outline_row *row, bool is_unfolding)
{
    static const char leaf_first[] = "stacks, leaf first", root_first[] = "stacks, root first";
    const struct histogram_options *options = &outline->report->options.histogram;
    bool is_code = sort_order_splits_functions(&options->order);

    if (is_code && options->ranks_by_total) {
        add_walk(outline, row, WALK_CALLERS, "called by", leaf_first, is_unfolding);
        add_walk(outline, row, WALK_CALLEES, "calls", root_first, is_unfolding);
    } else if (outline->report->options.graph_order == GRAPH_CALLER) {
        add_walk(outline, row, WALK_ROOTS_TO_SELF, NULL, root_first, is_unfolding);
    } else {
        add_walk(outline, row, WALK_SELF_CALLERS, is_code ? "called by" : NULL, leaf_first,
                 is_unfolding);
    }
}

static void add_entry(struct outline *outline, const struct entry *entry, const char *search,
                      bool searches_all_columns)
{
    const struct report *report = outline->report;
    const struct sort_order *order = &report->options.histogram.order;
    struct outline_row row = {.entry = entry,
                              .frame = entry->frame,
                              .can_open = report->options.graph_order != GRAPH_NONE};
    bool is_found = !*search;

    for (size_t i = 0; i < order->count; i++) {
        outline->text.size = 0;
        entry_append_label(&report->histogram, entry, order->keys[i], &outline->text);
        row.id = extend_id(row.id, buffer_text(&outline->text));
        is_found = is_found || ((searches_all_columns || order->keys[i] == SORT_SYMBOL) &&
                                strcasestr(buffer_text(&outline->text), search));

        /* Search the full name too, since the label may be shortened. */
        is_found =
            is_found || (order->keys[i] == SORT_SYMBOL &&
                         strcasestr(entry_function(&report->histogram, entry)->name, search));
    }
    if (sort_order_has(order, SORT_SYMBOL) || sort_order_has(order, SORT_MODULE))
        row.id = add_module_to_id(outline, row.id, row.frame);

    bool is_unfolding = row.id == outline->unfolding;
    bool opens =
        outline->opens_entries && !call_graph_is_too_long(&outline->graph, outline->rows.count);

    if (is_found && add_row(outline, row, opens, is_unfolding))
        add_walks(outline, &row, is_unfolding);
    call_graph_clear(&outline->graph);
}

void outline_build(struct outline *outline, const struct report *report, const char *search)
{
    outline->report = report;
    outline->graph.histogram = &report->histogram;
    outline->graph.line_limit = 0;
    outline->rows.count = 0;
    vec_each (entry, &report->histogram.ranked)
        add_entry(outline, *entry, search, false);

    /*
     * Search the other columns only if no symbol matched. Otherwise a search for "parse" would keep
     * every row of a program called "parser".
     */
    if (!outline->rows.count) {
        vec_each (entry, &report->histogram.ranked)
            add_entry(outline, *entry, search, true);
    }
    outline->unfolding = 0;
}

void outline_set_open(struct outline *outline, const struct outline_row *row, bool is_open)
{
    map_put(&outline->choices, row->id)->number = is_open;
}

void outline_set_all_open(struct outline *outline, bool is_open)
{
    map_free(&outline->choices);
    outline->opens_entries = is_open;
}

void outline_free(struct outline *outline)
{
    vec_free(&outline->rows);
    map_free(&outline->choices);
    call_graph_free(&outline->graph);
    buffer_free(&outline->text);
}
