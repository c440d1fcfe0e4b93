#include "profile/host/data/data_profile.h"

#include "base/text.h"

enum {
    MOST_WALKS_SHOWN = 3
};

/* Of a type's weight: its heaviest walks up to this say which fields are hot. */
#define HOT_PART 0.9
#define LEAST_WALK_PART 0.1
#define LEAST_ADVISED_SHARE 0.005

struct builder {
    struct data_profile *data;
    const struct profile *profile;
    struct data_reader *reader;
    struct intern type_keys;

    /* For one function. */
    const struct blamed_function *function;
    double *weights;    /* by access */
    struct map threads; /* by task and stream: a struct data_writer in `tallies` */
    struct arena tallies;
};

/* Each unit has its own pointer types, so types are told apart by what the user would see. */
static struct type_use *use_of(struct builder *builder, struct data_type *type)
{
    struct data_profile *data = builder->data;
    struct type_table *types = &builder->reader->types;
    const char *name = data_type_name(types, type);
    uint64_t record = type->id;
    uint32_t index = data_type_is_record(type)
                         ? intern_bytes(&builder->type_keys, &record, sizeof(record))
                         : intern_string(&builder->type_keys, name);

    if (index == data->types.count) {
        const data_field_vec *fields = data_type_fields(types, type);
        struct field_use *uses = arena_alloc(&data->arena, (fields->count + 1) * sizeof(*uses));

        vec_push(&data->types, (struct type_use){type, name, .fields = fields, uses});
    }
    return &data->types.items[index];
}

static void add_to_thread(struct builder *builder, const struct profile_row *row,
                          const struct blame *blame)
{
    const struct function_data *function = &builder->function->data;
    uint32_t stream = function->accesses.items[blame->access].stream;

    if (function->streams.items[stream].motion.pattern > PATTERN_FIXED ||
        builder->profile->tasks.count < 2)
        return;

    struct map_entry *entry = map_put(&builder->threads, map_pair(row->key.task, stream));
    struct data_writer *tally = entry->pointer ?: arena_alloc(&builder->tallies, sizeof(*tally));

    entry->pointer = tally;
    tally->weight += blame->part * (double)row->weight;
    tally->samples += blame->part * (double)row->samples;
}

static void add_writers(struct builder *builder)
{
    const struct function_data *function = &builder->function->data;

    map_each (entry, &builder->threads) {
        const struct task *task = &builder->profile->tasks.items[entry->key >> 32];
        const struct stream *stream = &function->streams.items[(uint32_t)entry->key];
        const struct data_writer *tally = entry->pointer;
        bool is_own_element = stream->loop != NO_INDEX && !stream->is_global &&
                              !function->control.loops.items[stream->loop].has_calls;

        vec_each (id, &stream->accesses) {
            const struct access *access = &function->accesses.items[*id];
            bool is_atomic = function->code->lines.items[access->line].effect->is_atomic;

            if (access->writes && access->place.kind == PLACE_TYPED)
                vec_push(&use_of(builder, access->place.type)->writers,
                         (struct data_writer){task->pid, task->tid, access->place.offset,
                                              tally->weight, tally->samples,
                                              is_own_element && !is_atomic});
        }
    }
    map_free(&builder->threads);
    arena_free(&builder->tallies);
}

static void add_walk(struct builder *builder, const struct stream *stream,
                     const struct access *heaviest, double weight)
{
    const struct blamed_function *function = builder->function;
    const struct code_line *lines = function->code.lines.items;
    struct type_use *use = use_of(builder, heaviest->place.type);
    struct data_walk *walk =
        vec_push(&use->walks, (struct data_walk){weight, stream->motion, .module = function->module,
                                                 function->symbol.start +
                                                     lines[heaviest->line].address - lines->address,
                                                 function->symbol.name});

    use->weight += weight;
    vec_each (id, &stream->accesses) {
        const struct access *access = &function->data.accesses.items[*id];
        const struct data_place *place = &access->place;
        const struct data_field *field = data_place_field(&builder->reader->types, place);

        /* An array without a bound lies at the very end, and is taken to have one byte. */
        uint64_t period = use->type->size + use->type->ends_in_array;

        byte_ranges_add_wrapped(&walk->touched, (int64_t)place->offset, place->size ?: 1, period);
        if (access->writes)
            byte_ranges_add_wrapped(&walk->written, (int64_t)place->offset, place->size ?: 1,
                                    period);
        if (field)
            use->field_uses[field - use->fields->items].weight += builder->weights[*id];
    }
    byte_ranges_merge(&walk->touched);
    if (data_share(builder->data, weight) >= LEAST_ADVISED_SHARE)
        data_advise_walk(builder->data, use, walk, &function->data, heaviest);
}

static void add_streams(struct builder *builder)
{
    const struct function_data *function = &builder->function->data;
    struct data_profile *data = builder->data;

    vec_each (stream, &function->streams) {
        uint32_t heaviest = stream->accesses.items[0];
        enum place_kind kind = function->accesses.items[heaviest].place.kind;
        double weight = 0;

        vec_each (id, &stream->accesses) {
            weight += builder->weights[*id];
            heaviest = builder->weights[*id] > builder->weights[heaviest] ? *id : heaviest;
        }
        if (kind == PLACE_TYPED && weight > 0)
            add_walk(builder, stream, &function->accesses.items[heaviest], weight);
        else if (kind == PLACE_STACK)
            data->stack += weight;
        else if (kind == PLACE_CONSTANT)
            data->constant += weight;
        else
            data->unresolved += weight;
    }
}

static void add_blind(struct data_profile *data, const struct blamed_function *function)
{
    if (!data->blind_modules.count || vec_last(&data->blind_modules)->module != function->module)
        vec_push(&data->blind_modules, (struct blind_module){.module = function->module});
    for (size_t i = 0; i < function->row_count; i++) {
        vec_last(&data->blind_modules)->weight += (double)function->rows[i]->weight;
        data->blind += (double)function->rows[i]->weight;
    }
}

static void add_function(void *context, const struct blamed_function *function)
{
    struct builder *builder = context;
    struct data_profile *data = builder->data;
    AUTO_FREE double *weights = memory_alloc(function->data.accesses.count + 1, sizeof(double));
    AUTO_FREE blame_vec blames = {0};
    uint32_t last_line = NO_INDEX;

    if (!function->is_known) {
        add_blind(data, function);
        return;
    }
    data->has_known_code = true;
    builder->function = function;
    builder->weights = weights;
    for (size_t i = 0; i < function->row_count; i++) {
        const struct profile_row *row = function->rows[i];
        uint32_t line = blamed_function_line(function, i);

        if (line != last_line)
            blamed_function_share(function, line, data->nature, &blames);
        last_line = line;

        /* Some access caused a miss, although none is near. */
        if (!blames.count)
            *(data->nature == EVENT_TIME ? &data->no_access : &data->unresolved) +=
                (double)row->weight;
        vec_each (blame, &blames) {
            weights[blame->access] += blame->part * (double)row->weight;
            add_to_thread(builder, row, blame);
        }
    }
    add_streams(builder);
    add_writers(builder);
}

/* The user's own line, and not one of the C++ library that was inlined there. */
static void locate_walk(struct builder *builder, struct data_walk *walk)
{
    struct stack_table *stacks = builder->profile->stacks;
    struct symbol symbol = symbolizer_find(builder->reader->symbolizer, walk->module, walk->offset);
    const struct source_frame *frame;

    walk->function = stack_table_label(stacks, walk->module, symbol.name, symbol.parameters);

    size_t count = symbolizer_source(builder->reader->symbolizer, walk->module, walk->offset,
                                     DETAIL_LINES, &frame);

    for (; count > 1 && frame->file && strstr(frame->file, "/include/c++/"); count--)
        frame++;
    if (!count || !frame->file)
        return;
    walk->file = text_clean(&builder->data->arena, frame->file);
    walk->line = frame->line;
    if (frame->function)
        walk->function =
            stack_table_label(stacks, walk->module, frame->function, frame->parameters);
}

static int compare_walks(const void *left_walk, const void *right_walk)
{
    const struct data_walk *left = left_walk, *right = right_walk;

    return COMPARE(right->weight, left->weight)
               ?: COMPARE(left->module->id, right->module->id) ?: COMPARE(left->offset, right->offset);
}

static void finish_type(struct builder *builder, struct type_use *use)
{
    AUTO_FREE byte_ranges touched = {0}, written = {0};
    double covered = 0;

    vec_sort(&use->walks, compare_walks);
    vec_each (walk, &use->walks) {
        if (covered >= HOT_PART * use->weight)
            break;
        covered += walk->weight;
        vec_append(&touched, &walk->touched);
        vec_append(&written, &walk->written);
    }
    use->touched_bytes = MIN(byte_ranges_merge(&touched), use->type->size);
    byte_ranges_merge(&written);
    for (size_t i = 0; i < use->fields->count; i++) {
        use->field_uses[i].is_touched = field_is_in(&use->fields->items[i], &touched);
        use->field_uses[i].is_written = field_is_in(&use->fields->items[i], &written);
    }
    vec_each (walk, &use->walks) {
        if (!walk->finding || use->shown_walks == MOST_WALKS_SHOWN ||
            (use->shown_walks && walk->weight < LEAST_WALK_PART * use->weight))
            break;
        locate_walk(builder, walk);
        use->shown_walks++;
    }
    data_advise_threads(builder->data, use);
}

static int compare_types(const void *left_use, const void *right_use)
{
    const struct type_use *left = left_use, *right = right_use;

    return COMPARE(right->weight, left->weight) ?: strcmp(left->name, right->name);
}

DEFINE_ORDER(compare_modules, struct blind_module, weight, LARGEST_FIRST)

void data_profile_build(struct data_profile *data, const struct profile *profile, uint32_t series,
                        struct data_reader *reader)
{
    struct builder builder = {.data = data, profile, reader};
    const struct series *chosen = &profile->series.items[series];
    uint64_t line_size = profile_line_size(profile);

    *data = (struct data_profile){.series = chosen,
                                  series_nature(profile, series),
                                  line_size ?: USUAL_LINE_SIZE,
                                  line_size != 0,
                                  (double)chosen->weight + (double)chosen->filtered_weight,
                                  &reader->types};
    blamed_functions_each(profile, series, reader, add_function, &builder);
    vec_sort(&data->types, compare_types);
    vec_sort(&data->blind_modules, compare_modules);
    vec_each (use, &data->types)
        finish_type(&builder, use);
    intern_free(&builder.type_keys);
}

void data_profile_free(struct data_profile *data)
{
    vec_each (use, &data->types) {
        vec_each (walk, &use->walks) {
            vec_free(&walk->touched);
            vec_free(&walk->written);
            vec_free(&walk->advice);
        }
        vec_free(&use->walks);
        vec_free(&use->writers);
        vec_free(&use->advice);
    }
    vec_free(&data->types);
    vec_free(&data->blind_modules);
    arena_free(&data->arena);
}

/* The further out a cache is, the fewer its misses and the more each costs. */
uint32_t data_profile_best_series(const struct profile *profile, uint32_t fallback)
{
    const struct series *best = NULL;

    vec_each (series, &profile->series) {
        if (series->samples && series->is_sampled && series_counts_misses(series) &&
            !strcasestr(series->name, "tlb") && (!best || series->weight < best->weight))
            best = series;
    }
    return best ? (uint32_t)(best - profile->series.items) : fallback;
}
