#include "feature/stat/stat_data.h"

#include <math.h>

#include "base/text.h"
#include "view/text/prometheus.h"

struct row_start {
    double time_s;
    const char *scope;
    const char *part;
};

void stat_data_print_csv_heading(FILE *out)
{
    fputs("time_s,scope,part,kind,name,value,unit,status,share,spread,rating,remark\n", out);
}

static void print_number(FILE *out, double value)
{
    if (isfinite(value))
        fprintf(out, "%.15g", value);
    fputc(',', out);
}

static void print_text(FILE *out, const char *text, char end)
{
    text_print_csv(out, text ?: "", ",");
    fputc(end, out);
}

static void print_row(const struct row_start *start, const char *kind, const struct figure *figure,
                      FILE *out)
{
    bool has_value = figure_has_value(figure);
    const char *mode = figure->is_user_only ? "user mode only" : "";
    AUTO_FREE char *remark =
        string_format("%s%s%s", mode, *mode && figure->note ? "; " : "", figure->note ?: "");

    print_number(out, start->time_s);
    print_text(out, start->scope, ',');
    print_text(out, start->part, ',');
    print_text(out, kind, ',');
    print_text(out, figure->name, ',');
    print_number(out, figure->value);
    print_text(out, figure_file_unit(figure), ',');
    print_text(out, figure_status_name(figure->status), ',');
    print_number(out, has_value ? figure->share : NAN);
    print_number(out, figure_spread(figure));
    print_text(out, figure->rating.word, ',');
    print_text(out, has_value ? remark : figure->reason, '\n');
}

static void print_rows(const struct row_start *start, const struct figures *figures, FILE *out)
{
    vec_each (event, &figures->events)
        print_row(start, "event", event, out);
    vec_each (metric, &figures->metrics)
        print_row(start, "metric", metric, out);
}

void stat_data_print_csv(const struct stat_result *result, double time_s, FILE *out)
{
    const struct figure *times[] = {&result->elapsed, &result->user, &result->system};
    const struct row_start total = {time_s, "total", ""};

    print_rows(&total, &result->total, out);
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        if (figure_has_value(times[i]))
            print_row(&total, "time", times[i], out);
    }
    vec_each (part, &result->parts)
        print_rows(&(struct row_start){time_s, result_part_words[part->kind], part->name},
                   &part->figures, out);
}

/* Parts have families of their own, so that summing a family never counts anything twice. */
struct family {
    const char *name;
    const char *help;
    bool is_metric;
    bool is_share;
};

static const struct family families[] = {
    {"event", "What the event counted while it was measured, in its unit.", false, false},
    {"event_measured_ratio", "The share of the time for which the event was on a counter.", false,
     true},
    {"metric", "A figure derived from the events, in its unit.", true, false},
};

static void print_samples(const struct family *family, const char *name,
                          const struct result_part *part, const struct figures *figures, FILE *out)
{
    vec_each (figure, figures_set(figures, family->is_metric)) {
        const struct prometheus_label labels[] = {
            {part ? result_part_words[part->kind] : "", part ? part->name : NULL},
            {family->is_metric ? "metric" : "event", figure->name},
            {"unit", *figure->unit && !family->is_share ? figure_file_unit(figure) : NULL},
            {"mode", figure->is_user_only ? "user" : NULL},
        };

        if (figure_has_value(figure))
            prometheus_sample(out, name, labels, COUNT_OF(labels),
                              family->is_share ? figure->share : figure->value);
    }
}

static void print_family(const struct family *family, const struct stat_result *result, FILE *out)
{
    char name[64];

    snprintf(name, sizeof(name), "perch_stat_%s", family->name);
    prometheus_family(out, name, PROMETHEUS_GAUGE, family->help);
    print_samples(family, name, NULL, &result->total, out);
    vec_each (part, &result->parts) {
        snprintf(name, sizeof(name), "perch_stat_%s_%s", result_part_words[part->kind],
                 family->name);
        if (part == result->parts.items || part[-1].kind != part->kind)
            prometheus_family(out, name, PROMETHEUS_GAUGE, family->help);
        print_samples(family, name, part, &part->figures, out);
    }
}

static void print_gauge(FILE *out, const char *name, const char *help, double value)
{
    if (isnan(value))
        return;
    prometheus_family(out, name, PROMETHEUS_GAUGE, help);
    prometheus_sample(out, name, NULL, 0, value);
}

void stat_data_print_prometheus(const struct stat_result *result, FILE *out)
{
    const struct prometheus_label labels[] = {{"target", result->target},
                                              {"bound", result->verdict.bound}};

    prometheus_family(out, "perch_stat_info", PROMETHEUS_GAUGE,
                      "What was measured, and what bounds it.");
    prometheus_sample(out, "perch_stat_info", labels, COUNT_OF(labels), 1);
    print_gauge(out, "perch_stat_elapsed_seconds", "For how long it was measured.",
                result->elapsed.value);
    print_gauge(out, "perch_stat_user_seconds", "The command's CPU time in user mode.",
                result->user.value);
    print_gauge(out, "perch_stat_system_seconds", "The command's CPU time in the kernel.",
                result->system.value);
    for (size_t i = 0; i < COUNT_OF(families); i++)
        print_family(&families[i], result, out);
}
