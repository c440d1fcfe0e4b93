/*
 * A profile's samples, grouped by sort keys. As in perf, inlined code counts for the symbol that
 * contains it. With the srcline key, it counts for its own line and function.
 */
#pragma once

#include "profile/call_tree.h"
#include "profile/profile.h"
#include "profile/sort_order.h"

struct histogram_options {
    struct sort_order order;
    uint32_t series;           /* the series that ranks the entries and supplies the stacks */
    bool ignores_other_series; /* leave their `self` at zero */
    bool follows_stacks;       /* build `tree`, for Children and call graphs */
    bool ranks_by_total;       /* rank by Children, not Self; needs follows_stacks */

    /* With `has_tid`, only thread `tid` counts. Unless `module` is NULL, only its frames count. */
    bool has_tid;
    int32_t tid;
    const struct module *module;
};

/* One row of a report: the samples that have equal values of all the sort keys. */
struct entry {
    uint32_t id;

    /* From one of its samples. Its other samples may differ, except in the sort keys. */
    uint32_t task; /* the task of its heaviest profile_row */
    int32_t cpu;
    const struct frame *frame;

    struct tally *self;            /* by series */
    struct paused_weights *paused; /* by series; NULL without throttling */

    /*
     * Children: the samples of `options.series` in the entry and its callees. Without
     * `follows_stacks`, it equals Self.
     */
    struct tally total;

    uint64_t task_weight; /* private, as are the fields below */
    uint64_t rank_weight;
    uint32_t open_calls;
    uint32_t first_call, first_leaf; /* lists of nodes, through struct node_links */
};

/* What a histogram adds to a node of its call tree. 0 ends a list. */
struct node_links {
    struct entry *entry; /* NULL for a node that the options leave out */
    uint32_t next_call;  /* the entry's next node, leaving out recursive calls */
    uint32_t next_leaf;  /* the next node whose Self counts for the same entry */
};

typedef VEC(struct entry *) entry_vec;

struct histogram {
    struct profile *profile;
    struct histogram_options options;

    entry_vec entries;                    /* by id */
    entry_vec ranked;                     /* entries with samples of the series, heaviest first */
    struct tally *totals;                 /* by series: the sum of `self` over the entries */
    struct paused_weights *paused_totals; /* by series; NULL without throttling */

    struct call_tree tree;
    struct node_links *links; /* by node */

    struct intern keys;
    struct map last_tasks; /* as in struct sort_input */
    struct arena arena;
};

/* Overwrites `histogram`. The profile must not change while the histogram is in use. */
void histogram_build(struct histogram *histogram, struct profile *profile,
                     const struct histogram_options *options);

/*
 * Replaces `ranked` with the entries that have own samples of any series. They are ordered by their
 * Self in the first series. Ties are broken by the second series, and so on.
 */
void histogram_rank_across_series(struct histogram *histogram);

const struct function *entry_function(const struct histogram *histogram, const struct entry *entry);
struct sort_input entry_sort_input(const struct histogram *histogram, const struct entry *entry);

/*
 * Returns the thread that gives the entry the most weight. If `through` is not NULL, only stacks
 * that contain that frame's function count.
 */
const struct task *entry_busiest_thread(const struct histogram *histogram,
                                        const struct entry *entry, const struct frame *through);

/* Appends the entry's cell in the column of `key`, as clean text. */
void entry_append_label(const struct histogram *histogram, const struct entry *entry,
                        enum sort_key key, struct buffer *text);

void histogram_free(struct histogram *histogram);
