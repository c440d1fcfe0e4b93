#include "view/text/host/code_listing.h"

#include <inttypes.h>

#include "base/io/file.h"
#include "base/io/table.h"
#include "base/text.h"
#include "symbols/host/data/function_data.h"
#include "view/phrases.h"
#include "view/report.h"
#include "view/text/host/jump_arrows.h"

enum {
    HOT_LINES_SHOWN = 5,
    MNEMONIC_WIDTH = 7,
    CODE_WIDTH = 30 /* the column of data follows */
};

struct lister {
    struct listing *listing;
    const struct annotation *annotation;
    struct jump_arrows arrows;
    bool is_utf8;
    bool has_source;
    uint64_t base; /* subtracted from each address: the function's start, or 0 */
    int address_width;
    struct buffer text;
};

static struct coloured_text share_part(struct lister *lister, uint64_t weight)
{
    double share = share_of(weight, lister->annotation->weight);

    if (!weight)
        return (struct coloured_text){"        ", COLOUR_PLAIN};
    return (struct coloured_text){
        arena_format(&lister->listing->arena, "%7s ", format_share(share).text),
        share_colour(share)};
}

static const char *keep_text(struct lister *lister)
{
    const char *kept = arena_string(&lister->listing->arena, buffer_text(&lister->text));

    lister->text.size = 0;
    return kept;
}

static void fill_source(struct lister *lister, const struct annotation_row *row,
                        struct coloured_text *part)
{
    struct arena *arena = &lister->listing->arena;

    *part++ = (struct coloured_text){arena_format(arena, " %s:%u", path_name(row->file), row->line),
                                     COLOUR_DIM};
    if (*row->text)
        *part++ = (struct coloured_text){
            arena_format(arena, "  %s", row->text + strspn(row->text, " ")), COLOUR_BOLD};
    if (row->inlined)
        *part =
            (struct coloured_text){arena_format(arena, "  (inlined %s)", row->inlined), COLOUR_DIM};
}

static void fill_instruction(struct lister *lister, const struct annotation_row *row,
                             struct listing_line *line, struct coloured_text *part)
{
    const struct annotation *annotation = lister->annotation;
    struct buffer *text = &lister->text;
    bool jumps = row->jump_row != NO_ANNOTATION_ROW;

    line->share = share_of(row->weight, annotation->weight);
    buffer_print(text, " %*" PRIx64 "  ", lister->address_width, row->address - lister->base);
    *part++ =
        (struct coloured_text){keep_text(lister), row->is_jump_target ? COLOUR_PLAIN : COLOUR_DIM};
    buffer_print(text, "%-*s %s", MNEMONIC_WIDTH, row->text, row->operands);
    if (jumps) {
        buffer_print(text, "%s%" PRIx64, *row->operands ? ", " : "",
                     annotation->rows.items[row->jump_row].address - lister->base);
        line->jump_line = (size_t)row->jump_row + 1;
    } else if (row->target) {
        buffer_print(text, "%s<%s>", *row->operands ? " " : "", row->target);
        line->callee = arena_string(&lister->listing->arena, row->target);
    }
    text->size = strlen(text_trim(buffer_text(text)));

    int gap = CODE_WIDTH - (int)text_width(buffer_text(text));

    *part++ = (struct coloured_text){
        keep_text(lister), row->kind == ANNOTATION_DATA ? COLOUR_DIM : share_colour(line->share)};
    if (row->data)
        *part = (struct coloured_text){
            arena_format(&lister->listing->arena, "%*s  %s", MAX(gap, 0), "", row->data),
            COLOUR_DIM};
}

static void add_line(struct lister *lister, size_t index)
{
    const struct annotation_row *row = &lister->annotation->rows.items[index];
    struct listing_line *line = vec_push(&lister->listing->lines, (struct listing_line){0});
    struct coloured_text *part = line->parts;
    bool is_source = row->kind == ANNOTATION_SOURCE;

    if (lister->has_source)
        *part++ = share_part(lister, is_source ? row->weight : 0);
    *part++ = share_part(lister, is_source ? 0 : row->weight);
    jump_arrows_append(&lister->arrows, index, lister->is_utf8, &lister->text);
    *part++ = (struct coloured_text){keep_text(lister), COLOUR_PLAIN};
    if (is_source)
        fill_source(lister, row, part);
    else
        fill_instruction(lister, row, line, part);
}

/* Fills an empty listing with one line for each row. The listing may outlive the annotation. */
static void fill_listing(struct listing *listing, const struct annotation *annotation,
                         const struct series *series, bool shows_addresses)
{
    struct lister lister = {listing, annotation, .is_utf8 = locale_is_utf8(),
                            .base = shows_addresses ? 0 : annotation->address};
    struct arena *arena = &listing->arena;
    const char *position = shows_addresses ? "Address" : "Offset";
    uint64_t last_address = lister.base;
    bool has_data = vec_any(row, &annotation->rows, row->data);

    jump_arrows_init(&lister.arrows, annotation);
    vec_each (row, &annotation->rows) {
        lister.has_source |= row->kind == ANNOTATION_SOURCE;
        last_address = row->address;
    }
    lister.address_width = snprintf(NULL, 0, "%" PRIx64, last_address - lister.base);
    lister.address_width = MAX(lister.address_width, (int)strlen(position));
    for (size_t i = 0; i < annotation->rows.count; i++)
        add_line(&lister, i);
    listing->title = arena_format(
        arena, "%s in %s: %s of %s, %s", annotation->name, annotation->module->name,
        format_share(share_of(annotation->weight, series->weight + series->filtered_weight)).text,
        series->name, format_counted(annotation->samples, "sample").text);
    listing->heading =
        arena_format(arena, "%s  Instr %*s %*s  Code%*s", lister.has_source ? "   Line " : "",
                     (int)lister.arrows.lane_count + 1, "", lister.address_width, position,
                     has_data ? CODE_WIDTH + 2 : 0, has_data ? "Data" : "");
    if (annotation->remark)
        listing->remark = arena_string(arena, annotation->remark);
    free(lister.arrows.rows);
    buffer_free(&lister.text);
}

static void print_hot_lines(const struct annotation *annotation, FILE *out)
{
    AUTO_FREE_WITH(table_free) struct table table = {0};

    table_columns(&table, ">  Share|<Hottest lines|<");
    for (size_t i = 0; i < MIN(annotation->hot_lines.count, HOT_LINES_SHOWN); i++) {
        const struct annotation_line *line = &annotation->hot_lines.items[i];
        double share = share_of(line->weight, annotation->weight);

        table_text(&table, format_share(share).text);
        table_colour(&table, share_colour(share));
        table_cell(&table, "%s:%u", path_name(line->file), line->line);
        table_text(&table, line->text + strspn(line->text, " "));
    }
    fputc('\n', out);
    table_print(&table, out);
}

void code_listing_print(const struct annotation *annotation, const struct series *series,
                        bool shows_addresses, FILE *out)
{
    AUTO_FREE_WITH(listing_free) struct listing listing = {0};

    fill_listing(&listing, annotation, series, shows_addresses);
    listing_line_print(&(struct listing_line){.parts = {{listing.title, COLOUR_BOLD}}}, out);
    if (listing.remark)
        text_print_wrapped(out, listing.remark, 0);
    if (annotation->hot_lines.count)
        print_hot_lines(annotation, out);
    fprintf(out, "\n%s\n", listing.heading);
    vec_each (line, &listing.lines)
        listing_line_print(line, out);
}

int code_listing_build(const struct listing_request *request, struct listing *listing,
                       size_t *candidate_count, struct error *err)
{
    AUTO_FREE_WITH(data_reader_free)
    struct data_reader data = {.symbolizer = request->profile->stacks->symbolizer};
    struct annotation_request samples = {request->profile, request->series, request->source_maps,
                                         request->has_tid, request->tid,    &data};
    AUTO_FREE sampled_symbol_vec symbols = {0};
    AUTO_FREE_WITH(annotation_free) struct annotation annotation = {0};
    int status = 0;

    if (request->name)
        status = sampled_symbols_named(&samples, request->name, &symbols, err);
    else
        sampled_symbols_find(&samples, request->frame ? request->frame->function : ANY_FUNCTION,
                             &symbols);
    *candidate_count = symbols.count;
    if (request->rank >= symbols.count)
        return status ?: error_set(err, ENOENT, "there are no samples to annotate");
    status = annotation_build(&annotation, &samples, &symbols.items[request->rank], err);
    if (!status)
        fill_listing(listing, &annotation, &request->profile->series.items[request->series],
                     request->shows_addresses);
    return status;
}
