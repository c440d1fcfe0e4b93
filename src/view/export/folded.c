#include "view/export/export.h"

#include <inttypes.h>

struct folded_line {
    const char *const *names; /* equal names are one pointer */
    size_t depth;
    uint64_t weight;
};

struct folder {
    struct stack_table *stacks;
    struct intern names;
    string_vec name_of_function;
    struct intern paths;
    VEC(struct folded_line) lines; /* by path */
    string_vec path;
    frame_vec frames;
};

static const char *fold_name(struct folder *folder, const char *name)
{
    AUTO_FREE char *text = string_copy(*name ? name : "[unnamed]");

    for (char *separator = text; (separator = strchr(separator, ';'));)
        *separator = ':';
    return intern_get(&folder->names, intern_string(&folder->names, text));
}

static const char *function_name(struct folder *folder, uint32_t function)
{
    vec_extend(&folder->name_of_function, function + 1);

    const char **name = &folder->name_of_function.items[function];

    if (!*name)
        *name = fold_name(folder, folder->stacks->functions.items[function].name);
    return *name;
}

static void add_stack(struct folder *folder, const char *comm, uint32_t stack, uint64_t weight)
{
    string_vec *path = &folder->path;

    stack_table_expand(folder->stacks, stack, &folder->frames);
    path->count = 0;
    vec_push(path, fold_name(folder, comm));
    for (size_t i = folder->frames.count; i-- > 0;)
        vec_push(path, function_name(folder, folder->frames.items[i].function));

    uint32_t id = intern_bytes(&folder->paths, path->items, path->count * sizeof(*path->items));

    if (id == folder->lines.count)
        vec_push(&folder->lines,
                 (struct folded_line){intern_get(&folder->paths, id), path->count, 0});
    folder->lines.items[id].weight += weight;
}

static int compare_lines(const void *left_line, const void *right_line)
{
    const struct folded_line *left = left_line, *right = right_line;

    for (size_t i = 0; i < left->depth && i < right->depth; i++) {
        if (left->names[i] != right->names[i])
            return strcmp(left->names[i], right->names[i]);
    }
    return COMPARE(left->depth, right->depth);
}

static void print_line(const struct folded_line *line, uint64_t weight, FILE *out)
{
    for (size_t i = 0; i < line->depth; i++) {
        fputs(line->names[i], out);
        fputc(i + 1 < line->depth ? ';' : ' ', out);
    }
    fprintf(out, "%" PRIu64 "\n", weight);
}

void export_folded(const struct export_source *source, FILE *out)
{
    const struct profile *profile = source->profile;
    const struct series *series = export_series(source, 0);
    struct folder folder = {.stacks = profile->stacks};
    uint64_t divisor = series->is_sampled ? 1 : series->unit->per_folded_weight;

    vec_each (row, &profile->rows) {
        if (row->key.series == source->series.items[0])
            add_stack(&folder, profile->tasks.items[row->key.task].comm, row->key.stack,
                      series->is_sampled ? row->samples : row->weight);
    }
    vec_sort(&folder.lines, compare_lines);
    vec_each (line, &folder.lines) {
        uint64_t weight = (line->weight + divisor / 2) / divisor;

        if (weight)
            print_line(line, weight, out);
    }
    intern_free(&folder.names);
    vec_free(&folder.name_of_function);
    intern_free(&folder.paths);
    vec_free(&folder.lines);
    vec_free(&folder.path);
    vec_free(&folder.frames);
}
