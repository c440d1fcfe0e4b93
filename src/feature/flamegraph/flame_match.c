#include "feature/flamegraph/flame_match.h"

#include "base/text.h"

/* A side is worse named if its unnamed share of a module passes both of these limits. */
#define LEAST_UNNAMED_SHARE 0.01
#define UNNAMED_RATIO 10 /* to the other side's share */

/* One side's frames in a module, by their weight. */
struct usage {
    double weight, unnamed_weight;
    bool has_names, has_inlines;
    uint64_t build; /* of its unnamed frames */
};

struct module_pair {
    const char *name;
    bool is_program;
    struct usage sides[FLAME_SIDE_COUNT];
};

struct label_facts {
    uint32_t name;   /* the label of that name in the matched tree */
    uint32_t module; /* 0 for none */
};

/*
 * Folded text has no modules. There, frames are paired by the gap that they fill between two names
 * that both sides have: `_start;[libc.so.6];main` and `_start;__libc_start_main;main`.
 */
struct gap {
    uint32_t start; /* the node before it */
    bool has_names;
};

/* What fills the gaps between the same two names. */
struct filling {
    bool has_unnamed[FLAME_SIDE_COUNT], has_named[FLAME_SIDE_COUNT];
    uint32_t unnamed; /* the name of one of the unnamed frames */
};

struct matcher {
    const struct flame_tree *both;
    struct flame_tree *matched;
    struct label_facts *labels;      /* by label of `both` */
    VEC(struct module_pair) modules; /* [0] is no module, but its `has_inlines` covers all */
    struct map sides_of_name;        /* a bit for each side */
    struct map sides_of_call;        /* by the names of caller and callee */
    uint8_t *sides_of_node;

    struct gap *gaps;    /* by node: the gap so far; for a shared name, an empty one */
    struct map fillings; /* by the two names */
    struct arena arena;
};

static uint32_t label_of(const struct matcher *matcher, uint32_t node)
{
    return matcher->both->nodes.items[node].step >> STEP_LABEL_SHIFT;
}

static uint32_t add_name(struct matcher *matcher, const char *name)
{
    return flame_tree_label(matcher->matched, (struct flame_label){.name = name, .module = ""});
}

static uint32_t name_of(const struct matcher *matcher, uint32_t node)
{
    return node ? matcher->labels[label_of(matcher, node)].name : UINT32_MAX;
}

static uint64_t call_key(const struct matcher *matcher, uint32_t node)
{
    return map_pair(name_of(matcher, matcher->both->nodes.items[node].parent),
                    name_of(matcher, node));
}

/* The length of a module's name before its version: 4 for libc.so.6 and for libc-2.31.so. */
static size_t unversioned_length(const char *name)
{
    const char *suffix = strstr(name, ".so"), *dash = strrchr(name, '-');

    if (suffix && dash && dash < suffix && dash + 1 + strspn(dash + 1, "0123456789.") > suffix)
        return (size_t)(dash - name);
    return suffix ? (size_t)(suffix - name) : strlen(name);
}

static void list_labels(struct matcher *matcher)
{
    AUTO_FREE_WITH(intern_free) struct intern keys = {0};

    intern_string(&keys, "");
    vec_push(&matcher->modules, (struct module_pair){.name = "unknown"});
    vec_each (label, &matcher->both->labels) {
        /* A JIT's module is named after its process. */
        const char *module = label->kind == CODE_JIT ? "JIT" : label->module;
        uint32_t id = *module ? intern_bytes(&keys, module, unversioned_length(module)) : 0;

        if (id == matcher->modules.count)
            vec_push(&matcher->modules, (struct module_pair){
                                            .name = module,
                                            .is_program = label->kind == CODE_PROGRAM,
                                        });
        matcher->labels[label - matcher->both->labels.items] =
            (struct label_facts){add_name(matcher, label->name), id};
    }
}

static void survey_side(struct matcher *matcher, enum flame_side side)
{
    const struct flame_tree *both = matcher->both;
    AUTO_FREE double *totals = memory_alloc(both->nodes.count, sizeof(*totals));

    for (uint32_t id = (uint32_t)both->nodes.count - 1; id > 0; id--) {
        const struct flame_node *node = &both->nodes.items[id];
        const struct flame_label *label = &both->labels.items[label_of(matcher, id)];
        const struct label_facts *facts = &matcher->labels[label_of(matcher, id)];
        struct usage *usage = &matcher->modules.items[facts->module].sides[side];
        double total = totals[id] += node->self[side].weight;

        totals[node->parent] += total;
        if (total == 0)
            continue;
        matcher->sides_of_node[id] |= 1U << side;
        map_put(&matcher->sides_of_name, facts->name)->number |= 1U << side;
        map_put(&matcher->sides_of_call, call_key(matcher, id))->number |= 1U << side;
        usage->weight += total;
        usage->has_names |= !label->is_unnamed;
        usage->has_inlines |= (node->step & STEP_INLINED) != 0;
        matcher->modules.items[0].sides[side].has_inlines |= usage->has_inlines;
        if (label->is_unnamed) {
            usage->unnamed_weight += total;
            usage->build = label->build;
        }
    }
}

/* The heaviest program that the other side does not have; or 0. */
static uint32_t find_lone_program(const struct matcher *matcher, enum flame_side side)
{
    uint32_t found = 0;
    double most = 0;

    vec_each (module, &matcher->modules) {
        if (module->is_program && module->sides[!side].weight == 0 &&
            module->sides[side].weight > most) {
            most = module->sides[side].weight;
            found = (uint32_t)(module - matcher->modules.items);
        }
    }
    return found;
}

/* Two builds often stand side by side, as app.old and app. */
static void pair_programs(struct matcher *matcher)
{
    uint32_t old = find_lone_program(matcher, FLAME_BASE);
    uint32_t new = find_lone_program(matcher, FLAME_CURRENT);

    if (!old || !new)
        return;
    matcher->modules.items[new].sides[FLAME_BASE] = matcher->modules.items[old].sides[FLAME_BASE];
    for (size_t i = 0; i < matcher->both->labels.count; i++) {
        if (matcher->labels[i].module == old)
            matcher->labels[i].module = new;
    }
}

static bool is_worse_named(const struct module_pair *module, enum flame_side side)
{
    const struct usage *own = &module->sides[side], *other = &module->sides[!side];

    if (own->weight == 0 || !other->has_names)
        return false;

    double unnamed = own->unnamed_weight / own->weight;

    return !own->has_names || (unnamed >= LEAST_UNNAMED_SHARE &&
                               unnamed > UNNAMED_RATIO * other->unnamed_weight / other->weight);
}

static bool is_on_side(const struct map *sides, uint64_t key, enum flame_side side)
{
    return map_find(sides, key)->number >> side & 1;
}

static bool can_pair(const struct matcher *matcher, uint32_t label, enum flame_side side)
{
    const struct label_facts *facts = &matcher->labels[label];
    const struct module_pair *module = &matcher->modules.items[facts->module];
    const struct usage *own = &module->sides[side], *other = &module->sides[!side];

    if (other->weight == 0)
        return true;

    bool is_uneven = is_worse_named(module, side) || is_worse_named(module, !side);

    /* Even the worse side's names may be aliases of the other's: qsort_r for __GI___qsort_r. */
    if (!matcher->both->labels.items[label].is_unnamed)
        return !facts->module || !is_uneven ||
               is_on_side(&matcher->sides_of_name, facts->name, !side);
    /* An offset means the same on both sides only in the very same file. */
    return own->build && own->build == other->build && !is_uneven;
}

/* An inlined frame that the other side has no debug information to show. */
static bool is_unseen_inline(const struct matcher *matcher, uint32_t node, enum flame_side side)
{
    uint32_t module = matcher->labels[label_of(matcher, node)].module;
    const struct usage *other = &matcher->modules.items[module].sides[!side];

    return matcher->both->nodes.items[node].step & STEP_INLINED && other->weight > 0 &&
           !other->has_inlines &&
           !is_on_side(&matcher->sides_of_call, call_key(matcher, node), !side);
}

/* As stack collapsers write it: [unknown], [libc.so.6], libc.so.6+0x1234 or 0x1234. */
static bool looks_unnamed(const char *name)
{
    return (*name == '[' && text_ends_with(name, "]")) || text_starts_with(name, "0x") ||
           (strstr(name, "+0x") && strstr(name, ".so"));
}

static void survey_gaps(struct matcher *matcher)
{
    const struct flame_tree *both = matcher->both;

    for (uint32_t id = 1; id < both->nodes.count; id++) {
        uint32_t parent = both->nodes.items[id].parent, name = name_of(matcher, id);
        bool is_named = !looks_unnamed(both->labels.items[label_of(matcher, id)].name);
        struct gap gap = matcher->gaps[parent];

        if (!matcher->sides_of_node[id])
            continue;
        if (!is_named || !is_on_side(&matcher->sides_of_name, name, FLAME_CURRENT) ||
            !is_on_side(&matcher->sides_of_name, name, FLAME_BASE)) {
            matcher->gaps[id] = (struct gap){gap.start, gap.has_names || is_named};
            continue;
        }
        matcher->gaps[id].start = id;
        if (gap.start == parent)
            continue;

        struct map_entry *entry =
            map_put(&matcher->fillings, map_pair(name_of(matcher, gap.start), name));
        struct filling *filling = entry->pointer ?: arena_alloc(&matcher->arena, sizeof(*filling));
        bool *sides = gap.has_names ? filling->has_named : filling->has_unnamed;

        entry->pointer = filling;
        for (enum flame_side side = 0; side < FLAME_SIDE_COUNT; side++)
            sides[side] |= matcher->sides_of_node[id] >> side & 1;
        if (!gap.has_names)
            filling->unnamed = name_of(matcher, parent);
    }
}

/* What fills the gap before `node`, if one side has names there just where the other has none. */
static const struct filling *uneven_filling(const struct matcher *matcher, uint32_t node)
{
    uint32_t parent = matcher->both->nodes.items[node].parent, start = matcher->gaps[parent].start;

    if (matcher->gaps[node].start != node || start == parent)
        return NULL;

    const struct filling *filling =
        map_get(&matcher->fillings, map_pair(name_of(matcher, start), name_of(matcher, node)));
    bool is_uneven =
        filling->has_unnamed[FLAME_CURRENT] != filling->has_unnamed[FLAME_BASE] &&
        filling->has_named[filling->has_unnamed[FLAME_BASE] ? FLAME_CURRENT : FLAME_BASE];

    return is_uneven ? filling : NULL;
}

static uint32_t add_module_name(struct matcher *matcher, uint32_t label)
{
    const char *module = matcher->modules.items[matcher->labels[label].module].name;
    AUTO_FREE char *name = string_format(*module == '[' ? "%s" : "[%s]", module);

    return add_name(matcher, name);
}

static void add_path(struct matcher *matcher, uint32_t leaf, enum flame_side side)
{
    const struct flame_tree *both = matcher->both;
    struct flame_tree *matched = matcher->matched;
    /* Folded text may hold inlined frames with no mark, and then they stay on both sides. */
    bool skips_inlined =
        matched->options.is_inverted && matcher->modules.items[0].sides[!side].has_inlines;
    uint32_t last = skips_inlined ? flame_tree_holder(both, leaf) : leaf;
    AUTO_FREE VEC(uint32_t) names = {0}; /* leaf first */

    for (uint32_t node = last; node;) {
        const struct filling *filling = uneven_filling(matcher, node);
        uint32_t label = label_of(matcher, node);
        bool is_paired = can_pair(matcher, label, side);
        uint32_t name = is_paired ? matcher->labels[label].name : add_module_name(matcher, label);

        /* A run of frames that become their module is one frame. */
        if (!is_unseen_inline(matcher, node, side) &&
            (is_paired || !names.count || *vec_last(&names) != name))
            vec_push(&names, name);
        node = both->nodes.items[node].parent;
        if (filling) {
            vec_push(&names, filling->unnamed);
            node = matcher->gaps[node].start;
        }
    }
    while (names.count)
        flame_tree_push(matched, names.items[--names.count], 0);

    uint32_t end = flame_tree_end_path(matched);
    struct flame_amount *amount = &matched->nodes.items[end].self[side];

    amount->weight += both->nodes.items[leaf].self[side].weight;
    amount->samples += both->nodes.items[leaf].self[side].samples;
}

void flame_match(const struct flame_tree *both, bool has_folded_text, struct flame_tree *matched)
{
    struct matcher matcher = {
        .both = both,
        .matched = matched,
        .labels = memory_alloc(both->labels.count, sizeof(struct label_facts)),
        .sides_of_node = memory_alloc(both->nodes.count, 1),
        .gaps = memory_alloc(both->nodes.count, sizeof(struct gap)),
    };

    list_labels(&matcher);
    survey_side(&matcher, FLAME_CURRENT);
    survey_side(&matcher, FLAME_BASE);
    pair_programs(&matcher);
    if (has_folded_text)
        survey_gaps(&matcher);
    for (uint32_t id = 1; id < both->nodes.count; id++) {
        for (enum flame_side side = 0; side < FLAME_SIDE_COUNT; side++) {
            if (both->nodes.items[id].self[side].weight > 0)
                add_path(&matcher, id, side);
        }
    }
    free(matcher.labels);
    free(matcher.sides_of_node);
    free(matcher.gaps);
    map_free(&matcher.fillings);
    arena_free(&matcher.arena);
    vec_free(&matcher.modules);
    map_free(&matcher.sides_of_name);
    map_free(&matcher.sides_of_call);
}
