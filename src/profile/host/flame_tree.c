#include "profile/host/flame_tree.h"

#include "profile/timing/off_cpu.h"

void flame_tree_init(struct flame_tree *tree, struct flame_options options)
{
    *tree = (struct flame_tree){.options = options};
    vec_push(&tree->nodes, (struct flame_node){0});
}

void flame_tree_free(struct flame_tree *tree)
{
    vec_free(&tree->labels);
    vec_free(&tree->nodes);
    intern_free(&tree->strings);
    intern_free(&tree->label_keys);
    map_free(&tree->children);
    map_free(&tree->overloaded_names);
    short_names_free(&tree->short_names);
    vec_free(&tree->path);
}

uint32_t flame_tree_label(struct flame_tree *tree, struct flame_label label)
{
    const char *name = *label.name ? label.name : "[unnamed]";
    uint64_t key[] = {intern_string(&tree->strings, name),
                      intern_string(&tree->strings, label.module), label.kind, label.build,
                      intern_string(&tree->strings, label.parameters ?: "")};
    uint32_t id = intern_bytes(&tree->label_keys, key, sizeof(key));

    if (id == tree->labels.count) {
        label.name = intern_get(&tree->strings, (uint32_t)key[0]);
        label.module = intern_get(&tree->strings, (uint32_t)key[1]);
        label.parameters = intern_get(&tree->strings, (uint32_t)key[4]);
        vec_push(&tree->labels, label);
    }
    return id;
}

static enum code_kind kind_of(const struct function *function)
{
    const struct module *module = function->module;

    switch (module->kind) {
    case MODULE_UNKNOWN:
        return function->is_named && strcmp(function->name, LABEL_UNSAMPLED) != 0 &&
                       strcmp(function->name, LABEL_UNKNOWN_STACK) != 0
                   ? CODE_WAITING
                   : CODE_UNKNOWN;
    case MODULE_KERNEL:
    case MODULE_KERNEL_MODULE:
        return CODE_KERNEL;
    case MODULE_JIT:
        return CODE_JIT;
    default:
        return module_is_program(module) ? CODE_PROGRAM : CODE_LIBRARY;
    }
}

static uint32_t function_label(struct flame_tree *tree, const struct function *function)
{
    const struct module *module = function->module;
    struct flame_label label = {
        .name = function->name,
        .module = module->kind == MODULE_UNKNOWN ? "" : module->name,
        .kind = kind_of(function),
        .is_unnamed = !function->is_named,
        .parameters = function->parameters,
    };

    if (tree->options.tells_builds_apart && label.is_unnamed && module->kind == MODULE_FILE) {
        label.build = module->build_id.size ? 0 : module->code_hash;
        for (size_t i = 0; i < module->build_id.size; i++)
            label.build = hash_mix(label.build + module->build_id.bytes[i] + 1);
    }
    return flame_tree_label(tree, label);
}

void flame_tree_push(struct flame_tree *tree, uint32_t label, unsigned marks)
{
    vec_push(&tree->path, label << STEP_LABEL_SHIFT | marks);
}

uint32_t flame_tree_end_path(struct flame_tree *tree)
{
    size_t count = tree->path.count;
    uint32_t node = 0;

    while (tree->options.is_inverted && count > 1 && tree->path.items[count - 1] & STEP_INLINED)
        count--;
    for (size_t i = 0; i < count; i++) {
        uint32_t step = tree->path.items[tree->options.is_inverted ? count - 1 - i : i];
        struct map_entry *child = map_put(&tree->children, map_pair(node, step));

        if (!child->number) {
            child->number = tree->nodes.count;
            vec_push(&tree->nodes,
                     (struct flame_node){.parent = node, .step = step, .depth = (uint32_t)i + 1});
        }
        node = (uint32_t)child->number;
    }
    tree->path.count = 0;
    return node;
}

/* What need not be worked out again for the next row. */
struct row_cache {
    VEC(uint32_t) label_of_function; /* plus one */
    struct map nodes;                /* by thread label and stack */
    frame_vec frames;
};

static void push_stack(struct flame_tree *tree, struct row_cache *cache, struct stack_table *stacks,
                       uint32_t stack)
{
    stack_table_expand(stacks, stack, &cache->frames);
    vec_extend(&cache->label_of_function, stacks->functions.count);

    for (size_t i = cache->frames.count; i-- > 0;) {
        const struct frame *frame = &cache->frames.items[i];
        const struct function *function = &stacks->functions.items[frame->function];
        uint32_t *label = &cache->label_of_function.items[frame->function];

        if (!*label)
            *label = function_label(tree, function) + 1;
        flame_tree_push(tree, *label - 1,
                        (frame->is_inlined ? STEP_INLINED : 0) |
                            (frame->is_guess ? STEP_GUESSED : 0));
    }
}

static void note_overloads(struct flame_tree *tree, const struct stack_table *stacks)
{
    AUTO_FREE_WITH(map_free) struct map first_parameters = {0};

    vec_each (function, &stacks->functions) {
        if (!*function->parameters)
            continue;

        uint32_t name = intern_string(&tree->strings, function->name);
        struct map_entry *first = map_put(&first_parameters, name);

        first->number = first->number ?: (uintptr_t)function->parameters;
        if (first->number != (uintptr_t)function->parameters)
            map_put(&tree->overloaded_names, name);
    }
}

/* A function whose parameters differ between two builds is still the same function. */
static const char *parameters_of(struct flame_tree *tree, const struct flame_label *label)
{
    bool is_overloaded =
        map_find(&tree->overloaded_names, intern_string(&tree->strings, label->name));

    return is_overloaded || !tree->options.tells_builds_apart ? label->parameters : "";
}

void flame_tree_shorten(struct flame_tree *tree, bool wants_full_names)
{
    tree->short_names.wants_full = wants_full_names;
    vec_each (label, &tree->labels)
        short_names_add(&tree->short_names, label->name, parameters_of(tree, label));
    vec_each (label, &tree->labels) {
        label->whole_name = label->name;
        label->name = short_names_get(&tree->short_names, label->name, parameters_of(tree, label));
    }
}

uint32_t *flame_tree_add_rows(struct flame_tree *tree, const struct profile *profile,
                              uint32_t series)
{
    uint32_t *nodes = memory_alloc(profile->rows.count, sizeof(*nodes));
    struct row_cache cache = {0};

    vec_each (row, &profile->rows) {
        if (series != ANY_SERIES && row->key.series != series)
            continue;

        struct flame_label name = {
            .name = profile->tasks.items[row->key.task].comm, .module = "", .kind = CODE_THREAD};
        uint32_t thread = tree->options.omits_threads ? 0 : flame_tree_label(tree, name);
        struct map_entry *known = map_put(&cache.nodes, map_pair(thread, row->key.stack));

        if (!known->number) {
            if (!tree->options.omits_threads)
                flame_tree_push(tree, thread, 0);
            push_stack(tree, &cache, profile->stacks, row->key.stack);
            known->number = flame_tree_end_path(tree);
        }
        nodes[row - profile->rows.items] = (uint32_t)known->number;
    }
    note_overloads(tree, profile->stacks);
    vec_free(&cache.label_of_function);
    map_free(&cache.nodes);
    vec_free(&cache.frames);
    return nodes;
}

uint32_t flame_tree_holder(const struct flame_tree *tree, uint32_t node)
{
    const struct flame_node *nodes = tree->nodes.items;

    while (nodes[node].step & STEP_INLINED && nodes[node].parent)
        node = nodes[node].parent;
    return node;
}

static int compare_siblings(const void *left_id, const void *right_id, void *context)
{
    const struct flame_tree *tree = context;
    const struct flame_node *left = &tree->nodes.items[*(const uint32_t *)left_id];
    const struct flame_node *right = &tree->nodes.items[*(const uint32_t *)right_id];

    return strcmp(tree->labels.items[left->step >> STEP_LABEL_SHIFT].name,
                  tree->labels.items[right->step >> STEP_LABEL_SHIFT].name)
               ?: COMPARE(left->step, right->step);
}

uint32_t *flame_tree_order(const struct flame_tree *tree)
{
    size_t count = tree->nodes.count, waiting = 1;
    AUTO_FREE uint32_t *first_child = memory_alloc(count, sizeof(uint32_t));
    AUTO_FREE uint32_t *next_sibling = memory_alloc(count, sizeof(uint32_t));
    uint32_t *order = memory_alloc(count, sizeof(*order));

    for (uint32_t id = 1; id < count; id++) {
        next_sibling[id] = first_child[tree->nodes.items[id].parent];
        first_child[tree->nodes.items[id].parent] = id;
    }
    /* The nodes that await their turn are a stack at the far end of `order`. */
    for (size_t placed = 0; waiting; placed++) {
        uint32_t node = order[count - waiting--];
        size_t children = 0;

        order[placed] = node;
        for (uint32_t child = first_child[node]; child; child = next_sibling[child], children++)
            order[count - ++waiting] = child;
        if (children > 1)
            qsort_r(&order[count - waiting], children, sizeof(*order), compare_siblings,
                    (void *)tree);
    }
    return order;
}
