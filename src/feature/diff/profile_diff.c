#include "feature/diff/profile_diff.h"

#include <math.h>

#include "base/number.h"
#include "view/next_command.h"

#define UNNAMED "[unnamed]"

/* The margin, in standard errors. Two would be too few, since hundreds of functions are tested. */
#define STANDARD_ERRORS 3

struct matcher {
    struct profile_diff *diff;
    const char *old_program, *new_program; /* two names taken for one program, or NULL */
    struct intern keys;
    struct map modules[SIDE_COUNT]; /* the first of each name, by its id in diff->names */
};

static const char *keep_name(struct profile_diff *diff, const char *name, size_t length)
{
    return intern_get(&diff->names, intern_bytes(&diff->names, name, length));
}

static bool is_of_series(const struct diff_side *side, const struct profile_row *row)
{
    return &side->input.profile.series.items[row->key.series] == side->series;
}

static void index_modules(struct matcher *matcher, enum side side)
{
    struct profile_diff *diff = matcher->diff;

    vec_each (module, &diff->sides[side].input.replay.capture.modules.modules) {
        struct map_entry *entry =
            map_put(&matcher->modules[side], intern_string(&diff->names, (*module)->name));

        entry->pointer = entry->pointer ?: *module;
    }
}

static const struct module *find_module(const struct matcher *matcher, enum side side,
                                        const char *name)
{
    return map_get(&matcher->modules[side], intern_string(&matcher->diff->names, name));
}

/* The program, as opposed to a library, with the most samples of its own; or NULL. */
static const struct module *find_main_program(const struct diff_side *side)
{
    const struct stack_table *stacks = side->input.profile.stacks;
    const struct module *heaviest = NULL;
    AUTO_FREE_WITH(map_free) struct map weights = {0};
    uint64_t most = 0;

    vec_each (row, &side->input.profile.rows) {
        const struct module *module =
            stacks->sites.items[stack_table_get(stacks, row->key.stack).sites[0]].module;

        if (!is_of_series(side, row) || !module_is_program(module))
            continue;

        uint64_t weight = map_put(&weights, module->id)->number += row->weight;

        if (weight > most) {
            most = weight;
            heaviest = module;
        }
    }
    return heaviest;
}

/* Two builds often stand side by side, as app.old and app. */
static void pair_programs(struct matcher *matcher)
{
    const struct diff_side *sides = matcher->diff->sides;
    const struct module *old = find_main_program(&sides[SIDE_OLD]);
    const struct module *new = find_main_program(&sides[SIDE_NEW]);

    if (!old || !new || find_module(matcher, SIDE_NEW, old->name) ||
        find_module(matcher, SIDE_OLD, new->name))
        return;
    matcher->old_program = old->name;
    matcher->new_program = new->name;
    caveats_add(&matcher->diff->caveats, "%s and %s are taken for one program", old->name,
                new->name);
}

/* The module's name without a library's version. */
static const char *module_label(const struct matcher *matcher, const struct module *module)
{
    bool is_renamed = matcher->old_program && strcmp(module->name, matcher->old_program) == 0;
    const char *name = is_renamed ? matcher->new_program : module->name;
    const char *version = strstr(name, ".so.");

    return keep_name(matcher->diff, name,
                     version ? (size_t)(version - name) + strlen(".so") : strlen(name));
}

/* An offset means the same on both sides only in the very same file. */
static const char *function_label(const struct matcher *matcher, enum side side,
                                  const struct function *function)
{
    const struct module *module = function->module;
    const struct module *twin =
        function->is_named ? NULL : find_module(matcher, !side, module->name);
    bool is_same_file = twin && module->kind == MODULE_FILE && module->build_id.size &&
                        build_id_equal(&module->build_id, &twin->build_id);
    const char *name = function->is_named || is_same_file ? function->name : UNNAMED;

    return keep_name(matcher->diff, name, strlen(name));
}

static uint32_t intern_entry(struct matcher *matcher, const struct entry_change *entry)
{
    const char *key[] = {entry->labels[SORT_COMM], entry->labels[SORT_MODULE],
                         entry->labels[SORT_SYMBOL], entry->change.parameters};
    uint32_t id = intern_bytes(&matcher->keys, key, sizeof(key));

    if (id == matcher->diff->entries.count)
        vec_push(&matcher->diff->entries, *entry);
    return id;
}

static uint32_t find_entry(struct matcher *matcher, enum side side, const struct task *task,
                           const struct function *function)
{
    struct profile_diff *diff = matcher->diff;
    const struct sort_order *order = &diff->options.order;
    struct entry_change entry = {0};
    const char **labels = entry.labels;

    if (task && sort_order_has(order, SORT_COMM))
        labels[SORT_COMM] = keep_name(diff, task->comm, strlen(task->comm));
    if (sort_order_has(order, SORT_MODULE))
        labels[SORT_MODULE] = module_label(matcher, function->module);
    if (sort_order_has(order, SORT_SYMBOL)) {
        labels[SORT_SYMBOL] = function_label(matcher, side, function);
        entry.is_unnamed = !function->is_named;
    }
    entry.change.name = labels[SORT_SYMBOL] ?: labels[SORT_MODULE] ?: labels[SORT_COMM];
    return intern_entry(matcher, &entry);
}

/* Returns `sum` itself for a function without parameters. */
static uint32_t find_overload(struct matcher *matcher, enum side side, uint32_t sum,
                              const char *parameters)
{
    struct entry_change *whole = &matcher->diff->entries.items[sum];
    struct entry_change entry = {.change.name = whole->change.name, .sum = sum};

    if (!*parameters || !whole->labels[SORT_SYMBOL])
        return sum;
    parameters = entry.change.parameters = keep_name(matcher->diff, parameters, strlen(parameters));
    whole->has_overloads |=
        whole->side_parameters[side] && whole->side_parameters[side] != parameters;
    whole->side_parameters[side] = parameters;
    memcpy(entry.labels, whole->labels, sizeof(entry.labels));
    return intern_entry(matcher, &entry);
}

static void add_to_entry(struct entry_change *entry, enum side side, const struct profile_row *row)
{
    if (entry->last_row != row)
        tally_add(&entry->tallies[side], (struct tally){row->samples, row->weight});
    entry->last_row = row;
}

/* `known` has the id of each overload's entry plus one, by task and function. */
static void add_row(struct matcher *matcher, enum side side, const struct profile_row *row,
                    struct map *known)
{
    struct profile_diff *diff = matcher->diff;
    const struct profile *profile = &diff->sides[side].input.profile;
    struct stack stack = stack_table_get(profile->stacks, row->key.stack);
    uint32_t task = sort_order_has(&diff->options.order, SORT_COMM) ? row->key.task : 0;

    add_to_entry(&diff->total, side, row);
    for (size_t i = 0; i < (diff->options.with_children ? stack.depth : 1); i++) {
        uint32_t index = stack_table_outer_function(profile->stacks, stack.sites[i]);
        const struct function *function = &profile->stacks->functions.items[index];
        struct map_entry *id = map_put(known, map_pair(task, index));

        if (!id->number) {
            uint32_t sum = find_entry(matcher, side, &profile->tasks.items[task], function);

            id->number = 1 + find_overload(matcher, side, sum, function->parameters);
        }

        struct entry_change *entry = &diff->entries.items[id->number - 1];
        struct entry_change *sum =
            entry->change.parameters ? &diff->entries.items[entry->sum] : entry;

        add_to_entry(entry, side, row);
        add_to_entry(sum, side, row);
        if (side == SIDE_NEW && next_command_can_annotate(function))
            entry->new_module = sum->new_module = function->module;
    }
}

/* A function without calls has no rows, whether it never ran or could not be patched. */
static void add_chosen_function(struct matcher *matcher, enum side side,
                                const struct called_function *chosen)
{
    struct profile_diff *diff = matcher->diff;
    const struct diff_side *own = &diff->sides[side];
    struct function function = {chosen->name, chosen->module, .is_named = chosen->is_named};
    uint32_t sum = find_entry(matcher, side, NULL, &function);
    uint32_t overload = find_overload(matcher, side, sum, chosen->parameters);
    struct entry_change *entries = diff->entries.items;

    entries[sum].is_chosen[side] = entries[overload].is_chosen[side] = true;
    if (chosen->coverage == FUNCTION_NOT_PATCHED ||
        (chosen->reason && own->series->unit != &weight_units[UNIT_CALLS]))
        entries[sum].unknown[side] = entries[overload].unknown[side] =
            arena_format(&diff->caveats.arena, "%s was not measured in the %s capture: %s",
                         chosen->name, side_names[side], chosen->reason);
}

/* The first pass makes every name known, and the second gives the final ones. */
static void shorten_names(struct profile_diff *diff)
{
    diff->short_names.wants_full = diff->sides[SIDE_NEW].input.profile.stacks->labels.wants_full;
    for (int pass = 0; pass < 2; pass++) {
        vec_each (entry, &diff->entries) {
            const char *own = entry->change.parameters, *symbol = entry->labels[SORT_SYMBOL];
            const char *latest =
                entry->side_parameters[SIDE_NEW] ?: entry->side_parameters[SIDE_OLD];

            entry->is_hidden =
                own ? !diff->entries.items[entry->sum].has_overloads : entry->has_overloads;
            if (symbol && !entry->is_hidden)
                entry->short_name = short_names_get(&diff->short_names, symbol, own ?: latest ?: "");
        }
    }
}

static void add_side(struct matcher *matcher, enum side side)
{
    const struct diff_side *own = &matcher->diff->sides[side];
    const struct sort_order *order = &matcher->diff->options.order;
    AUTO_FREE_WITH(map_free) struct map known = {0};

    vec_each (row, &own->input.profile.rows) {
        if (is_of_series(own, row))
            add_row(matcher, side, row, &known);
    }
    vec_each (function, &own->input.call_profile.functions) {
        if (function->is_chosen && sort_order_has(order, SORT_SYMBOL) &&
            !sort_order_has(order, SORT_COMM))
            add_chosen_function(matcher, side, function);
    }
}

double profile_diff_share(const struct profile_diff *diff, const struct entry_change *entry,
                          enum side side)
{
    return share_of(entry->tallies[side].weight, diff->total.tallies[side].weight);
}

/* A count of samples scatters as Poisson's law says, and a share of them as the binomial one. */
static void measure_entry(const struct profile_diff *diff, enum diff_measure measure,
                          struct entry_change *entry)
{
    const struct series *series = diff->sides[SIDE_NEW].series;
    struct change *change = &entry->change;
    double variance = 0;

    change->unit = measure == DIFF_BY_SHARE ? "%" : series->unit->symbol;
    side_each (side) {
        struct tally tally = entry->tallies[side];
        double share = profile_diff_share(diff, entry, side);
        double scale = (double)diff->sides[side].series->unit->per_symbol;
        double value = measure == DIFF_BY_SHARE ? share : (double)tally.weight / scale;

        change->values[side] = entry->unknown[side] ? NAN : value;
        change->reason = entry->unknown[side] ?: change->reason;
        if (tally.samples)
            variance +=
                value * value / (double)tally.samples * (measure == DIFF_BY_SHARE ? 1 - share : 1);
    }
    change->margin = series->is_sampled ? STANDARD_ERRORS * sqrt(variance)
                     : diff->is_exact   ? 0
                                        : NAN;
}

static int compare_entries(const void *left_entry, const void *right_entry)
{
    const struct change *left = left_entry, *right = right_entry;
    int order = COMPARE(!right->reason, !left->reason)
                    ?: COMPARE(fabs(change_difference(right)), fabs(change_difference(left)));

    order = order ?: strcmp(left->name, right->name);
    return order ?: strcmp(left->parameters ?: "", right->parameters ?: "");
}

/* Chooses each side's series. Without -e, it prefers an event that both sides have. */
static int choose_series(struct profile_diff *diff, struct error *err)
{
    const char *name = diff->options.event;

    vec_each (old, &diff->sides[SIDE_OLD].input.profile.series) {
        if (!name && old->samples &&
            vec_any(other, &diff->sides[SIDE_NEW].input.profile.series,
                    other->samples && strcmp(old->name, other->name) == 0))
            name = old->name;
    }
    side_each (side) {
        struct diff_side *own = &diff->sides[side];
        uint32_t index;
        int status = profile_choose_series(&own->input.profile, name, &index, err);

        if (status) {
            error_context(err, "%s", own->input.replay.path);
            return status;
        }
        own->series = &own->input.profile.series.items[index];
        if (diff->options.with_children && own->series->has_only_callers)
            return error_usage(err, "%s has only direct callers: leave out --children",
                               own->input.replay.path);
        if (diff->options.with_children && !own->series->has_stacks) {
            error_usage(err, "%s has no stacks", own->input.replay.path);
            return error_remedy(err, "Leave out --children, or record with -g.");
        }
    }
    return 0;
}

static void compare_fact(struct profile_diff *diff, const char *what, const char *key)
{
    caveats_compare(&diff->caveats, what,
                    capture_fact(&diff->sides[SIDE_OLD].input.replay.capture, key),
                    capture_fact(&diff->sides[SIDE_NEW].input.replay.capture, key));
}

static void find_caveats(struct profile_diff *diff)
{
    const char *old = diff->sides[SIDE_OLD].series->name, *new = diff->sides[SIDE_NEW].series->name;

    compare_fact(diff, "boards", FACT_BOARD);
    compare_fact(diff, "CPUs", FACT_CPU);
    compare_fact(diff, "kernels", FACT_KERNEL);
    if (strcmp(old, new) != 0) {
        caveats_add(&diff->caveats,
                    "the events differ, so only shares are compared: old is %s, "
                    "new is %s",
                    old, new);
        if (diff->options.measure != DIFF_BY_SHARE)
            diff->total.change.doubts[SIDE_NEW] =
                "the events differ: to compare shares, add --by share";
        diff->options.measure = DIFF_BY_SHARE;
        diff->total.change.reason = "the events differ";
    }
}

static void measure_heaps(struct profile_diff *diff)
{
    for (const struct heap_measure *measure = heap_measures;
         measure < heap_measures + HEAP_MEASURE_COUNT; measure++) {
        struct change change = {
            .name = measure->name, .unit = weight_units[measure->unit].symbol, .margin = NAN};

        side_each (side) {
            const struct heap_profile *heap = &diff->sides[side].input.heap;
            bool is_known = heap_profile_knows(heap, measure->field);

            change.values[side] = is_known ? (double)heap->totals[measure->field] : NAN;
            change.reason = is_known ? change.reason : "a capture lacks it";
        }
        vec_push(&diff->heap_totals, change);
    }
}

int profile_diff_build(struct profile_diff *diff, struct error *err)
{
    struct matcher matcher = {.diff = diff};
    int status = choose_series(diff, err);

    if (status)
        return status;
    diff->is_exact = diff->sides[SIDE_OLD].series->unit == &weight_units[UNIT_CALLS] &&
                     diff->sides[SIDE_NEW].series->unit == &weight_units[UNIT_CALLS];
    find_caveats(diff);
    side_each (side)
        index_modules(&matcher, side);
    pair_programs(&matcher);
    side_each (side)
        add_side(&matcher, side);
    side_each (side)
        map_free(&matcher.modules[side]);
    intern_free(&matcher.keys);
    diff->total.change.name = "total";
    measure_entry(diff, DIFF_BY_WEIGHT, &diff->total);
    vec_each (entry, &diff->entries)
        measure_entry(diff, diff->options.measure, entry);
    shorten_names(diff);
    vec_sort(&diff->entries, compare_entries);
    if (diff->sides[SIDE_OLD].input.heap.largest && diff->sides[SIDE_NEW].input.heap.largest)
        measure_heaps(diff);
    return 0;
}

void profile_diff_free(struct profile_diff *diff)
{
    input_close(&diff->sides[SIDE_NEW].input);
    input_close(&diff->sides[SIDE_OLD].input);
    vec_free(&diff->entries);
    vec_free(&diff->heap_totals);
    caveats_free(&diff->caveats);
    intern_free(&diff->names);
    short_names_free(&diff->short_names);
}
