/*
 * The format is in Valgrind's manual, "Callgrind Format Specification".
 *
 * Sampling cannot count calls, but callgrind_annotate adds the cost of a call with a count of 0 to
 * the caller's own. So each call site has a count of 1, and the file's description says so.
 *
 * Readers take a function's inclusive cost as the sum of the calls to it. To make that right,
 * every stack hangs from its thread's name, and a call back into a function that is already on the
 * stack is left out.
 *
 * A capture of `perch calls` has true counts, but no whole stacks. It is written edge by edge.
 *
 * In KCachegrind a function's number stands for its object and file as well as its name, so each
 * routine has a number of its own.
 */
#include <ctype.h>
#include <inttypes.h>

#include "base/io/file.h"
#include "base/text.h"
#include "version.h"
#include "view/export/export.h"

#define UNKNOWN_NAME "???"
#define NO_CALLEE UINT32_MAX

/* A function, or the root of a thread's stacks. */
struct routine {
    const char *name;
    uint32_t object, file; /* ids of names */
    size_t last_row;       /* the last row with this routine on its stack, plus one */
};

/* What one line of a routine spent by itself, or in one callee. */
struct cost_key {
    uint32_t routine, file, line, callee;
};

struct cost {
    struct cost_key key;
    size_t first_value;
    uint64_t calls; /* if they were counted */
};

struct callgrind {
    const struct export_source *source;
    FILE *out;
    size_t value_count; /* in a cost: the weight of each series, then the samples of each */

    struct intern objects, files;
    struct map printed; /* by the address of a name */
    struct intern routine_keys, short_keys;
    struct arena arena;
    VEC(struct routine) routines;
    struct map routine_of_function, routine_of_comm; /* plus one */
    struct intern cost_keys;
    VEC(struct cost) costs;
    VEC(uint64_t) values;
    frame_vec frames;
};

static const char *known_name(const char *name)
{
    return name && name[strspn(name, " ")] ? name : UNKNOWN_NAME;
}

static uint32_t name_id(struct intern *names, const char *name)
{
    return intern_string(names, known_name(name));
}

/* The first time that a name is printed it gets a number, which stands for it from then on. */
static void print_numbered(struct callgrind *graph, const char *key, uint32_t id, const char *name)
{
    fprintf(graph->out, "%s=(%u)", key, id + 1);
    if (map_put(&graph->printed, (uintptr_t)name)->number++ == 0) {
        fputc(' ', graph->out);
        text_print(graph->out, name);
    }
    fputc('\n', graph->out);
}

static void print_name(struct callgrind *graph, const char *key, struct intern *names, uint32_t id)
{
    print_numbered(graph, key, id, intern_get(names, id));
}

static uint32_t routine_key(struct intern *keys, const char *name, const char *object,
                            const char *file)
{
    AUTO_FREE char *key = string_format("%s\n%s\n%s", name, object, file);

    return intern_string(keys, key);
}

/* Finds or adds the routine. Returns its index plus one. */
static uint64_t add_routine(struct callgrind *graph, const char *name, const char *object,
                            const char *file)
{
    name = known_name(name);
    object = known_name(object);
    file = known_name(file);

    size_t short_count = graph->short_keys.values.count;
    uint32_t id = routine_key(&graph->routine_keys, name, object, file);

    if (id < graph->routines.count)
        return id + 1;
    /* KCachegrind compares objects and files without their folders, and would merge the two. */
    if (routine_key(&graph->short_keys, name, path_name(object), path_name(file)) < short_count)
        name = arena_format(&graph->arena, "%s #%u", name, id + 1);
    vec_push(&graph->routines, (struct routine){.name = arena_string(&graph->arena, name),
                                                .object = name_id(&graph->objects, object),
                                                .file = name_id(&graph->files, file)});
    return id + 1;
}

static uint32_t function_routine(struct callgrind *graph, const struct frame *frame)
{
    const struct function *function =
        &graph->source->profile->stacks->functions.items[frame->function];
    struct map_entry *entry = map_put(&graph->routine_of_function, frame->function);

    if (!entry->number)
        entry->number = add_routine(graph, function->name, function->module->path, frame->file);
    return (uint32_t)entry->number - 1;
}

static uint32_t thread_routine(struct callgrind *graph, const char *comm)
{
    struct map_entry *entry = map_put(&graph->routine_of_comm, (uintptr_t)comm);

    if (!entry->number) {
        AUTO_FREE char *name = string_format("[thread %s]", comm);

        entry->number = add_routine(graph, name, NULL, NULL);
    }
    return (uint32_t)entry->number - 1;
}

static struct cost *cost_of(struct callgrind *graph, struct cost_key key)
{
    uint32_t id = intern_bytes(&graph->cost_keys, &key, sizeof(key));

    if (id == graph->costs.count) {
        vec_push(&graph->costs, (struct cost){key, graph->values.count, 0});
        vec_extend(&graph->values, graph->values.count + graph->value_count);
    }
    return &graph->costs.items[id];
}

static void add_cost(struct callgrind *graph, struct cost_key key, const struct profile_row *row,
                     size_t column)
{
    size_t first_value = cost_of(graph, key)->first_value;
    size_t sample_column = graph->source->series.count + column;
    uint64_t *values = &graph->values.items[first_value];

    values[column] += row->weight;
    if (sample_column < graph->value_count)
        values[sample_column] += row->samples;
}

static void add_row(struct callgrind *graph, const struct profile_row *row, size_t column)
{
    struct profile *profile = graph->source->profile;
    size_t row_number = (size_t)(row - profile->rows.items) + 1;
    struct cost_key place = {
        .routine = thread_routine(graph, profile->tasks.items[row->key.task].comm),
        .file = name_id(&graph->files, NULL),
    };

    stack_table_expand(profile->stacks, row->key.stack, &graph->frames);
    for (size_t i = graph->frames.count; i-- > 0;) {
        const struct frame *frame = &graph->frames.items[i];

        place.callee = function_routine(graph, frame);

        struct routine *callee = &graph->routines.items[place.callee];

        if (callee->last_row != row_number)
            add_cost(graph, place, row, column);
        callee->last_row = row_number;
        place = (struct cost_key){place.callee,
                                  frame->file ? name_id(&graph->files, frame->file) : callee->file,
                                  frame->line, NO_CALLEE};
    }
    add_cost(graph, place, row, column);
}

/* The line of `offset` in the function that holds it, and not in one that is inlined there. */
static struct source_frame outer_source(const struct callgrind *graph, struct module *module,
                                        uint64_t offset)
{
    const struct source_frame *sources;
    size_t count = module ? symbolizer_source(graph->source->replay->symbolizer, module, offset,
                                              DETAIL_LINES, &sources)
                          : 0;

    return count ? sources[count - 1] : (struct source_frame){0};
}

static struct cost_key entry_of(struct callgrind *graph, const struct called_function *function)
{
    struct source_frame source = outer_source(graph, function->module, function->offset);
    uint64_t id = add_routine(graph, function->label,
                              function->module ? function->module->path : NULL, source.file);

    return (struct cost_key){(uint32_t)id - 1, name_id(&graph->files, source.file), source.line,
                             NO_CALLEE};
}

static struct cost *add_counted_cost(struct callgrind *graph, struct cost_key key, uint64_t calls,
                                     uint64_t time)
{
    struct cost *cost = cost_of(graph, key);

    for (size_t column = 0; column < graph->value_count; column++)
        graph->values.items[cost->first_value + column] +=
            graph->source->series.items[column] == SERIES_CALLS ? calls : time;
    return cost;
}

static void add_counted_calls(struct callgrind *graph, const struct call_profile *calls)
{
    AUTO_FREE struct cost_key *entries = memory_alloc(calls->functions.count + 1, sizeof(*entries));
    struct cost_key *entry = entries;

    vec_each (function, &calls->functions) {
        *entry++ = entry_of(graph, function);
        if (function->calls || function->self)
            add_counted_cost(graph, entry[-1], function->calls, function->self);
    }
    vec_each (edge, &calls->edges) {
        struct cost_key place = entries[edge->caller];
        struct source_frame source = {0};

        if (edge->site != NO_STACK) {
            const struct site *site = &calls->profile->stacks->sites.items[edge->site];

            source = outer_source(graph, site->module, site->offset);
        }
        place.file = source.file ? name_id(&graph->files, source.file) : place.file;
        place.line = source.line;
        place.callee = entries[edge->callee].routine;
        if (edge->calls)
            add_counted_cost(graph, place, edge->calls, edge->total)->calls += edge->calls;
    }
}

static int compare_costs(const void *left_cost, const void *right_cost)
{
    const struct cost_key *left = left_cost, *right = right_cost;

    return COMPARE(left->routine, right->routine) ?: COMPARE(left->file, right->file)
           ?: COMPARE(left->line, right->line)    ?: COMPARE(left->callee, right->callee);
}

/* Makes an event's short name, which must be one unique word that starts with a letter. */
static const char *add_event_name(struct intern *names, const char *name, const char *suffix)
{
    AUTO_FREE struct buffer word = {0};
    size_t count = names->values.count;

    buffer_print(&word, "%s%s%s", isalpha((unsigned char)*name) ? "" : "e", name, suffix);
    for (size_t i = 0; i < word.size; i++) {
        if (!isalnum(word.bytes[i]))
            word.bytes[i] = '_';
    }
    while (intern_string(names, buffer_text(&word)) != count)
        buffer_print(&word, "_%zu", count);
    return intern_get(names, (uint32_t)count);
}

static void print_header(const struct callgrind *graph)
{
    const struct export_source *source = graph->source;
    const char *command = capture_fact(&source->replay->capture, FACT_COMMAND_LINE);
    size_t count = source->series.count;
    AUTO_FREE_WITH(intern_free) struct intern names = {0};
    FILE *out = graph->out;

    fputs("# callgrind format\nversion: 1\ncreator: perch " PERCH_VERSION "\ncmd: ", out);
    text_print(out, command && *command ? command : source->replay->path);
    fprintf(out, "\ndesc: Calls: %s\npositions: line\n",
            source->calls
                ? "counted; a function's cost in calls is how often it was called"
                : "not counted, since this profile was sampled; each call site shows as 1");
    for (size_t i = 0; i < graph->value_count; i++) {
        const struct series *series = export_series(source, i < count ? i : i - count);
        const struct weight_unit *unit = i < count ? series->unit : &weight_units[UNIT_SAMPLES];

        fprintf(out, "event: %s : %s%s\n",
                add_event_name(&names, series->name, i < count ? "" : "_samples"), series->name,
                unit->callgrind_suffix);
    }
    fputs("events:", out);
    vec_each (name, &names.values)
        fprintf(out, " %s", (const char *)name->bytes);
    fputs("\nsummary:", out);
    for (size_t i = 0; i < graph->value_count; i++)
        fprintf(out, " %" PRIu64,
                i < count ? export_series(source, i)->weight
                          : export_series(source, i - count)->samples);
    fputc('\n', out);
}

static void print_costs(struct callgrind *graph)
{
    const struct routine *current = NULL;
    uint32_t file = 0;
    FILE *out = graph->out;

    vec_each (cost, &graph->costs) {
        const struct routine *routine = &graph->routines.items[cost->key.routine];

        if (routine != current) {
            current = routine;
            file = routine->file;
            fputc('\n', out);
            print_name(graph, "ob", &graph->objects, routine->object);
            print_name(graph, "fl", &graph->files, file);
            print_numbered(graph, "fn", cost->key.routine, routine->name);
        }
        if (cost->key.file != file) {
            file = cost->key.file;
            print_name(graph, "fi", &graph->files, file);
        }
        if (cost->key.callee != NO_CALLEE) {
            const struct routine *callee = &graph->routines.items[cost->key.callee];

            print_name(graph, "cob", &graph->objects, callee->object);
            /* callgrind_annotate shortens a path under its own folder only if it is implied. */
            if (callee->file != file)
                print_name(graph, "cfi", &graph->files, callee->file);
            print_numbered(graph, "cfn", cost->key.callee, callee->name);
            fprintf(out, "calls=%" PRIu64 " 0\n", cost->calls ?: 1);
        }
        fprintf(out, "%u", cost->key.line);
        for (size_t i = 0; i < graph->value_count; i++)
            fprintf(out, " %" PRIu64, graph->values.items[cost->first_value + i]);
        fputc('\n', out);
    }
}

void export_callgrind(const struct export_source *source, FILE *out)
{
    struct callgrind graph = {
        .source = source,
        .out = out,
        .value_count = source->series.count * (export_series(source, 0)->is_sampled ? 2 : 1),
    };
    size_t column;

    if (source->calls)
        add_counted_calls(&graph, source->calls);
    vec_each (row, &source->profile->rows) {
        if (!source->calls && export_column(source, row, &column))
            add_row(&graph, row, column);
    }
    vec_sort(&graph.costs, compare_costs);
    print_header(&graph);
    print_costs(&graph);

    intern_free(&graph.routine_keys);
    intern_free(&graph.short_keys);
    arena_free(&graph.arena);
    intern_free(&graph.objects);
    intern_free(&graph.files);
    map_free(&graph.printed);
    vec_free(&graph.routines);
    map_free(&graph.routine_of_function);
    map_free(&graph.routine_of_comm);
    intern_free(&graph.cost_keys);
    vec_free(&graph.costs);
    vec_free(&graph.values);
    vec_free(&graph.frames);
}
