/* Groups a profile's samples by function, and analyses each function once. */
#include "kernel/work.h"
#include "profile/host/data/data_blame.h"
#include "profile/host/data/footprint.h"

enum {
    LARGEST_BATCH = 512 * KIB,   /* of code; its disassembly takes fifty times that */
    SMALL_OBJECT_SIZE = 16 * KIB /* it stays in L1 */
};

/* The chance of a miss, where an access to a new cache line has 1. */
#define STACK_MISS_RATE 0.002
#define CACHED_MISS_RATE 0.01

static void guess_miss_rates(struct blamed_function *function, uint64_t line_size)
{
    const struct function_data *data = &function->data;

    function->miss_rates = memory_alloc(data->accesses.count + 1, sizeof(double));
    vec_each (stream, &data->streams) {
        const struct data_place *place = &data->accesses.items[stream->accesses.items[0]].place;
        double lines = 1;

        if (place->kind == PLACE_STACK || place->kind == PLACE_CONSTANT) {
            lines = STACK_MISS_RATE;
        } else if (stream->motion.pattern == PATTERN_FIXED ||
                   (place->object_size && place->object_size <= SMALL_OBJECT_SIZE)) {
            lines = CACHED_MISS_RATE;
        } else if (stream->accesses.count > 1 || stream->motion.stride) {
            struct footprint footprint = footprint_of(data, stream, NULL, line_size);

            lines = footprint.lines * (double)footprint.steps;
        }
        vec_each (id, &stream->accesses)
            function->miss_rates[*id] = lines / (double)stream->accesses.count;
    }
}

/* Functions of one module. Other threads disassemble them, ahead of their analysis. */
struct batch {
    struct data_reader *reader;
    uint64_t line_size;
    bool has_misses;
    void (*visit)(void *context, const struct blamed_function *function);
    void *context;

    struct code_marks marks;
    struct disassembler disassembler;
    pthread_mutex_t disassembler_lock;
    VEC(struct blamed_function) functions;
    uint64_t code_size;
};

static void add_to_batch(struct batch *batch, struct blamed_function function, uint64_t offset)
{
    struct data_reader *reader = batch->reader;
    struct error ignored;
    uint64_t address;

    if (data_reader_knows(reader, function.module)) {
        const struct module_files *files = symbolizer_files(reader->symbolizer, function.module);

        function.symbol = symbolizer_find(reader->symbolizer, function.module, offset);
        function.is_known = function.symbol.size &&
                            module_files_address(files, function.symbol.start, &address) &&
                            data_reader_has_function(reader, function.module, address) &&
                            disassembly_plan(&function.code, files, &batch->marks, address,
                                             function.symbol.size, &ignored) == 0;
    }
    batch->code_size += function.symbol.size;
    vec_push(&batch->functions, function);
}

static void decode_function(void *context, size_t index)
{
    struct batch *batch = context;
    struct blamed_function *function = &batch->functions.items[index];
    struct error ignored;

    if (!function->is_known)
        return;
    pthread_mutex_lock(&batch->disassembler_lock);

    int status = disassembly_decode(&function->code, &batch->disassembler, &ignored);

    pthread_mutex_unlock(&batch->disassembler_lock);
    function->is_known = !status && function_data_begin(&function->data, &function->code);
    if (function->is_known)
        blamed_function_want_lines(function, batch->has_misses);
}

static int compare_sizes(const void *left_function, const void *right_function)
{
    const struct blamed_function *left = left_function, *right = right_function;

    return COMPARE(right->symbol.size, left->symbol.size) ?: COMPARE(left->rows, right->rows);
}

/* The largest goes first, so that no thread is left to finish it alone. */
static void visit_batch(struct batch *batch)
{
    struct work decoding = {decode_function, batch, .count = batch->functions.count};

    vec_sort(&batch->functions, compare_sizes);
    if (batch->code_size)
        work_start(&decoding);
    vec_each (function, &batch->functions) {
        if (batch->code_size)
            work_await(&decoding, (size_t)(function - batch->functions.items));
        function->is_known =
            function->is_known && function_data_read(&function->data, batch->reader,
                                                     function->module, function->wanted_lines);
        if (function->is_known)
            guess_miss_rates(function, batch->line_size);
        batch->visit(batch->context, function);
        function_data_free(&function->data);
        disassembly_free(&function->code);
        free(function->miss_rates);
        free(function->wanted_lines);
    }
    work_finish(&decoding, false);
    disassembler_free(&batch->disassembler);
    batch->functions.count = batch->code_size = 0;
}

/* Adds the functions of one module. `places` has the offset and the index of each of its rows. */
static void visit_module(struct batch *batch, const struct profile *profile, struct module *module,
                         struct symbol_table *places)
{
    struct symbolizer *symbolizer = batch->reader->symbolizer;
    const size_t count = places->entries.count;
    AUTO_FREE const struct profile_row **rows = memory_alloc(count, sizeof(void *));
    AUTO_FREE uint64_t *offsets = memory_alloc(count, sizeof(*offsets));
    bool is_known = data_reader_knows(batch->reader, module);
    uint64_t offset = 0, start = 0;

    /* Sorts by function, then by offset. The code of a module without DWARF is all one function. */
    symbol_table_sort(places);
    vec_each (place, &places->entries) {
        if (is_known && (place->start != offset || place == places->entries.items))
            start = symbolizer_find(symbolizer, module, place->start).start;
        offset = place->start;
        place->start = start;
    }
    symbol_table_sort(places);
    for (size_t first = 0, end = 1; first < count; end++) {
        const struct symbol_entry *last = &places->entries.items[end - 1];

        rows[end - 1] = &profile->rows.items[last->name];
        offsets[end - 1] = row_leaf(profile, rows[end - 1])->offset;
        if (end < count && last[1].start == last->start)
            continue;
        add_to_batch(
            batch,
            (struct blamed_function){module, .rows = rows + first, offsets + first, end - first},
            offsets[end - 1]);
        first = end;
        if (end == count || batch->code_size > LARGEST_BATCH)
            visit_batch(batch);
    }
    code_marks_free(&batch->marks);
}

void blamed_functions_each(const struct profile *profile, uint32_t series,
                           struct data_reader *reader,
                           void (*visit)(void *context, const struct blamed_function *function),
                           void *context)
{
    AUTO_FREE VEC(struct symbol_table) places = {0}; /* by module id */
    struct batch batch = {reader,
                          profile_line_size(profile) ?: USUAL_LINE_SIZE,
                          vec_any(each, &profile->series, series_counts_misses(each)),
                          visit,
                          .context = context,
                          .disassembler_lock = PTHREAD_MUTEX_INITIALIZER};

    vec_each (row, &profile->rows) {
        const struct site *site = row_leaf(profile, row);

        vec_extend(&places, (size_t)site->module->id + 1);
        if (series == ANY_SERIES || row->key.series == series)
            vec_push(&places.items[site->module->id].entries,
                     (struct symbol_entry){site->offset, 0, (uint32_t)(row - profile->rows.items)});
    }
    vec_each (table, &places) {
        if (table->entries.count)
            visit_module(
                &batch, profile,
                row_leaf(profile, &profile->rows.items[table->entries.items->name])->module, table);
        symbol_table_free(table);
    }
    vec_free(&batch.functions);
}
