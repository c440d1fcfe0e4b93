#include "feature/stat/stat_perf.h"

#include <math.h>

#include "base/io/json.h"
#include "base/text.h"

/* The metric that is printed beside an event. `unit` is "" if there is none. */
struct shadow {
    double value;
    char unit[48];
    int decimals;
};

struct line {
    const struct stat_perf_style *style;
    double time_s;
    const struct result_part *part; /* NULL for the total */
    const struct figure *event;     /* NULL on a line that only adds a metric */
    struct shadow shadow;
};

/* Scripts look for these words. Any other metric goes by its name. */
static const struct {
    const char *metric;
    const char *unit;
    int decimals;
} perf_units[] = {
    {"ipc", "insn per cycle", 2},
    {"ghz", "GHz", 3},
    {"cpus_utilized", "CPUs utilized", 3},
    {"branch_miss_rate", "of all branches", 2},
    {"frontend_stall_rate", "frontend cycles idle", 2},
    {"backend_stall_rate", "backend cycles idle", 2},
};

static struct shadow shadow_of(const struct figure *metric)
{
    bool is_percent = strcmp(metric->unit, "%") == 0;
    struct shadow shadow = {.value = metric->value * (is_percent ? 100 : 1), .decimals = 3};

    snprintf(shadow.unit, sizeof(shadow.unit), "%s%s", is_percent ? "%  " : "", metric->name);
    for (size_t i = 0; i < COUNT_OF(perf_units); i++) {
        if (strcmp(metric->name, perf_units[i].metric) == 0) {
            snprintf(shadow.unit, sizeof(shadow.unit), "%s", perf_units[i].unit);
            shadow.decimals = perf_units[i].decimals;
        }
    }
    return shadow;
}

/* An event without a metric gets its rate per second of CPU time, if a clock was counted. */
static struct shadow rate_of(const struct figures *figures, const struct figure *event)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    const struct figure *clock =
        figure_find(&figures->events, "task-clock") ?: figure_find(&figures->events, "cpu-clock");
    size_t unit = 0;

    if (!figure_has_value(event) || *event->unit || !figure_has_value(clock) || clock->value <= 0)
        return (struct shadow){0};

    struct shadow rate = {.value = event->value / (clock->value / 1000), .decimals = 3};

    for (; rate.value > 1000 && unit + 1 < COUNT_OF(units); unit++)
        rate.value /= 1000;
    snprintf(rate.unit, sizeof(rate.unit), "%s", units[unit]);
    return rate;
}

static double spread_percent(const struct figure *event)
{
    double spread = figure_spread(event);

    return isfinite(spread) ? 100 * spread : 0;
}

static double running_percent(const struct figure *event)
{
    return figure_has_value(event) ? 100 * event->share : 100;
}

/* perf marks an event that it could count only in user mode. Free the result. */
static char *name_of(const struct figure *event)
{
    const char *mark = strpbrk(event->name, ":/") ? "u" : ":u";

    return string_format("%s%s", event->name, event->was_restricted ? mark : "");
}

static void print_event_fields(const struct line *line, FILE *out)
{
    const struct figure *event = line->event;
    const char *separator = line->style->separator;
    AUTO_FREE char *name = name_of(event);

    if (figure_has_value(event))
        fprintf(out, "%.*f%s", figure_is_count(event) ? 0 : 2, event->value, separator);
    else
        fprintf(out, "%s%s", figure_absence_text(event), separator);
    text_print_csv(out, event->unit, separator);
    fputs(separator, out);
    text_print_csv(out, name, separator);
    fputs(separator, out);
    if (line->style->cgroup) {
        text_print_csv(out, line->style->cgroup, separator);
        fputs(separator, out);
    }
    if (line->style->has_spread)
        fprintf(out, "%.2f%%%s", spread_percent(event), separator);
    fprintf(out, "%.0f%s%.2f%s", event->running_ns, separator, running_percent(event), separator);
}

static void print_separated(const struct line *line, FILE *out)
{
    const struct stat_perf_style *style = line->style;

    if (!isnan(line->time_s))
        fprintf(out, "%16.9f%s", line->time_s, style->separator);
    if (line->part) {
        fputs(line->part->kind == PART_CPU ? "CPU" : "", out);
        text_print_csv(out, line->part->name, style->separator);
        fputs(style->separator, out);
        if (line->part->kind == PART_CORE)
            fprintf(out, "%zu%s", line->part->cpu_count, style->separator);
    }
    if (line->event)
        print_event_fields(line, out);
    for (int i = 0; !line->event && i < 5 + !!style->cgroup + style->has_spread; i++)
        fputs(style->separator, out);
    if (*line->shadow.unit)
        fprintf(out, "%.*f", line->shadow.decimals, line->shadow.value);
    fprintf(out, "%s%s\n", style->separator, line->shadow.unit);
}

static void print_json(const struct line *line, FILE *out)
{
    const struct figure *event = line->event;
    struct json json = {.out = out, .compact = true};

    json_object(&json, NULL);
    if (!isnan(line->time_s))
        json_double(&json, "interval", line->time_s);
    if (line->part)
        json_string(&json, result_part_words[line->part->kind], line->part->name);
    if (line->part && line->part->kind == PART_CORE)
        json_u64(&json, "aggregate-number", line->part->cpu_count);
    if (event) {
        AUTO_FREE char *value = string_format("%f", event->value);
        AUTO_FREE char *name = name_of(event);

        json_string(&json, "counter-value",
                    figure_has_value(event) ? value : figure_absence_text(event));
        json_string(&json, "unit", event->unit);
        json_string(&json, "event", name);
        if (line->style->cgroup)
            json_string(&json, "cgroup", line->style->cgroup);
        if (line->style->has_spread)
            json_double(&json, "variance", spread_percent(event));
        json_u64(&json, "event-runtime", (uint64_t)event->running_ns);
        json_double(&json, "pcnt-running", running_percent(event));
    }
    json_double(&json, "metric-value", line->shadow.value);
    json_string(&json, "metric-unit", line->shadow.unit);
    json_end(&json);
}

static void print_line(const struct line *line, FILE *out)
{
    (line->style->separator ? print_separated : print_json)(line, out);
}

/* The event's first metric shares the event's line. Each further metric has a line of its own. */
static void print_event(struct line line, const struct figures *figures, size_t index, FILE *out)
{
    const struct figure *event = line.event = &figures->events.items[index];

    vec_each (metric, &figures->metrics) {
        if (figure_has_value(metric) && strcmp(metric->lead_event, event->name) == 0) {
            line.shadow = shadow_of(metric);
            print_line(&line, out);
            line.event = NULL;
        }
    }
    line.shadow = rate_of(figures, event);
    if (line.event)
        print_line(&line, out);
}

void stat_perf_print(const struct stat_result *result, const struct stat_perf_style *style,
                     double time_s, FILE *out)
{
    bool is_by_core = result->parts.count && vec_last(&result->parts)->kind == PART_CORE;

    /* perf goes through cores one by one, but through CPUs and threads for each event. */
    vec_each (part, &result->parts) {
        for (size_t i = 0; part->kind == PART_CORE && i < part->figures.events.count; i++)
            print_event((struct line){.style = style, .time_s = time_s, .part = part},
                        &part->figures, i, out);
    }
    for (size_t i = 0; !is_by_core && i < result->total.events.count; i++) {
        struct line line = {.style = style, .time_s = time_s};

        vec_each (part, &result->parts) {
            if (part->kind == PART_CLUSTER)
                continue;
            line.part = part;
            print_event(line, &part->figures, i, out);
        }
        if (!line.part)
            print_event(line, &result->total, i, out);
    }
}
