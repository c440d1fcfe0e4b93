/*
 * The Firefox Profiler's processed format, version 47, which it upgrades on loading. Each thread
 * has its own tables, and each table is an object of columns.
 */

#include "base/io/json.h"
#include "base/number.h"
#include "view/durations.h"
#include "view/export/export.h"

enum {
    PROCESSED_VERSION = 47,
    GECKO_VERSION = 27,
    MOST_KEY_FIELDS = 4,
    NONE = -1 /* written as null */
};

enum category {
    CATEGORY_OTHER,
    CATEGORY_USER,
    CATEGORY_KERNEL,
    CATEGORY_JIT
};

/* A table's rows are distinct keys, numbered in the order of their first use. */
struct key {
    int32_t fields[MOST_KEY_FIELDS];
};

enum key_field {
    STACK_PREFIX = 0,
    STACK_FRAME,
    STACK_CATEGORY,

    FRAME_FUNCTION = 0,
    FRAME_LINE,
    FRAME_INLINE_DEPTH,
    FRAME_CATEGORY,

    FUNCTION_NAME = 0,
    FUNCTION_RESOURCE,
    FUNCTION_FILE,

    RESOURCE_NAME = 0,
    RESOURCE_MODULE
};

struct thread_tables {
    struct intern strings, resources, functions, frames, stacks;
    struct map stack_of_profile_stack; /* plus one */
    struct map function_of_profile_function;
};

struct task_sample {
    const struct task *task;
    const struct timed_sample *sample;
};

struct firefox {
    const struct export_source *source;
    struct json json;
    uint64_t start_time;
    VEC(struct task_sample) samples; /* by thread, then time */
    struct map process_names;        /* by pid */
    frame_vec frames;
};

static int32_t table_row(struct intern *table, struct key key)
{
    return (int32_t)intern_bytes(table, &key, sizeof(key));
}

static int32_t string_row(struct thread_tables *tables, const char *text)
{
    return text ? (int32_t)intern_string(&tables->strings, text) : NONE;
}

static enum category category_of(const struct site *site)
{
    if (site->in_kernel)
        return CATEGORY_KERNEL;
    if (site->module->kind == MODULE_JIT)
        return CATEGORY_JIT;
    return site->module->kind == MODULE_UNKNOWN ? CATEGORY_OTHER : CATEGORY_USER;
}

static int32_t function_row(struct thread_tables *tables, const struct function *function,
                            const struct frame *frame)
{
    struct map_entry *known = map_put(&tables->function_of_profile_function, frame->function);

    if (!known->number) {
        const struct module *module = function->module;
        int32_t resource =
            table_row(&tables->resources,
                      (struct key){{string_row(tables, module->name), (int32_t)module->id}});
        int32_t name = string_row(tables, function->name);

        known->number =
            1U + table_row(&tables->functions,
                           (struct key){{name, resource, string_row(tables, frame->file)}});
    }
    return (int32_t)known->number - 1;
}

static int32_t stack_row(struct firefox *firefox, struct thread_tables *tables, uint32_t stack)
{
    struct stack_table *stacks = firefox->source->profile->stacks;
    struct map_entry *known = map_put(&tables->stack_of_profile_stack, stack);
    int32_t row = NONE;
    int32_t inline_depth = 0;

    if (known->number)
        return (int32_t)known->number - 1;
    stack_table_expand(stacks, stack, &firefox->frames);
    for (size_t i = firefox->frames.count; i-- > 0;) {
        const struct frame *frame = &firefox->frames.items[i];
        int32_t category = category_of(&stacks->sites.items[frame->site]);
        int32_t function = function_row(tables, &stacks->functions.items[frame->function], frame);

        inline_depth = frame->is_inlined ? inline_depth + 1 : 0;

        struct key key = {
            {function, frame->line ? (int32_t)frame->line : NONE, inline_depth, category}};

        row = table_row(&tables->stacks,
                        (struct key){{row, table_row(&tables->frames, key), category}});
    }
    known->number = 1U + row;
    return row;
}

static void write_column(struct json *json, const char *name, const struct intern *table,
                         enum key_field field)
{
    json_array(json, name);
    vec_each (row, &table->values) {
        int32_t value = ((const struct key *)row->bytes)->fields[field];

        json_known_i64(json, NULL, value != NONE, value);
    }
    json_end(json);
}

static void begin_table(struct json *json, const char *name, size_t length)
{
    json_object(json, name);
    json_u64(json, "length", length);
}

/* Writes columns, whose `names` have spaces between, with the same `literal` in every row. */
static void write_constant(struct json *json, const char *names, size_t length, const char *literal)
{
    AUTO_FREE char *copy = string_copy(names);

    for (char *rest = copy; rest;) {
        json_array(json, strsep(&rest, " "));
        for (size_t i = 0; i < length; i++)
            json_literal(json, NULL, literal);
        json_end(json);
    }
}

static void write_tables(struct json *json, const struct thread_tables *tables)
{
    size_t stacks = tables->stacks.values.count, frames = tables->frames.values.count;
    size_t functions = tables->functions.values.count, resources = tables->resources.values.count;

    begin_table(json, "stackTable", stacks);
    write_column(json, "prefix", &tables->stacks, STACK_PREFIX);
    write_column(json, "frame", &tables->stacks, STACK_FRAME);
    write_column(json, "category", &tables->stacks, STACK_CATEGORY);
    write_constant(json, "subcategory", stacks, "0");
    json_end(json);

    begin_table(json, "frameTable", frames);
    write_constant(json, "nativeSymbol innerWindowID implementation column", frames, "null");
    write_column(json, "func", &tables->frames, FRAME_FUNCTION);
    write_column(json, "line", &tables->frames, FRAME_LINE);
    write_column(json, "inlineDepth", &tables->frames, FRAME_INLINE_DEPTH);
    write_column(json, "category", &tables->frames, FRAME_CATEGORY);
    write_constant(json, "subcategory", frames, "0");
    write_constant(json, "address", frames, "-1");
    json_end(json);

    begin_table(json, "funcTable", functions);
    write_constant(json, "lineNumber columnNumber", functions, "null");
    write_column(json, "name", &tables->functions, FUNCTION_NAME);
    write_column(json, "resource", &tables->functions, FUNCTION_RESOURCE);
    write_column(json, "fileName", &tables->functions, FUNCTION_FILE);
    write_constant(json, "isJS relevantForJS", functions, "false");
    json_end(json);

    begin_table(json, "resourceTable", resources);
    write_constant(json, "host", resources, "null");
    write_column(json, "name", &tables->resources, RESOURCE_NAME);
    write_column(json, "lib", &tables->resources, RESOURCE_MODULE);
    write_constant(json, "type", resources, "1"); /* a library */
    json_end(json);

    begin_table(json, "nativeSymbols", 0);
    write_constant(json, "libIndex address name functionSize", 0, "null");
    json_end(json);
    begin_table(json, "markers", 0);
    write_constant(json, "data name startTime endTime phase category", 0, "null");
    json_end(json);
    json_array(json, "stringArray");
    vec_each (string, &tables->strings.values)
        json_string(json, NULL, string->bytes);
    json_end(json);
}

static void write_samples(struct firefox *firefox, struct thread_tables *tables,
                          const struct task_sample *samples, size_t count)
{
    const struct profile_row *rows = firefox->source->profile->rows.items;
    const struct series *series = export_series(firefox->source, 0);
    const struct weight_unit *unit =
        series->is_sampled ? &weight_units[UNIT_SAMPLES] : series->unit;
    struct json *json = &firefox->json;

    begin_table(json, "samples", count);
    json_array(json, "stack");
    for (size_t i = 0; i < count; i++)
        json_i64(json, NULL, stack_row(firefox, tables, rows[samples[i].sample->row].key.stack));
    json_end(json);
    json_array(json, "time");
    for (size_t i = 0; i < count; i++)
        json_milliseconds(json, NULL, samples[i].sample->time - firefox->start_time);
    json_end(json);
    json_string(json, "weightType", unit->firefox_type);
    if (!series->is_sampled) {
        json_array(json, "weight");
        for (size_t i = 0; i < count; i++)
            json_double(json, NULL,
                        (double)samples[i].sample->weight / (double)unit->per_firefox_weight);
        json_end(json);
    } else {
        json_null(json, "weight");
    }
    json_end(json);
}

static void write_thread(struct firefox *firefox, const struct task_sample *samples, size_t count)
{
    const struct task *task = samples[count - 1].task; /* its last name, as after an exec */
    struct thread_tables tables = {0};
    struct json *json = &firefox->json;

    json_object(json, NULL);
    json_string(json, "name", task->comm);
    json_string(json, "processName",
                map_get(&firefox->process_names, (uint32_t)task->pid) ?: task->comm);
    json_string(json, "processType", "default");
    json_string(json, "pid", format_short("%d", task->pid).text);
    json_i64(json, "tid", task->tid);
    json_bool(json, "isMainThread", task->pid == task->tid);
    json_u64(json, "processStartupTime", 0);
    json_null(json, "processShutdownTime");
    json_u64(json, "registerTime", 0);
    json_null(json, "unregisterTime");
    json_literal(json, "pausedRanges", "[]");
    write_samples(firefox, &tables, samples, count);
    write_tables(json, &tables);
    json_end(json);

    intern_free(&tables.strings);
    intern_free(&tables.resources);
    intern_free(&tables.functions);
    intern_free(&tables.frames);
    intern_free(&tables.stacks);
    map_free(&tables.stack_of_profile_stack);
    map_free(&tables.function_of_profile_function);
}

static int compare_threads(const struct task *left, const struct task *right)
{
    return COMPARE(left->pid, right->pid) ?: COMPARE(left->tid, right->tid);
}

static int compare_samples(const void *left_sample, const void *right_sample)
{
    const struct task_sample *left = left_sample, *right = right_sample;

    return compare_threads(left->task, right->task)
           ?: COMPARE(left->sample->time, right->sample->time)
           ?: COMPARE(left->sample, right->sample);
}

static void sort_samples(struct firefox *firefox)
{
    const struct profile *profile = firefox->source->profile;

    firefox->start_time = UINT64_MAX;
    vec_each (sample, &profile->timeline) {
        const struct profile_key *key = &profile->rows.items[sample->row].key;
        const struct task *task = &profile->tasks.items[key->task];

        if (key->series != firefox->source->series.items[0])
            continue;
        vec_push(&firefox->samples, (struct task_sample){task, sample});
        firefox->start_time = MIN(firefox->start_time, sample->time);
        if (task->pid == task->tid)
            map_put(&firefox->process_names, (uint32_t)task->pid)->pointer = (void *)task->comm;
    }
    vec_sort(&firefox->samples, compare_samples);
}

/* The usual time between one thread's samples, which sets how wide the viewer draws each. */
static uint64_t sampling_interval(const struct firefox *firefox)
{
    AUTO_FREE VEC(uint64_t) gaps = {0};

    for (size_t i = 1; i < firefox->samples.count; i++) {
        const struct task_sample *after = &firefox->samples.items[i], *before = after - 1;

        if (!compare_threads(before->task, after->task) &&
            after->sample->time > before->sample->time)
            vec_push(&gaps, after->sample->time - before->sample->time);
    }
    vec_sort(&gaps, compare_u64);
    return gaps.count ? gaps.items[gaps.count / 2] : NS_PER_MS;
}

static void write_meta(struct firefox *firefox)
{
    static const char *const categories[][2] = {
        [CATEGORY_OTHER] = {"Other", "grey"},
        [CATEGORY_USER] = {"User", "yellow"},
        [CATEGORY_KERNEL] = {"Kernel", "orange"},
        [CATEGORY_JIT] = {"JIT", "green"},
    };
    const struct replay *replay = firefox->source->replay;
    AUTO_FREE char *product =
        string_format("%s of %s", export_series(firefox->source, 0)->name,
                      capture_fact(&replay->capture, FACT_COMMAND_LINE) ?: replay->path);
    struct json *json = &firefox->json;

    json_object(json, "meta");
    json_u64(json, "version", GECKO_VERSION);
    json_u64(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_string(json, "product", product);
    json_string(json, "importedFrom", "perch");
    json_milliseconds(json, "interval", sampling_interval(firefox));
    json_milliseconds(json, "startTime", replay_wall_clock_start(replay));
    json_u64(json, "processType", 0);
    json_u64(json, "stackwalk", 1);
    json_bool(json, "symbolicated", true);
    json_bool(json, "symbolicationNotSupported", true);
    json_bool(json, "usesOnlyOneStackType", true);
    json_bool(json, "doesNotUseFrameImplementation", true);
    json_bool(json, "sourceCodeIsNotOnSearchfox", true);
    json_literal(json, "markerSchema", "[]");
    json_array(json, "categories");
    for (size_t i = 0; i < COUNT_OF(categories); i++) {
        json_object(json, NULL);
        json_string(json, "name", categories[i][0]);
        json_string(json, "color", categories[i][1]);
        json_literal(json, "subcategories", "[\"Other\"]");
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

static void write_libraries(struct json *json, const struct module_table *table)
{
    json_array(json, "libs");
    vec_each (entry, &table->modules) {
        const struct module *module = *entry;

        json_object(json, NULL);
        json_string(json, "name", module->name);
        json_string(json, "path", module->path);
        json_string(json, "debugName", module->name);
        json_string(json, "debugPath", module->path);
        json_string(json, "arch", "");
        json_string(json, "breakpadId", "");
        json_string(json, "codeId",
                    module->build_id.size ? build_id_format(&module->build_id).text : NULL);
        json_end(json);
    }
    json_end(json);
}

void export_firefox(const struct export_source *source, FILE *out)
{
    struct firefox firefox = {.source = source, .json = {.out = out, .compact = true}};
    struct json *json = &firefox.json;

    sort_samples(&firefox);
    json_object(json, NULL);
    write_meta(&firefox);
    write_libraries(json, &source->replay->capture.modules);
    json_literal(json, "pages", "[]");
    json_array(json, "threads");
    for (size_t first = 0, end = 0; first < firefox.samples.count; first = end) {
        const struct task_sample *samples = firefox.samples.items;

        while (end < firefox.samples.count &&
               !compare_threads(samples[first].task, samples[end].task))
            end++;
        write_thread(&firefox, &samples[first], end - first);
    }
    json_end(json);
    json_end(json);
    vec_free(&firefox.samples);
    map_free(&firefox.process_names);
    vec_free(&firefox.frames);
}
