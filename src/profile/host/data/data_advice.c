/* Says what a hot loop does with its cache lines, and what change would make it fetch fewer. */

#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "profile/host/data/data_profile.h"

enum {
    FIELDS_NAMED = 5,
    LEAST_CONFLICT_STRIDE = 1024,
    LEAST_WRITER_SAMPLES = 3,
    MOST_WRITERS = 512,
    SMALL_OBJECT_LINES = 256
};

/* A smaller gain is within what unknown alignment can change. */
#define LEAST_FACTOR 1.4
#define LEAST_WRITER_PART 0.05

struct adviser {
    struct data_profile *data;
    const struct type_use *use;
    struct data_walk *walk;
    const struct function_data *function;
    const struct stream *stream;
    const struct data_place *place;

    bool steps_over_records; /* each step is to another structure */
    size_t field_count;      /* of those that are touched */
    uint64_t packed_size;    /* of a structure of those alone */
    const char *fields;      /* their names, as a list */
};

static void list_fields(struct adviser *adviser)
{
    AUTO_FREE struct buffer names = {0};
    AUTO_FREE byte_ranges bytes = {0};
    AUTO_FREE string_vec touched = {0};
    uint64_t alignment = 1;

    vec_each (field, adviser->use->fields) {
        if (!field_is_in(field, &adviser->walk->touched))
            continue;
        vec_push(&touched, field->name);
        byte_ranges_add_wrapped(&bytes, (int64_t)field->offset, field->size, 0);
        alignment = MAX(alignment, MIN(field->type->alignment, sizeof(uint64_t)));
    }
    for (size_t i = 0; i < MIN(touched.count, FIELDS_NAMED); i++)
        buffer_print(&names, "%s%s",
                     !i                      ? ""
                     : i + 1 < touched.count ? ", "
                                             : " and ",
                     touched.items[i]);
    if (touched.count > FIELDS_NAMED)
        buffer_print(&names, " and %zu more", touched.count - FIELDS_NAMED);
    if (!touched.count && adviser->place->variable)
        text_append(&names, adviser->place->variable);
    adviser->field_count = touched.count;
    adviser->packed_size = byte_ranges_merge(&bytes);
    adviser->packed_size = ALIGN_UP(adviser->packed_size, alignment);
    adviser->fields = arena_string(&adviser->data->arena, buffer_text(&names));
}

static const char *describe(const struct adviser *adviser)
{
    const struct footprint *footprint = &adviser->walk->footprint;
    const struct access *accesses = adviser->function->accesses.items;
    enum pattern pattern = adviser->stream->motion.pattern;
    bool reads = vec_any(id, &adviser->stream->accesses, accesses[*id].reads);
    bool writes = adviser->walk->written.count;
    static const char *const openings[] = {
        [PATTERN_NO_LOOP] = "Outside any loop, it",
        [PATTERN_FIXED] = "The loop stays in one place and",
        [PATTERN_VARIABLE] = "The loop steps by a stride that is set at run time, and",
        [PATTERN_IRREGULAR] = "The loop follows no stride, and",
        [PATTERN_CHASE] = "The loop loads each address from the last element, and",
    };
    AUTO_FREE struct buffer text = {0};

    if (pattern == PATTERN_STRIDED)
        buffer_print(&text, "The loop steps %s%s byte%s and",
                     adviser->stream->motion.stride < 0 ? "back " : "",
                     format_count(footprint->step).text, plural(footprint->step));
    else
        buffer_put_text(&text, openings[pattern]);
    buffer_print(&text, " %s %" PRIu64,
                 !writes ? "reads"
                 : reads ? "reads and writes"
                         : "writes",
                 footprint->bytes);
    if (pattern != PATTERN_STRIDED)
        buffer_print(&text, " byte%s", plural(footprint->bytes));
    if (*adviser->fields)
        buffer_print(&text, " (%s)", adviser->fields);
    if (pattern > PATTERN_FIXED)
        buffer_print(&text, ": %.0f%% of each cache line that it fetches",
                     100 * (double)footprint->bytes /
                         (footprint->lines * (double)adviser->data->line_size));
    return arena_format(&adviser->data->arena, "%s.", buffer_text(&text));
}

static struct number_text format_factor(double factor)
{
    return format_short("%.*f", factor < 9.95 && fabs(factor - round(factor)) >= 0.05, factor);
}

/* Adds the advice if it gains enough. */
PRINTF_LIKE(4)
static bool advise(const struct adviser *adviser, const char *kind, double factor,
                   const char *format, ...)
{
    struct arena *arena = &adviser->data->arena;

    if (factor < LEAST_FACTOR)
        return false;

    const char *text = ARENA_FORMAT_ARGUMENTS(arena, format);

    if (!isnan(factor))
        text = arena_format(arena, "%s: about %s times fewer lines.", text,
                            format_factor(factor).text);
    vec_push(&adviser->walk->advice, (struct data_advice){kind, text, factor});
    return true;
}

static void advise_split(const struct adviser *adviser)
{
    const struct footprint *footprint = &adviser->walk->footprint;
    uint64_t elements = footprint->step / adviser->use->type->size;
    double after = footprint_lines(adviser->packed_size, elements * adviser->packed_size,
                                   footprint->alignment, adviser->data->line_size);

    advise(adviser, "split", footprint->lines / after,
           adviser->field_count == 1 ? "Keep %s in an array of its own"
                                     : "Split %s from the cold fields, into an array of their own",
           adviser->fields);
}

static void advise_reorder(const struct adviser *adviser)
{
    const struct footprint *footprint = &adviser->walk->footprint;
    uint64_t line_size = adviser->data->line_size;
    double after =
        footprint_lines(adviser->packed_size, footprint->step, footprint->alignment, line_size);

    if (adviser->field_count > 1)
        advise(adviser, "reorder", footprint->lines / after,
               "%s %s side by side at the start, where they take %" PRIu64 " bytes",
               adviser->walk->advice.count ? "Or put" : "Put", adviser->fields,
               adviser->packed_size);
}

static void advise_chase(const struct adviser *adviser)
{
    const struct footprint *footprint = &adviser->walk->footprint;
    uint64_t size = adviser->place->element_size ?: adviser->use->type->size;
    double lines = MIN(footprint->lines, (double)size / (double)adviser->data->line_size);
    const char *action = "Each miss waits for the one before. Keep the elements in one array, in "
                         "the order in which they are visited";

    if (!advise(adviser, "pointer-chase", footprint->lines / lines, "%s", action))
        vec_push(&adviser->walk->advice,
                 (struct data_advice){"pointer-chase",
                                      arena_format(&adviser->data->arena,
                                                   "%s: about as many lines, but the core can "
                                                   "prefetch them.",
                                                   action),
                                      footprint->lines / lines});
}

/* The lines that an iteration fetches, if the stream moved as `motion` does. */
static double lines_when(const struct adviser *adviser, const struct stream *stream,
                         struct motion motion)
{
    double line_size = (double)adviser->data->line_size;
    struct footprint footprint =
        footprint_of(adviser->function, stream, NULL, adviser->data->line_size);
    double lines = footprint.lines * (double)footprint.steps;

    if (motion.pattern == PATTERN_FIXED)
        return 0;
    if (motion.pattern != PATTERN_STRIDED || stream->motion.stride == motion.stride)
        return motion.pattern == stream->motion.pattern ? lines : MAX(lines, 1);
    return (double)footprint.steps *
           MIN((double)llabs(motion.stride) / line_size, MAX(footprint.lines, 1));
}

/* The outer loop moves along the lines that the inner one cuts across. Returns the gain, or 1. */
static double advise_column_walk(const struct adviser *adviser)
{
    const struct stream *own = adviser->stream;
    double before = 0, after = 0;

    if (own->outer.pattern != PATTERN_STRIDED ||
        (own->motion.stride && llabs(own->outer.stride) >= llabs(own->motion.stride)))
        return 1;

    double factor = lines_when(adviser, own, own->motion) / lines_when(adviser, own, own->outer);

    vec_each (stream, &adviser->function->streams) {
        if (stream->loop == own->loop) {
            before += lines_when(adviser, stream, stream->motion);
            after += lines_when(adviser, stream, stream->outer);
        }
    }
    if (factor >= LEAST_FACTOR &&
        !advise(
            adviser, "swap-loops", before / after,
            "It walks down a column, while the loop around it steps %lld bytes. Swap the two loops",
            llabs(own->outer.stride)))
        advise(adviser, "swap-loops", factor,
               "It walks down a column, but swapping the loops would make another array do so. "
               "Work in tiles of a line's width, or store this array transposed");
    return factor;
}

/* Such addresses differ only above the bits that choose a cache's set. */
static void advise_stride(const struct adviser *adviser, double column_factor)
{
    uint64_t step = adviser->walk->footprint.step, line_size = adviser->data->line_size;
    uint64_t power = step & -step;
    AUTO_FREE char *action = string_format(
        "A stride that is a multiple of %s can use only 1 in %" PRIu64 " of a cache's sets. Pad "
        "each %s by %" PRIu64 " bytes",
        format_count(power).text, power / line_size,
        adviser->steps_over_records ? "element" : "row", line_size);

    if (power < MAX(LEAST_CONFLICT_STRIDE, 2 * line_size))
        return;
    if (!advise(adviser, "pad-stride", column_factor, "%s, so that a column can stay cached",
                action))
        advise(adviser, "pad-stride", NAN,
               "%s: if the lines then fit in the cache, only the first pass fetches them.", action);
}

void data_advise_walk(struct data_profile *data, const struct type_use *use, struct data_walk *walk,
                      const struct function_data *function, const struct access *heaviest)
{
    const struct stream *stream = &function->streams.items[heaviest->stream];
    struct adviser adviser = {.data = data, use, walk, function, stream, &heaviest->place};
    enum pattern pattern = stream->motion.pattern;
    uint64_t object_size = heaviest->place.object_size;

    walk->footprint = footprint_of(function, stream, heaviest, data->line_size);
    list_fields(&adviser);
    walk->finding = describe(&adviser);
    adviser.steps_over_records = adviser.packed_size && use->type->kind == TYPE_STRUCT &&
                                 walk->footprint.step % use->type->size == 0;

    /* Time alone is no sign that a single object, or a small one, is ever out of the cache. */
    if (pattern == PATTERN_FIXED || (pattern == PATTERN_NO_LOOP && data->nature == EVENT_TIME) ||
        (object_size && object_size <= SMALL_OBJECT_LINES * data->line_size))
        return;

    bool has_stride = pattern == PATTERN_STRIDED || pattern == PATTERN_VARIABLE;
    double column_factor = has_stride ? advise_column_walk(&adviser) : 1;

    if (pattern == PATTERN_STRIDED && adviser.steps_over_records && !walk->advice.count)
        advise_split(&adviser);
    if (adviser.steps_over_records)
        advise_reorder(&adviser);
    if (pattern == PATTERN_CHASE)
        advise_chase(&adviser);
    if (pattern == PATTERN_STRIDED)
        advise_stride(&adviser, column_factor);
}

static int compare_writers(const void *left_writer, const void *right_writer)
{
    const struct data_writer *left = left_writer, *right = right_writer;

    return COMPARE(left->offset, right->offset) ?: COMPARE(left->tid, right->tid);
}

/* Adds up each thread's writes to one place, and drops those that are rare. */
static void merge_writers(struct type_use *use)
{
    struct data_writer *writers = use->writers.items;
    size_t merged = 0, kept = 0;
    double most = 0;

    vec_sort(&use->writers, compare_writers);
    vec_each (writer, &use->writers) {
        if (merged && !compare_writers(writer, &writers[merged - 1])) {
            writers[merged - 1].weight += writer->weight;
            writers[merged - 1].samples += writer->samples;
            writers[merged - 1].is_own_element &= writer->is_own_element;
        } else {
            writers[merged++] = *writer;
        }
        most = MAX(most, writers[merged - 1].weight);
    }
    for (size_t i = 0; i < merged && kept < MOST_WRITERS; i++) {
        if (writers[i].samples >= LEAST_WRITER_SAMPLES &&
            writers[i].weight >= LEAST_WRITER_PART * most)
            writers[kept++] = writers[i];
    }
    use->writers.count = kept;
}

static bool also_writes(const struct type_use *use, int32_t tid, uint64_t offset)
{
    return vec_any(writer, &use->writers, writer->tid == tid && writer->offset == offset);
}

static const char *field_name(const struct type_use *use, uint64_t offset)
{
    const struct data_field *field =
        vec_find(each, use->fields, offset - each->offset < MAX(each->size, 1));

    return field ? field->name : use->name;
}

/* Returns what is wrong and what to do, or NULL if the two writers do not disturb each other. */
static const char *judge_writers(struct data_profile *data, const struct type_use *use,
                                 const struct data_writer *first, const struct data_writer *second)
{
    uint64_t line_size = data->line_size, distance = second->offset - first->offset;

    if (first->pid != second->pid || first->tid == second->tid)
        return NULL;
    if (!distance && first->is_own_element && second->is_own_element && use->type->size < line_size)
        return arena_format(&data->arena,
                            "Several threads each write %s in an object of %" PRIu64
                            " bytes. If those are neighbours, that is likely false sharing. Give "
                            "each object a line of its own, with alignas(%" PRIu64 ")",
                            field_name(use, first->offset), use->type->size, line_size);
    if (!distance || distance >= line_size ||
        (use->type->alignment >= line_size &&
         first->offset / line_size != second->offset / line_size) ||
        also_writes(use, first->tid, second->offset) ||
        also_writes(use, second->tid, first->offset))
        return NULL;
    return arena_format(&data->arena,
                        "Different threads write %s and %s, %" PRIu64 " bytes apart: likely false "
                        "sharing. Give each a line of its own, with alignas(%" PRIu64 ")",
                        field_name(use, first->offset), field_name(use, second->offset), distance,
                        line_size);
}

void data_advise_threads(struct data_profile *data, struct type_use *use)
{
    merge_writers(use);
    vec_each (second, &use->writers) {
        for (const struct data_writer *first = use->writers.items; first < second; first++) {
            const char *text = judge_writers(data, use, first, second);

            if (!text)
                continue;
            text = arena_format(
                &data->arena,
                "%s: each thread then fetches its line once, and not after every write by another.",
                text);
            vec_push(&use->advice, (struct data_advice){"false-sharing", text, NAN});
            return;
        }
    }
}
