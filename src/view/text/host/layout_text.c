#include <inttypes.h>

#include "base/io/file.h"
#include "base/io/table.h"
#include "base/text.h"
#include "view/phrases.h"
#include "view/report.h"
#include "view/text/host/layout_views.h"

#define BLIND_CODE_IN "unknown: code without debug information in "

enum {
    MOST_COLD_ROWS = 8, /* a longer run of cold fields is folded, unless the type was named */
    TYPE_WIDTH = 32,
    BLIND_MODULES_SHOWN = 3,
    FEW_SAMPLES = 30
};

/* `order` finds struct order, class shop::order and struct order<int>. */
static bool has_name(const char *name, const char *wanted)
{
    size_t length = strlen(wanted), outer = strcspn(name, "<");

    for (const char *at = name; length && (at = strstr(at, wanted)) && at < name + outer; at++) {
        if ((at == name || at[-1] == ':' || strchr(name, ' ') == at - 1) &&
            (!at[length] || at[length] == '<'))
            return true;
    }
    return false;
}

bool layout_choice_takes(const struct layout_choice *choice, const struct data_profile *data,
                         const struct type_use *use)
{
    if (choice->name)
        return has_name(use->name, choice->name);
    return use == data->types.items || data_share(data, use->weight) >= choice->least_share;
}

static const char *event_words(const struct series *series)
{
    static const char *const words[][2] = {{"l1d_cache_refill", "L1 refills"},
                                           {"l2d_cache_refill", "L2 refills"},
                                           {"l3d_cache_refill", "L3 refills"}};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcmp(series->canonical ?: series->name, words[i][0]) == 0)
            return words[i][1];
    }
    return series->name;
}

/* Rounded so that 100% means all, and 0% none. */
static struct number_text format_percent(const struct data_profile *data, double weight)
{
    double percent = 100 * data_share(data, weight);

    if (percent > 99 && percent < 99.9999)
        percent = 99;
    return format_short(percent < 0.95 ? "%.1f%%" : "%.0f%%", percent);
}

static void print_place(const struct data_walk *walk, FILE *out)
{
    fprintf(out, "in %s", walk->function);
    if (walk->file)
        fprintf(out, " (%s:%u)", path_name(walk->file), walk->line);
}

static void print_findings(const struct data_profile *data, const struct type_use *use, FILE *out)
{
    bool is_one_place = use->shown_walks == 1 && use->walks.items->weight >= 0.9 * use->weight;

    fprintf(out, "%s%s%s, %s: %s of %s", colour_code(out, COLOUR_BOLD), use->name,
            colour_code(out, COLOUR_PLAIN), format_counted(use->type->size, "byte").text,
            format_percent(data, use->weight).text, event_words(data->series));
    if (is_one_place) {
        fputs(", ", out);
        print_place(use->walks.items, out);
    }
    fputc('\n', out);
    for (size_t i = 0; i < use->shown_walks; i++) {
        const struct data_walk *walk = &use->walks.items[i];

        if (!is_one_place) {
            fprintf(out, " %s ", format_percent(data, walk->weight).text);
            print_place(walk, out);
            fputc('\n', out);
        }
        fprintf(out, "  %s\n", walk->finding);
        vec_each (advice, &walk->advice)
            text_print_labelled(out, "  ", advice->text);
    }
    vec_each (advice, &use->advice)
        text_print_labelled(out, "  ", advice->text);
}

struct picture {
    const struct data_profile *data;
    struct table table;
    uint64_t end;  /* of the fields so far */
    uint64_t line; /* the cache line in which the last row starts */
};

/* Starts a row, after the border of its cache line if it is the first there. */
static void start_row(struct picture *picture, uint64_t offset, uint64_t size)
{
    uint64_t line_size = picture->data->line_size;

    if (offset / line_size > picture->line) {
        picture->line = offset / line_size;
        table_text(&picture->table, "------");
        table_text(&picture->table, "----");
        table_cell(&picture->table, "line %" PRIu64 ", from byte %" PRIu64, picture->line + 1,
                   picture->line * line_size);
        table_colour(&picture->table, COLOUR_DIM);
        table_end_row(&picture->table);
    }
    table_cell(&picture->table, "%" PRIu64, offset);
    table_cell(&picture->table, "%" PRIu64, size);
    picture->end = MAX(picture->end, offset + size);
}

static void add_hole(struct picture *picture, uint64_t end, const char *name)
{
    if (end <= picture->end)
        return;
    start_row(picture, picture->end, end - picture->end);
    table_text(&picture->table, name);
    table_colour(&picture->table, COLOUR_WARNING);
    table_end_row(&picture->table);
}

static void add_field(struct picture *picture, const struct data_field *field,
                      const struct field_use *usage)
{
    const struct data_profile *data = picture->data;
    const char *type = data_type_name(data->type_table, field->type);
    double share = data_share(data, usage->weight);
    struct table *table = &picture->table;
    int width = (int)text_fit(type, TYPE_WIDTH);

    start_row(picture, field->offset, field->size);
    table_text(table, field->name);
    table_colour(table, usage->is_touched ? COLOUR_BOLD : COLOUR_PLAIN);
    table_cell(table, "%.*s%s", width, type, type[width] ? "..." : "");
    table_text(table, usage->weight > 0 ? format_share(share).text : "");
    table_colour(table, share_colour(share));
    table_text(table, usage->is_written ? "hot, written" : usage->is_touched ? "hot" : "");
}

static void print_picture(const struct data_profile *data, const struct type_use *use,
                          bool is_whole, FILE *out)
{
    const struct data_field *fields = use->fields->items;
    struct picture picture = {data, .table.indent = "  "};

    table_columns(&picture.table, ">Offset|>Size|<Field|<Type|>Share|<");
    for (size_t i = 0; i < use->fields->count; i++) {
        size_t cold = 0;

        while (!is_whole && i + cold < use->fields->count && !use->field_uses[i + cold].is_touched)
            cold++;
        add_hole(&picture, fields[i].offset, "(hole)");
        if (cold <= MOST_COLD_ROWS) {
            add_field(&picture, &fields[i], &use->field_uses[i]);
            continue;
        }
        start_row(&picture, fields[i].offset,
                  fields[i + cold - 1].offset + fields[i + cold - 1].size - fields[i].offset);
        table_cell(&picture.table, "(%zu cold fields)", cold);
        table_end_row(&picture.table);
        i += cold - 1;
    }
    add_hole(&picture, use->type->size, "(padding)");
    fputc('\n', out);
    table_print(&picture.table, out);
    table_free(&picture.table);
}

static void add_remainder(struct table *table, const struct data_profile *data, double weight,
                          const char *what)
{
    if (data_share(data, weight) < 0.00005)
        return;
    table_text(table, format_share(data_share(data, weight)).text);
    table_text(table, what);
}

static void print_remainder(const struct data_profile *data, double other_types, FILE *out)
{
    AUTO_FREE_WITH(table_free) struct table table = {.indent = "  "};
    double blind = data->blind;

    table_columns(&table, ">|<");
    add_remainder(&table, data, other_types, "other types");
    add_remainder(&table, data, data->stack, "the stack: saved registers and local variables");
    add_remainder(&table, data, data->constant, "constants, jump tables and the GOT");
    add_remainder(&table, data, data->no_access, "not near any load or store");
    add_remainder(&table, data, data->unresolved, "unknown: no type leads to the access");
    for (size_t i = 0; i < MIN(data->blind_modules.count, BLIND_MODULES_SHOWN); i++) {
        const struct blind_module *module = &data->blind_modules.items[i];

        add_remainder(&table, data, module->weight,
                      arena_format(&table.arena, BLIND_CODE_IN "%s", module->module->name));
        blind -= module->weight;
    }
    add_remainder(&table, data, blind, BLIND_CODE_IN "other modules");
    if (!table_row_count(&table))
        return;
    fputs("The rest:\n", out);
    table_print(&table, out);
    fputc('\n', out);
}

static void print_caveats(const struct data_profile *data, FILE *out)
{
    AUTO_FREE struct buffer text = {0};

    text_add_sentence(&text, "From %s of %s%s.",
                      format_counted(data->series->samples, "sample").text, data->series->name,
                      data->series->samples < FEW_SAMPLES ? ", which is too few to rely on" : "");
    text_add_sentence(&text, "Cache lines are %s%" PRIu64 " bytes.",
                      data->is_line_size_known ? "" : "taken to be ", data->line_size);
    if (data->nature != EVENT_PRECISE)
        text_add_sentence(&text, "Samples land late, so a loop's are shared among its accesses by "
                                 "the lines that each fetches.");
    if (!series_counts_misses(data->series))
        text_add_sentence(&text, "This event does not count cache misses: the advice helps only if "
                                 "the loop waits for memory, which `perch stat` shows.");
    text_print_wrapped(out, buffer_text(&text), 0);
}

void layout_print(const struct data_profile *data, const struct layout_choice *choice, FILE *out)
{
    double other_types = 0;
    bool has_picture = false;

    vec_each (use, &data->types) {
        if (!layout_choice_takes(choice, data, use)) {
            other_types += use->weight;
            continue;
        }
        print_findings(data, use, out);
        if (use->fields->count && (choice->name || !has_picture))
            print_picture(data, use, choice->name, out);
        has_picture |= use->fields->count > 0;
        fputc('\n', out);
    }
    print_remainder(data, other_types, out);
    print_caveats(data, out);
}
