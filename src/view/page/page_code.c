/* The hottest functions' source and instructions. The page adds up their samples by site. */

#include <inttypes.h>

#include "base/io/file.h"
#include "base/number.h"
#include "profile/host/annotation.h"
#include "view/next_command.h"
#include "view/page/page.h"

enum {
    MOST_ROWS = 50000
};

/* Functions below this share of an event are left out, except the hottest. */
#define LEAST_SHARE 0.005

struct code_writer {
    const struct page *page;
    struct json *json;
    bool *is_leaf; /* by site */
    sampled_symbol_vec written;
};

/* `lines` gives each source line an id, because the rows of one line can lie far apart. */
static void write_row(struct json *json, const struct annotation_row *row, struct intern *lines)
{
    uint64_t line[] = {(uintptr_t)row->file, row->line};

    json_object(json, NULL);
    json_string(json, "text", row->text);
    if (row->file)
        json_u64(json, "line_id", intern_bytes(lines, line, sizeof(line)));
    if (row->kind == ANNOTATION_SOURCE) {
        json_string(json, "file", row->file ? path_name(row->file) : "");
        json_u64(json, "line", row->line);
        if (row->inlined)
            json_string(json, "inlined", row->inlined);
    } else {
        json_string(json, "address", format_short("%" PRIx64, row->address).text);
        json_string(json, "operands", row->operands ?: "");
        if (row->target)
            json_string(json, "target", row->target);
        if (row->jump_row != NO_ANNOTATION_ROW)
            json_u64(json, "jump", row->jump_row);
    }
    json_end(json);
}

static uint32_t row_at(const struct annotation *annotation, uint64_t address)
{
    uint32_t found = NO_ANNOTATION_ROW;

    vec_each (row, &annotation->rows) {
        if (row->kind == ANNOTATION_SOURCE)
            continue;
        if (row->address > address)
            break;
        found = (uint32_t)(row - annotation->rows.items);
    }
    return found;
}

/* Writes [SITE, ROW] for each of the symbol's sampled sites, or [SITE] if it has no row. */
static void write_sites(const struct code_writer *writer, const struct sampled_symbol *sampled,
                        const struct annotation *annotation)
{
    struct stack_table *stacks = writer->page->profile->stacks;
    struct json *json = writer->json;

    json_array(json, "sites");
    for (uint32_t id = 0; id < stacks->sites.count; id++) {
        const struct site *site = &stacks->sites.items[id];

        if (!writer->is_leaf[id] || site->module != sampled->module ||
            symbolizer_find(stacks->symbolizer, site->module, site->offset).start !=
                sampled->symbol.start)
            continue;
        json_array(json, NULL);
        json_u64(json, NULL, id);

        uint32_t row =
            row_at(annotation, annotation->address + site->offset - sampled->symbol.start);

        if (row != NO_ANNOTATION_ROW)
            json_u64(json, NULL, row);
        json_end(json);
    }
    json_end(json);
}

static void write_symbol(const struct code_writer *writer, const struct annotation_request *request,
                         const struct sampled_symbol *sampled)
{
    AUTO_FREE_WITH(annotation_free) struct annotation annotation = {0};
    AUTO_FREE_WITH(intern_free) struct intern lines = {0};
    AUTO_FREE char *full_name =
        string_format("%s%s", sampled->symbol.name, sampled->symbol.parameters);
    struct json *json = writer->json;
    struct error err;
    int status = annotation_build(&annotation, request, sampled, &err);

    if (!status && annotation.rows.count > MOST_ROWS) {
        AUTO_FREE struct buffer line = {0};

        next_command_start(&line, "annotate", writer->page->replay);
        status = error_set(&err, E2BIG, "its %s rows are too many for a page",
                           format_count(annotation.rows.count).text);
        next_command_add(&line, NULL, annotation.name);
        error_remedy(&err, "To see them: %s", buffer_text(&line));
    }
    json_object(json, NULL);
    json_string(json, "name", annotation.name);
    json_string(json, "full_name", full_name);
    json_string(json, "module", sampled->module->name);
    if (status) {
        annotation.rows.count = 0;
        json_string(json, "failure", err.cause);
    }
    json_string(json, "remark", status ? err.remedy : annotation.remark);
    json_array(json, "rows");
    vec_each (row, &annotation.rows)
        write_row(json, row, &lines);
    json_end(json);
    write_sites(writer, sampled, &annotation);
    json_end(json);
}

static bool is_written(const struct code_writer *writer, const struct sampled_symbol *sampled)
{
    return vec_any(other, &writer->written,
                   other->module == sampled->module &&
                       other->symbol.start == sampled->symbol.start);
}

static void write_series(struct code_writer *writer, uint32_t index)
{
    const struct page *page = writer->page;
    const struct series *series = &page->profile->series.items[index];
    struct annotation_request request = {
        .profile = page->profile, .series = index, .source_maps = page->source_maps};
    AUTO_FREE sampled_symbol_vec symbols = {0};

    if (!series->is_sampled || !page->annotated)
        return;
    sampled_symbols_find(&request, ANY_FUNCTION, &symbols);
    for (size_t i = 0; i < symbols.count && i < page->annotated; i++) {
        const struct sampled_symbol *sampled = &symbols.items[i];

        if ((i == 0 || share_of(sampled->weight, series->weight) >= LEAST_SHARE) &&
            !is_written(writer, sampled)) {
            write_symbol(writer, &request, sampled);
            vec_push(&writer->written, *sampled);
        }
    }
}

void page_write_code(const struct page *page, struct json *json)
{
    const struct profile *profile = page->profile;
    struct code_writer writer = {
        .page = page,
        .json = json,
        .is_leaf = memory_alloc(profile->stacks->sites.count, sizeof(bool)),
    };

    vec_each (row, &profile->rows)
        writer.is_leaf[stack_table_get(profile->stacks, row->key.stack).sites[0]] = true;
    json_array(json, "code");
    for (uint32_t series = 0; series < profile->series.count; series++)
        write_series(&writer, series);
    json_end(json);
    free(writer.is_leaf);
    vec_free(&writer.written);
}
