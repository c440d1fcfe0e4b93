#include "profile/histogram.h"

/* The first `size` bytes of `values` tell entries apart. */
struct entry_key {
    struct sort_value values[SORT_KEY_COUNT];
    size_t size;
};

/* Who ran, and where: what a root of the tree stands for. */
struct context {
    uint32_t task;
    int32_t cpu;
    uint64_t weight;
};

typedef VEC(struct context) context_vec;
typedef VEC(uint32_t) node_vec;

static struct sort_input input_of(const struct histogram *histogram, struct context context,
                                  const struct frame *frame)
{
    return (struct sort_input){&histogram->profile->tasks.items[context.task], context.cpu, frame,
                               histogram->profile->stacks, &histogram->last_tasks};
}

/* Without a frame, only the keys of the thread and the CPU count. */
static void make_key(const struct histogram *histogram, struct context context,
                     const struct frame *frame, struct entry_key *key)
{
    const struct sort_order *order = &histogram->options.order;
    struct sort_input input = input_of(histogram, context, frame);
    size_t count = 0;

    for (size_t i = 0; i < order->count; i++) {
        if (frame || !sort_keys[order->keys[i]].needs_frame)
            key->values[count++] = sort_keys[order->keys[i]].value(&input);
    }
    key->size = count * sizeof(*key->values);
}

static uint32_t intern_key(const struct histogram *histogram, struct intern *keys,
                           struct context context, const struct frame *frame)
{
    struct entry_key key;

    make_key(histogram, context, frame, &key);
    return intern_bytes(keys, key.values, key.size);
}

static struct paused_weights *make_paused_weights(struct histogram *histogram)
{
    const struct profile *profile = histogram->profile;

    if (!profile->paused.count)
        return NULL;
    return arena_alloc(&histogram->arena, profile->series.count * sizeof(struct paused_weights));
}

/* NULL if the frame is not in the module that was asked for. */
static struct entry *find_entry(struct histogram *histogram, struct context context,
                                const struct frame *frame)
{
    const struct module *wanted = histogram->options.module;

    if (wanted && histogram->profile->stacks->sites.items[frame->site].module != wanted)
        return NULL;

    uint32_t id = intern_key(histogram, &histogram->keys, context, frame);

    if (id == histogram->entries.count) {
        struct entry *entry = arena_alloc(&histogram->arena, sizeof(*entry));
        size_t tallies_size = histogram->profile->series.count * sizeof(struct tally);

        *entry = (struct entry){.id = id, .task = context.task, .cpu = context.cpu, .frame = frame};
        entry->self = arena_alloc(&histogram->arena, tallies_size);
        entry->paused = make_paused_weights(histogram);
        vec_push(&histogram->entries, entry);
    }
    return histogram->entries.items[id];
}

static void add_own_samples(struct histogram *histogram, const struct profile_row *row)
{
    const struct profile *profile = histogram->profile;
    struct stack_table *stacks = profile->stacks;
    size_t index = (size_t)(row - profile->rows.items), count;
    const struct frame *frames =
        stack_table_frames(stacks, stack_table_get(stacks, row->key.stack).sites[0], &count);
    const struct frame *frame = &frames[histogram->tree.splits_lines ? 0 : count - 1];
    struct entry *entry =
        find_entry(histogram, (struct context){row->key.task, row->key.cpu, 0}, frame);
    struct tally tally = {row->samples, row->weight};

    if (!entry)
        return;
    tally_add(&entry->self[row->key.series], tally);
    tally_add(&histogram->totals[row->key.series], tally);
    if (index < profile->paused.count) {
        paused_weights_add(&entry->paused[row->key.series], profile->paused.items[index]);
        paused_weights_add(&histogram->paused_totals[row->key.series],
                           profile->paused.items[index]);
    }
    if (row->key.series == histogram->options.series && row->weight > entry->task_weight) {
        entry->task = row->key.task;
        entry->task_weight = row->weight;
    }
}

static void add_stack(struct histogram *histogram, const struct profile_row *row,
                      struct intern *context_keys, context_vec *contexts)
{
    struct context context = {row->key.task, row->key.cpu, row->weight};
    uint32_t id = intern_key(histogram, context_keys, context, NULL);

    vec_extend(contexts, id + 1);
    if (context.weight >= contexts->items[id].weight)
        contexts->items[id] = context;
    call_tree_add(&histogram->tree, call_tree_root(&histogram->tree, id), row->key.stack,
                  (struct tally){row->samples, row->weight});
}

/* The entry that add_own_samples chose for stacks that end at `id`. */
static struct entry *leaf_owner(const struct histogram *histogram, uint32_t id)
{
    const struct call_node *nodes = histogram->tree.nodes.items;

    while (!histogram->tree.splits_lines && nodes[id].frame && nodes[id].frame->is_inlined)
        id = nodes[id].parent;
    return histogram->links[id].entry;
}

/* Nodes with the same key and root share an entry, so `last_of_key` saves most look-ups. */
static struct entry *entry_of_node(struct histogram *histogram, const context_vec *contexts,
                                   node_vec *last_of_key, uint32_t id)
{
    const struct call_node *nodes = histogram->tree.nodes.items;

    vec_extend(last_of_key, (size_t)nodes[id].key + 1);

    uint32_t last = last_of_key->items[nodes[id].key];

    if (last && nodes[last].root_key == nodes[id].root_key)
        return histogram->links[last].entry;
    last_of_key->items[nodes[id].key] = id;
    return find_entry(histogram, contexts->items[nodes[id].root_key], nodes[id].frame);
}

static void enter_node(struct histogram *histogram, uint32_t id)
{
    const struct call_node *node = &histogram->tree.nodes.items[id];
    struct node_links *links = &histogram->links[id];

    if (!links->entry)
        return;
    /* A recursive call is already counted in the outermost one. */
    if (links->entry->open_calls++ == 0) {
        tally_add(&links->entry->total, node->total);
        links->next_call = links->entry->first_call;
        links->entry->first_call = id;
    }

    struct entry *owner = node->self.samples ? leaf_owner(histogram, id) : NULL;

    if (owner) {
        links->next_leaf = owner->first_leaf;
        owner->first_leaf = id;
    }
}

/* Depth first, without recursion: stacks can be thousands of frames deep. */
static void add_totals(struct histogram *histogram, const context_vec *contexts)
{
    const struct call_node *nodes = histogram->tree.nodes.items;
    AUTO_FREE node_vec last_of_key = {0};

    histogram->links = memory_alloc(histogram->tree.nodes.count, sizeof(*histogram->links));
    for (uint32_t id = nodes[0].first_child; id;) {
        if (nodes[id].frame)
            histogram->links[id].entry = entry_of_node(histogram, contexts, &last_of_key, id);
        enter_node(histogram, id);

        uint32_t next = nodes[id].first_child;

        for (; !next && id; id = nodes[id].parent) {
            if (histogram->links[id].entry)
                histogram->links[id].entry->open_calls--;
            next = nodes[id].next_sibling;
        }
        id = next;
    }
}

/* Among equals a caller comes before what it calls, since its node has the lower number. */
static int compare_entries(const void *left_entry, const void *right_entry)
{
    const struct entry *left = *(struct entry *const *)left_entry;
    const struct entry *right = *(struct entry *const *)right_entry;

    return COMPARE(right->rank_weight, left->rank_weight)
               ?: COMPARE(left->first_call, right->first_call) ?: COMPARE(left->id, right->id);
}

static void rank_entries(struct histogram *histogram)
{
    const struct histogram_options *options = &histogram->options;

    vec_each (slot, &histogram->entries) {
        struct entry *entry = *slot;

        if (!options->follows_stacks)
            entry->total = entry->self[options->series];

        struct tally tally = options->ranks_by_total ? entry->total : entry->self[options->series];

        entry->rank_weight = tally.weight;
        if (tally.samples)
            vec_push(&histogram->ranked, entry);
    }
    vec_sort(&histogram->ranked, compare_entries);
}

void histogram_build(struct histogram *histogram, struct profile *profile,
                     const struct histogram_options *options)
{
    AUTO_FREE_WITH(intern_free) struct intern context_keys = {0};
    AUTO_FREE context_vec contexts = {0};

    *histogram = (struct histogram){.profile = profile, .options = *options};
    histogram->tree.stacks = profile->stacks;
    histogram->tree.splits_lines = sort_order_has(&options->order, SORT_SRCLINE);
    histogram->totals =
        arena_alloc(&histogram->arena, profile->series.count * sizeof(struct tally));
    histogram->paused_totals = make_paused_weights(histogram);
    vec_each (task, &profile->tasks)
        map_put(&histogram->last_tasks, (uint32_t)task->tid)->pointer = task;
    if (options->follows_stacks) /* a stack adds several nodes, and growing would copy them all */
        vec_reserve(&histogram->tree.nodes, MIN(8 * profile->rows.count, 128 * KIB));

    vec_each (row, &profile->rows) {
        if (options->ignores_other_series && row->key.series != options->series)
            continue;
        if (options->has_tid && profile->tasks.items[row->key.task].tid != options->tid)
            continue;
        add_own_samples(histogram, row);
        if (options->follows_stacks && row->key.series == options->series)
            add_stack(histogram, row, &context_keys, &contexts);
    }
    map_free(&histogram->tree.children);
    if (contexts.count)
        add_totals(histogram, &contexts);
    rank_entries(histogram);
}

/* By the first event, then by the second, and so on. */
static int compare_across_series(const void *left_entry, const void *right_entry, void *context)
{
    const struct entry *left = *(struct entry *const *)left_entry;
    const struct entry *right = *(struct entry *const *)right_entry;
    const struct profile *profile = context;
    int order = 0;

    for (size_t series = 0; !order && series < profile->series.count; series++)
        order = COMPARE(right->self[series].weight, left->self[series].weight);
    return order ?: COMPARE(left->id, right->id);
}

void histogram_rank_across_series(struct histogram *histogram)
{
    entry_vec *ranked = &histogram->ranked;

    ranked->count = 0;
    vec_each (entry, &histogram->entries) {
        uint64_t samples = 0;

        for (size_t series = 0; series < histogram->profile->series.count; series++)
            samples += (*entry)->self[series].samples;
        if (samples)
            vec_push(ranked, *entry);
    }
    if (ranked->count)
        qsort_r(ranked->items, ranked->count, sizeof(struct entry *), compare_across_series,
                histogram->profile);
}

const struct function *entry_function(const struct histogram *histogram, const struct entry *entry)
{
    return &histogram->profile->stacks->functions.items[entry->frame->function];
}

/* `frames` is the row's stack, leaf first. */
static bool counts_for(const struct histogram *histogram, const struct profile_row *row,
                       const frame_vec *frames, const struct entry *entry)
{
    vec_each (frame, frames) {
        struct entry_key key;

        make_key(histogram, (struct context){row->key.task, row->key.cpu, 0}, frame, &key);
        if (memcmp(key.values, intern_get(&histogram->keys, entry->id), key.size) == 0)
            return true;
        if (!histogram->options.ranks_by_total && !frame->is_inlined)
            break;
    }
    return false;
}

const struct task *entry_busiest_thread(const struct histogram *histogram,
                                        const struct entry *entry, const struct frame *through)
{
    const struct profile *profile = histogram->profile;
    const struct task *busiest = &profile->tasks.items[entry->task];
    AUTO_FREE_WITH(map_free) struct map weights = {0};
    AUTO_FREE frame_vec frames = {0};
    uint64_t most = 0;

    vec_each (row, &profile->rows) {
        const struct task *task = &profile->tasks.items[row->key.task];

        if (row->key.series != histogram->options.series)
            continue;
        stack_table_expand(profile->stacks, row->key.stack, &frames);
        if (!counts_for(histogram, row, &frames, entry) ||
            (through && !vec_any(frame, &frames, frame->function == through->function)))
            continue;

        uint64_t weight = map_put(&weights, (uint32_t)task->tid)->number += row->weight;

        if (weight > most) {
            busiest = task;
            most = weight;
        }
    }
    return busiest;
}

struct sort_input entry_sort_input(const struct histogram *histogram, const struct entry *entry)
{
    return input_of(histogram, (struct context){entry->task, entry->cpu, 0}, entry->frame);
}

void entry_append_label(const struct histogram *histogram, const struct entry *entry,
                        enum sort_key key, struct buffer *text)
{
    struct sort_input input = entry_sort_input(histogram, entry);

    sort_keys[key].append_label(&input, text);
}

void histogram_free(struct histogram *histogram)
{
    vec_free(&histogram->entries);
    vec_free(&histogram->ranked);
    call_tree_free(&histogram->tree);
    free(histogram->links);
    intern_free(&histogram->keys);
    map_free(&histogram->last_tasks);
    arena_free(&histogram->arena);
    *histogram = (struct histogram){0};
}
