/* The field numbers are those of proto/profile.proto in pprof's source. */

#include "base/number.h"
#include "base/text.h"
#include "view/export/export.h"
#include "view/export/pack.h"

enum profile_field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_SAMPLE_TYPE
};

enum inner_field {
    VALUE_TYPE = 1,
    VALUE_UNIT,

    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES,
    SAMPLE_LABEL,

    LABEL_KEY = 1,
    LABEL_STRING,
    LABEL_NUMBER,

    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINES,

    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE,

    LINE_FUNCTION = 1,
    LINE_NUMBER,

    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_FILE = 4
};

/*
 * A profile holds offsets, not each process's addresses, so each file gets its own address range.
 * pprof merges mappings of one build-id and size, so the size is the same in every export.
 */
#define MAPPING_SIZE (1ULL << 32)

struct used_module {
    bool is_used;
    bool has_lines;
    uint64_t lowest, highest; /* offsets */
    uint64_t leaf_samples;
    uint64_t base; /* an address minus its offset */
};

struct pprof {
    const struct export_source *source;
    struct stack_table *stacks;
    struct used_module *modules; /* by id */
    bool *is_site_used;
    struct intern strings;
    struct map function_ids;     /* by function and file */
    struct buffer shared_labels; /* encoded once, since every sample has them */
    struct buffer profile, message, part, text;
};

static void put_number(struct buffer *message, unsigned field, uint64_t value)
{
    if (!value)
        return;
    buffer_put_varint(message, field << 3);
    buffer_put_varint(message, value);
}

static void put_bytes(struct buffer *message, unsigned field, const void *bytes, size_t size)
{
    buffer_put_varint(message, field << 3 | 2);
    buffer_put_varint(message, size);
    buffer_put(message, bytes, size);
}

/* Empties `part`. */
static void put_part(struct buffer *message, unsigned field, struct buffer *part)
{
    put_bytes(message, field, part->bytes, part->size);
    part->size = 0;
}

static uint32_t string_id(struct pprof *pprof, const char *text)
{
    pprof->text.size = 0;
    text_append(&pprof->text, text ?: "");
    return intern_string(&pprof->strings, buffer_text(&pprof->text));
}

static void put_value_type(struct pprof *pprof, unsigned field, const char *type,
                           const struct weight_unit *unit)
{
    put_number(&pprof->message, VALUE_TYPE, string_id(pprof, type));
    put_number(&pprof->message, VALUE_UNIT, string_id(pprof, unit->pprof_unit));
    put_part(&pprof->profile, field, &pprof->message);
}

/* Pyroscope and Parca know a profile's types by the names that Go gives them. */
static const char *type_name(const struct export_source *source, size_t column)
{
    const struct series *series = export_series(source, column);

    if (source->heap)
        return heap_measures[source->series.items[column]].pprof_name;
    return series->is_sampled && series->unit == &weight_units[UNIT_NANOSECONDS] &&
                   source->series.count == 1
               ? "cpu"
               : series->name;
}

static void put_types(struct pprof *pprof)
{
    const struct export_source *source = pprof->source;
    const struct series *chosen = export_series(source, 0);

    for (size_t column = 0; column < source->series.count; column++) {
        const struct series *series = export_series(source, column);
        AUTO_FREE char *samples = string_format("%s_samples", series->name);

        if (series->is_sampled)
            put_value_type(pprof, PROFILE_SAMPLE_TYPE,
                           source->series.count > 1 ? samples : "samples",
                           &weight_units[UNIT_SAMPLES]);
        put_value_type(pprof, PROFILE_SAMPLE_TYPE, type_name(source, column), series->unit);
    }
    put_number(&pprof->profile, PROFILE_DEFAULT_SAMPLE_TYPE,
               string_id(pprof, type_name(source, 0)));
    put_value_type(pprof, PROFILE_PERIOD_TYPE, type_name(source, 0), chosen->unit);
    put_number(&pprof->profile, PROFILE_PERIOD,
               chosen->is_sampled && chosen->samples ? chosen->weight / chosen->samples : 1);
}

static void put_label(struct pprof *pprof, const char *key, unsigned field, uint64_t value)
{
    if (!value)
        return;
    put_number(&pprof->part, LABEL_KEY, string_id(pprof, key));
    put_number(&pprof->part, field, value);
    put_part(&pprof->message, SAMPLE_LABEL, &pprof->part);
}

int export_pprof_check_labels(const string_vec *labels, struct error *err)
{
    static const char *const sample_keys[] = {"thread=", "pid=", "tid=", "cpu="};

    vec_each (label, labels) {
        const char *equals = strchr(*label, '=');

        if (!equals || equals == *label || !equals[1])
            return error_usage(err, "--label takes KEY=VALUE, such as board=gate-7, not '%s'",
                               *label);
        if (array_find(key, sample_keys, text_starts_with(*label, *key)))
            return error_usage(
                err,
                "--label %s: each sample already has its own value for that key; choose another",
                *label);
    }
    return 0;
}

/* A key that is already in `values` gets the new value. */
static void set_label(struct pprof *pprof, struct map *values, const char *key, const char *value)
{
    if (value && *value)
        map_put(values, string_id(pprof, key))->number = string_id(pprof, value);
}

/* These tell the boards apart in a profile that pprof has merged. */
static void encode_shared_labels(struct pprof *pprof)
{
    const struct capture *capture = &pprof->source->replay->capture;
    AUTO_FREE_WITH(map_free) struct map values = {0};

    set_label(pprof, &values, "board", capture_fact(capture, FACT_HOSTNAME));
    set_label(pprof, &values, "model", capture_fact(capture, FACT_BOARD));
    vec_each (label, &pprof->source->labels) {
        int length = (int)strcspn(*label, "=");
        AUTO_FREE char *key = string_format("%.*s", length, *label);

        set_label(pprof, &values, key, *label + length + 1);
    }
    map_each (entry, &values) {
        put_number(&pprof->part, LABEL_KEY, entry->key);
        put_number(&pprof->part, LABEL_STRING, entry->number);
        put_part(&pprof->shared_labels, SAMPLE_LABEL, &pprof->part);
    }
}

static void put_sample(struct pprof *pprof, const struct profile_row *row, size_t column)
{
    const struct export_source *source = pprof->source;
    const struct task *task = &source->profile->tasks.items[row->key.task];
    struct stack stack = stack_table_get(pprof->stacks, row->key.stack);

    pprof->modules[pprof->stacks->sites.items[stack.sites[0]].module->id].leaf_samples +=
        row->samples;
    for (size_t i = 0; i < stack.depth; i++) {
        pprof->is_site_used[stack.sites[i]] = true;
        buffer_put_varint(&pprof->part, stack.sites[i] + 1ULL);
    }
    put_part(&pprof->message, SAMPLE_LOCATIONS, &pprof->part);
    for (size_t i = 0; i < source->series.count; i++) {
        if (export_series(source, i)->is_sampled)
            buffer_put_varint(&pprof->part, i == column ? row->samples : 0);
        buffer_put_varint(&pprof->part, i == column ? row->weight : 0);
    }
    put_part(&pprof->message, SAMPLE_VALUES, &pprof->part);
    buffer_put(&pprof->message, pprof->shared_labels.bytes, pprof->shared_labels.size);
    put_label(pprof, "thread", LABEL_STRING, string_id(pprof, task->comm));
    put_label(pprof, "pid", LABEL_NUMBER, (uint64_t)MAX(task->pid, 0));
    put_label(pprof, "tid", LABEL_NUMBER, (uint64_t)MAX(task->tid, 0));
    /* As text, since pprof drops a label whose number is 0. */
    if (row->key.cpu >= 0)
        put_label(pprof, "cpu", LABEL_STRING,
                  string_id(pprof, format_short("%d", row->key.cpu).text));
    put_part(&pprof->profile, PROFILE_SAMPLE, &pprof->message);
}

static void measure_modules(struct pprof *pprof)
{
    for (uint32_t id = 0; id < pprof->stacks->sites.count; id++) {
        const struct site *site = &pprof->stacks->sites.items[id];
        struct used_module *used = &pprof->modules[site->module->id];
        size_t count;

        if (!pprof->is_site_used[id] || site->module->kind == MODULE_UNKNOWN)
            continue;
        used->lowest = used->is_used ? MIN(used->lowest, site->offset) : site->offset;
        used->highest = MAX(used->highest, site->offset);
        used->has_lines |= stack_table_frames(pprof->stacks, id, &count)->line != 0;
        used->is_used = true;
    }
}

static void put_mapping(struct pprof *pprof, const struct module *module)
{
    struct used_module *used = &pprof->modules[module->id];
    struct buffer *message = &pprof->message;
    bool has_addresses = module->kind != MODULE_FILE && module->kind != MODULE_VDSO &&
                         module->kind != MODULE_KERNEL_MODULE;

    used->base = has_addresses ? 0 : (module->id + 1ULL) * 2 * MAPPING_SIZE;
    put_number(message, MAPPING_ID, module->id + 1ULL);
    put_number(message, MAPPING_START, has_addresses ? used->lowest : used->base);
    put_number(message, MAPPING_LIMIT, used->base + MAX(used->highest + 1, MAPPING_SIZE));
    put_number(message, MAPPING_FILE, string_id(pprof, module->path));
    put_number(message, MAPPING_BUILD_ID,
               string_id(pprof, build_id_format(&module->build_id).text));
    /* This keeps pprof from taking names from a workstation's file of the same path. */
    put_number(message, MAPPING_HAS_FUNCTIONS, true);
    put_number(message, MAPPING_HAS_FILES, used->has_lines);
    put_number(message, MAPPING_HAS_LINES, used->has_lines);
    put_number(message, MAPPING_HAS_INLINES, used->has_lines && pprof->stacks->wants_inlines);
    put_part(&pprof->profile, PROFILE_MAPPING, message);
}

/* pprof takes the first mapping for the program. */
static void put_mappings(struct pprof *pprof)
{
    const struct module_table *table = &pprof->source->replay->capture.modules;
    const struct module *program = NULL;

    vec_each (module, &table->modules) {
        const struct used_module *used = &pprof->modules[(*module)->id];

        if (used->is_used && module_is_program(*module) &&
            (!program || used->leaf_samples > pprof->modules[program->id].leaf_samples))
            program = *module;
    }
    if (program)
        put_mapping(pprof, program);
    vec_each (module, &table->modules) {
        if (*module != program && pprof->modules[(*module)->id].is_used)
            put_mapping(pprof, *module);
    }
}

/* Defines the function when it is first met. */
static uint64_t function_id(struct pprof *pprof, const struct frame *frame)
{
    uint32_t file = string_id(pprof, frame->file);
    struct map_entry *entry = map_put(&pprof->function_ids, map_pair(frame->function, file));

    if (!entry->number) {
        entry->number = pprof->function_ids.count;
        put_number(&pprof->part, FUNCTION_ID, entry->number);
        put_number(&pprof->part, FUNCTION_NAME,
                   string_id(pprof, stack_frame_name(pprof->stacks, frame)));
        put_number(&pprof->part, FUNCTION_FILE, file);
        put_part(&pprof->profile, PROFILE_FUNCTION, &pprof->part);
    }
    return entry->number;
}

static void put_location(struct pprof *pprof, uint32_t id)
{
    const struct site *site = &pprof->stacks->sites.items[id];
    const struct used_module *used = &pprof->modules[site->module->id];
    size_t count;
    const struct frame *frames = stack_table_frames(pprof->stacks, id, &count);

    put_number(&pprof->message, LOCATION_ID, id + 1ULL);
    if (used->is_used) {
        put_number(&pprof->message, LOCATION_MAPPING, site->module->id + 1ULL);
        put_number(&pprof->message, LOCATION_ADDRESS, used->base + site->offset);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t function = function_id(pprof, &frames[i]);

        put_number(&pprof->part, LINE_FUNCTION, function);
        put_number(&pprof->part, LINE_NUMBER, frames[i].line);
        put_part(&pprof->message, LOCATION_LINE, &pprof->part);
    }
    put_part(&pprof->profile, PROFILE_LOCATION, &pprof->message);
}

static void put_description(struct pprof *pprof)
{
    static const char *const facts[] = {FACT_BOARD, FACT_HOSTNAME, FACT_KERNEL, FACT_COMMAND_LINE};
    const struct replay *replay = pprof->source->replay;
    const struct capture_totals *totals = replay_totals(replay);

    put_number(&pprof->profile, PROFILE_TIME_NANOS, replay_wall_clock_start(replay));
    put_number(&pprof->profile, PROFILE_DURATION_NANOS, totals->last_time - totals->first_time);
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        const char *value = capture_fact(&replay->capture, facts[i]);

        if (value && *value) {
            AUTO_FREE char *comment = string_format("%s: %s", facts[i], value);

            put_number(&pprof->profile, PROFILE_COMMENT, string_id(pprof, comment));
        }
    }
}

void export_pprof(const struct export_source *source, FILE *out)
{
    struct pprof pprof = {.source = source, .stacks = source->profile->stacks};
    size_t column;

    pprof.modules =
        memory_alloc(source->replay->capture.modules.modules.count, sizeof(*pprof.modules));
    pprof.is_site_used = memory_alloc(pprof.stacks->sites.count, sizeof(bool));
    string_id(&pprof, "");
    put_types(&pprof);
    encode_shared_labels(&pprof);
    vec_each (row, &source->profile->rows) {
        if (export_column(source, row, &column))
            put_sample(&pprof, row, column);
    }
    measure_modules(&pprof);
    put_mappings(&pprof);
    for (uint32_t site = 0; site < pprof.stacks->sites.count; site++) {
        if (pprof.is_site_used[site])
            put_location(&pprof, site);
    }
    put_description(&pprof);
    vec_each (string, &pprof.strings.values)
        put_bytes(&pprof.profile, PROFILE_STRING, string->bytes, string->size);
    pack_gzip(&pprof.message, &pprof.profile);
    fwrite(pprof.message.bytes, 1, pprof.message.size, out);

    free(pprof.modules);
    free(pprof.is_site_used);
    intern_free(&pprof.strings);
    map_free(&pprof.function_ids);
    buffer_free(&pprof.shared_labels);
    buffer_free(&pprof.profile);
    buffer_free(&pprof.message);
    buffer_free(&pprof.part);
    buffer_free(&pprof.text);
}
