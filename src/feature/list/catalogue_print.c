#include "feature/list/catalogue_print.h"

#include "base/io/table.h"
#include "base/text.h"
#include "view/text/stat_json.h"

enum {
    SCHEMA = 1
};

static const char *const headings[CATALOGUE_KIND_COUNT] = {
    "Hardware events",    "Software events", "Cache events",
    "Events of the PMUs", "Tracepoints",     "Metrics and their groups, for -M"};

static void append_size(struct buffer *text, const char *label, uint64_t bytes)
{
    if (bytes)
        buffer_print(text, "%s%s %s", text->size ? ", " : "", label, format_size(bytes).text);
}

void catalogue_print_board(const struct topology *topology, const struct stat_result *board,
                           FILE *out)
{
    static const char *const cache_names[BOARD_CACHE_COUNT] = {"L1I", "L1D", "L2", "L3"};
    AUTO_FREE_WITH(table_free) struct table table = {.indent = "  "};
    AUTO_FREE struct buffer caches = {0};

    text_print_labelled(out, "", *board->model ? board->model : "This machine");
    table_columns(&table, "<|<|<|<");
    topology_each (cluster, topology) {
        caches.size = 0;
        for (size_t i = 0; i < BOARD_CACHE_COUNT; i++)
            append_size(&caches, cache_names[i],
                        board->clusters.items[cluster - topology->clusters].caches[i]);
        append_size(&caches, "lines of", topology->board.line_size);
        table_cell(&table, "CPUs %s", cluster->cpus_text);
        table_text(&table, cluster->core.name);
        table_text(&table, cluster->pmu_name ?: "no PMU");
        table_text(&table, buffer_text(&caches));
    }
    table_print(&table, out);
    vec_each (quirk, &topology->board.quirks)
        text_print_labelled(out, "  Note: ", *quirk);
    if (!topology->pmu_count)
        text_print_labelled(out, "  Note: ", topology_no_pmu_remedy(topology));
    fputc('\n', out);
}

static void append_part(struct buffer *text, const char *prefix, const char *part)
{
    if (*part)
        buffer_print(text, "%s%s%s", text->size ? "; " : "", prefix, part);
}

static void append_description(const struct topology *topology, const struct catalogue_entry *entry,
                               struct buffer *text)
{
    unsigned everywhere = (1U << topology->cluster_count) - 1;
    const char *prefix = "on CPUs ";

    append_part(text, "", entry->same_as);
    append_part(text, "", entry->meaning);
    append_part(text, "also ", entry->alias);
    append_part(text, "", entry->note);
    append_part(text, "MISSING: ", entry->missing);
    topology_each (cluster, topology) {
        if (entry->clusters != everywhere &&
            (entry->clusters >> (cluster - topology->clusters) & 1)) {
            buffer_print(text, "%s%s%s", *prefix != ',' && text->size ? "; " : "", prefix,
                         cluster->cpus_text);
            prefix = ",";
        }
    }
}

static void print_kind(const struct catalogue *catalogue, enum catalogue_kind kind, bool *is_first,
                       FILE *out)
{
    AUTO_FREE_WITH(table_free) struct table table = {.indent = "  "};
    AUTO_FREE struct buffer text = {0};

    table_columns(&table, "<|<|<");
    vec_each (entry, &catalogue->entries) {
        if (entry->kind != kind)
            continue;
        text.size = 0;
        append_description(catalogue->topology, entry, &text);
        table_text(&table, entry->name);
        table_colour(&table, *entry->missing ? COLOUR_DIM : COLOUR_BOLD);
        table_text(&table, kind == CATALOGUE_METRIC ? entry->groups : entry->code);
        table_text(&table, buffer_text(&text));
        if (kind == CATALOGUE_METRIC && *entry->code) {
            table_text(&table, "");
            table_text(&table, "");
            table_cell(&table, "= %s", entry->code);
            table_colour(&table, COLOUR_DIM);
        }
    }
    if (table_row_count(&table)) {
        fprintf(out, "%s%s:\n", *is_first ? "" : "\n", headings[kind]);
        table_print(&table, out);
        *is_first = false;
    }
}

void catalogue_print(const struct catalogue *catalogue, FILE *out)
{
    bool is_first = true;

    for (enum catalogue_kind kind = 0; kind < CATALOGUE_KIND_COUNT; kind++)
        print_kind(catalogue, kind, &is_first, out);
}

void catalogue_print_names(const struct catalogue *catalogue, FILE *out)
{
    vec_each (entry, &catalogue->entries) {
        bool is_first = entry == catalogue->entries.items;

        if (is_first || strcmp(entry[-1].name, entry->name) != 0) {
            fputs(is_first ? "" : " ", out);
            text_print(out, entry->name);
        }
    }
    fputc('\n', out);
}

static void add_entry(struct json *json, const struct topology *topology,
                      const struct catalogue_entry *entry)
{
    const char *const texts[][2] = {
        {"name", entry->name},
        {"kind", catalogue_kind_words[entry->kind]},
        {"alias", entry->alias},
        {entry->kind == CATALOGUE_METRIC ? "formula" : "code", entry->code},
        {"same_as", entry->same_as},
        {"meaning", entry->meaning},
        {"note", entry->note},
        {"reason", entry->missing},
    };
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE string_vec groups = {0};

    json_object(json, NULL);
    json->compact = true;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (*texts[i][1])
            json_string(json, texts[i][0], texts[i][1]);
    }
    json_bool(json, "supported", !*entry->missing);
    json_array(json, "clusters");
    topology_each (cluster, topology) {
        if (entry->clusters >> (cluster - topology->clusters) & 1)
            json_string(json, NULL, cluster->label);
    }
    json_end(json);
    if (entry->kind == CATALOGUE_METRIC) {
        text_split_words(entry->groups, &arena, &groups);
        json_strings(json, "groups", &groups);
    }
    json_end(json);
    json->compact = false;
}

void catalogue_print_json(const struct catalogue *catalogue, const struct stat_result *board,
                          FILE *out)
{
    struct json json;

    json_begin_document(&json, out, SCHEMA);
    stat_json_add_board(&json, board);
    json_strings(&json, "quirks", &catalogue->topology->board.quirks);
    for (int is_metric = 0; is_metric < 2; is_metric++) {
        json_array(&json, is_metric ? "metrics" : "events");
        vec_each (entry, &catalogue->entries) {
            if ((entry->kind == CATALOGUE_METRIC) == is_metric)
                add_entry(&json, catalogue->topology, entry);
        }
        json_end(&json);
    }
    json_end(&json);
}
