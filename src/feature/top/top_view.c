#include "feature/top/top_view.h"

#include <strings.h>

#include "view/capture_quality.h"
#include "view/durations.h"
#include "view/phrases.h"
#include "view/text/report_advice.h"
#include "view/text/report_json.h"
#include "view/text/report_text.h"

enum {
    TOP_SCHEMA = 1
};

struct listing_line top_headline(const struct figures *figures, struct arena *arena)
{
    struct listing_line line = {0};
    struct coloured_text *part = line.parts;

    vec_each (figure, &figures->metrics) {
        const char *rating = figure->rating.word;

        /* The meter derives more metrics than fit in 80 columns. */
        if (figure->status == FIGURE_UNSUPPORTED ||
            !strstr(HEADLINE_METRICS ",ghz", figure->name) || part == line.parts + LINE_PARTS)
            continue;

        const char *gap = part == line.parts ? "" : "   ";
        bool says_its_name =
            figure_has_value(figure) && strcasecmp(figure->name, figure->unit) == 0;

        *part = (struct coloured_text){
            says_its_name ? gap : arena_format(arena, "%s%s ", gap, figure->name), COLOUR_PLAIN};
        part[1] = (struct coloured_text){"-", COLOUR_DIM};
        if (figure_has_value(figure))
            part[1] = (struct coloured_text){
                arena_format(arena, rating ? "%s (%s)" : "%s",
                             metric_format(figure->unit, figure->value).text, rating),
                rating_colour(figure->rating)};
        part += 2;
    }
    return line;
}

static void print_headline(const struct figures *figures, FILE *out)
{
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    struct listing_line line = top_headline(figures, &arena);

    if (line.parts[0].text) {
        fputs("# ", out);
        listing_line_print(&line, out);
    }
}

void top_print_snapshot(const struct top_snapshot *snapshot, FILE *out)
{
    const struct report *report = snapshot->report;
    const struct source *source = snapshot->source;

    fprintf(out, "# At %.1f s, %s", (double)snapshot->elapsed_ns / NS_PER_S, snapshot->target);
    vec_each (series, &report->profile->series) {
        if (report->options.is_side_by_side || series == report_series(report))
            fprintf(out, "; %s: %s", series->name, format_counted(series->samples, "sample").text);
    }
    fputc('\n', out);
    if (snapshot->figures)
        print_headline(snapshot->figures, out);
    quality_print_lost(out, "# ", source->totals.samples, source->totals.lost);
    quality_print_stacks(out, "# ", snapshot->quality, &source->capture.modules);
    report_print_throttling(report, out);
    fputs("#\n", out);
    report_print_table(report, &(struct report_layout){0}, out);
    fputc('\n', out);
}

static void write_headline(const struct figures *figures, struct json *json)
{
    vec_each (figure, &figures->metrics) {
        json_object(json, figure->name);
        json_double(json, "value", figure->value);
        if (figure_has_value(figure))
            json_string(json, "rating", figure->rating.word);
        else
            json_string(json, "reason", figure->reason);
        json_end(json);
    }
}

void top_write_json(const struct top_snapshot *snapshot, FILE *out)
{
    const struct source *source = snapshot->source;
    struct json json;

    json_begin_document(&json, out, TOP_SCHEMA);
    json_seconds(&json, "elapsed_s", snapshot->elapsed_ns);
    json_u64(&json, "samples", source->totals.samples);
    json_u64(&json, "lost", source->totals.lost);
    quality_write_stacks(&json, snapshot->quality, &source->capture.modules);
    json_object(&json, "headline");
    if (snapshot->figures)
        write_headline(snapshot->figures, &json);
    json_end(&json);
    report_write_table(snapshot->report, &json);
    json_end(&json);
}
