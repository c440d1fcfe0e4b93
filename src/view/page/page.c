#include "view/page/page.h"

#include "base/text.h"
#include "view/export/pack.h"
#include "view/page/markup.h"
#include "view/text/finding_views.h"
#include "view/text/heap_figures.h"
#include "view/text/host/finding_sources.h"
#include "view/text/host/layout_views.h"

#define LEAST_TYPE_SHARE 0.01

static const char *const scripts[] = {
    "search.js",     "page_format.js", "page_model.js",   "page_overview.js", "page_timeline.js",
    "page_flame.js", "page_calls.js",  "page_metrics.js", "page_code.js",     "page_heap.js",
    "page_check.js", "page_data.js",   "page.js",
};

static void write_heap(const struct heap_profile *heap, struct json *json)
{
    json_object(json, "heap");
    json_bool(json, "estimated", heap->sample_interval);
    heap_write_figures(json, heap, heap->totals);
    heap_write_timeline(json, heap);
    json_end(json);
}

static void write_check(const struct page *page, struct json *json)
{
    AUTO_FREE_WITH(finding_list_free) struct finding_list list = {0};

    finding_list_read(&list, page->heap);
    if (page->annotated)
        finding_sources_quote(&list, &page->source_maps);
    json_object(json, "check");
    finding_list_write_json(&list, true, json);
    json_end(json);
}

static void write_layout(const struct page *page, struct json *json)
{
    AUTO_FREE_WITH(data_reader_free)
    struct data_reader reader = {.symbolizer = page->profile->stacks->symbolizer};
    AUTO_FREE_WITH(data_profile_free) struct data_profile data = {0};
    uint32_t series = data_profile_best_series(page->profile, page->series);

    if (!series_has_accesses(&page->profile->series.items[series]))
        return;
    data_profile_build(&data, page->profile, series, &reader);
    json_object(json, "layout");
    layout_write_json(&data, &(struct layout_choice){.least_share = LEAST_TYPE_SHARE}, json);
    json_end(json);
}

/* A '<' could end the script element that holds the text, and JSON has it only in strings. */
static void print_data(const struct page *page, struct buffer *numbers, FILE *out)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    struct json json = {.out = memory_check(open_memstream(&text, &size)), .compact = true};

    json_object(&json, NULL);
    page_write_capture(page, &json);
    if (page->stat)
        page_write_stat(page->stat, &json);
    if (page->heap->largest)
        write_heap(page->heap, &json);
    if (capture_is_of_check(&page->replay->capture))
        write_check(page, &json);
    if (page->profile->timeline.count) { /* only a check may have none */
        page_write_samples(page, &json, numbers);
        page_write_metrics(page, &json);
        page_write_code(page, &json);
        if (page->annotated)
            write_layout(page, &json);
    }
    json_end(&json);

    bool is_whole = !ferror(json.out);

    memory_check(fclose(json.out) == 0 && is_whole ? text : NULL);
    for (char *rest = text; rest;) {
        fputs(strsep(&rest, "<"), out);
        if (rest)
            fputs("\\u003c", out);
    }
}

/* Prints the numbers gzipped, in base64. */
static void print_numbers(const struct buffer *numbers, FILE *out)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    AUTO_FREE struct buffer packed = {0};

    pack_gzip(&packed, numbers);
    for (size_t start = 0; start < packed.size; start += 3) {
        size_t size = MIN(packed.size - start, 3);
        uint32_t bits = 0;

        for (size_t i = 0; i < size; i++)
            bits |= (uint32_t)packed.bytes[start + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            putc_unlocked(i <= size ? digits[bits >> (18 - 6 * i) & 63] : '=', out);
    }
}

void page_write(const struct page *page, FILE *out)
{
    const char *rest = markup_asset("page.html");
    AUTO_FREE struct buffer numbers = {0};

    for (const char *slot; (slot = strstr(rest, "{{")); rest = strstr(slot, "}}") + 2) {
        fwrite(rest, 1, (size_t)(slot - rest), out);
        if (text_starts_with(slot, "{{title}}")) {
            markup_print(out, page->title);
        } else if (text_starts_with(slot, "{{style}}")) {
            fputs(markup_asset("page.css"), out);
        } else if (text_starts_with(slot, "{{data}}")) {
            print_data(page, &numbers, out);
        } else if (text_starts_with(slot, "{{numbers}}")) {
            print_numbers(&numbers, out);
        } else if (text_starts_with(slot, "{{script}}")) {
            for (size_t i = 0; i < COUNT_OF(scripts); i++)
                fputs(markup_asset(scripts[i]), out);
        }
    }
    fputs(rest, out);
}
