#include "count/figure.h"

#include <math.h>

struct figure figure_missing(const char *name, const char *unit, enum figure_status status,
                             const char *reason)
{
    return (struct figure){
        .name = name, .unit = unit, .status = status, .value = NAN, .reason = reason};
}

void figure_set_missing(struct figure *figure, enum figure_status status, const char *reason)
{
    figure->status = status;
    figure->reason = reason;
    figure->value = NAN;
}

void figure_set_value(struct figure *figure, double value, double share)
{
    figure->status = share < 1 ? FIGURE_ESTIMATED : FIGURE_COUNTED;
    figure->reason = NULL;
    figure->value = value;
    figure->share = share;
}

bool figure_is_count(const struct figure *event)
{
    return !*event->unit || strcmp(event->unit, "bytes") == 0 || strcmp(event->unit, "ns") == 0;
}

const char *figure_absence_text(const struct figure *figure)
{
    return figure->status == FIGURE_UNSUPPORTED ? "<not supported>" : "<not counted>";
}

const char *figure_status_name(enum figure_status status)
{
    static const char *const names[] = {"counted", "estimated", "not_counted", "unsupported"};

    return names[status];
}

const char *figure_file_unit(const struct figure *figure)
{
    return strcmp(figure->unit, "%") == 0 ? FIGURE_FRACTION_UNIT : figure->unit;
}

const struct figure *figure_find(const figure_vec *figures, const char *name)
{
    return vec_find(figure, figures, strcmp(figure->name, name) == 0);
}

const struct figure *figures_cycles(const struct figures *figures)
{
    return vec_find(event, &figures->events,
                    strncmp(event->name, "cycles", strlen("cycles")) == 0 ||
                        strstr(event->title ?: event->name, "cpu_cycles"));
}

double figure_spread(const struct figure *figure)
{
    double runs = (double)figure->repeats.count;
    double squares = 0;

    if (runs < 2)
        return figure->has_stated_spread ? figure->stated_spread : NAN;
    vec_each (value, &figure->repeats)
        squares += (*value - figure->value) * (*value - figure->value);
    return squares > 0 ? sqrt(squares / (runs - 1) / runs) / fabs(figure->value) : 0;
}

/* A metric with `confirmed_by` is rated good only if one of those metrics is good too. */
static struct rating confirm(const figure_vec *metrics, const struct figure *figure)
{
    vec_each (name, &figure->metric->confirmed_by) {
        const struct figure *other = figure_find(metrics, *name);

        if (!figure_has_value(other) || !other->metric)
            continue;

        enum rating_level level = metric_step(other->metric, other->value).level;

        if (level >= RATING_POOR)
            return (struct rating){"understated", RATING_FAIR};
        if (level == RATING_GOOD)
            return metric_step(figure->metric, figure->value);
    }
    return metric_rate(figure->metric, figure->value);
}

static void excuse(const figure_vec *metrics, struct figure *figure)
{
    const struct figure *excuse = figure_find(metrics, figure->metric->excused_by);

    if (figure->rating.level >= RATING_POOR && figure_has_value(excuse) &&
        excuse->rating.level == RATING_GOOD)
        figure->rating = (struct rating){"heavy but cached", RATING_FAIR};
}

void figures_rate(struct figures *figures)
{
    vec_each (figure, &figures->metrics) {
        figure->rating = (struct rating){0};
        if (!figure_has_value(figure) || !figure->metric)
            continue;
        figure->rating = metric_step(figure->metric, figure->value);
        if (figure->rating.level == RATING_GOOD)
            figure->rating = confirm(&figures->metrics, figure);
    }
    vec_each (figure, &figures->metrics) {
        if (figure->metric && figure->metric->excused_by)
            excuse(&figures->metrics, figure);
    }
}

void figure_add_run(struct figure *sum, const struct figure *run)
{
    double runs = (double)sum->repeats.count + 1;
    struct figure before = *sum;
    double total = 0;

    *sum = *run;
    sum->repeats = before.repeats;
    sum->runs_elsewhere = before.runs_elsewhere;
    vec_push(&sum->repeats, run->value);
    if (runs == 1)
        return;
    vec_each (value, &sum->repeats)
        total += *value;
    sum->value = total / runs;
    sum->status = MAX(before.status, run->status);
    sum->share = before.share + (run->share - before.share) / runs;
    sum->running_ns = before.running_ns + (run->running_ns - before.running_ns) / runs;
}

/* Such a run counts as zero, or the clusters' means would add up to more than the total's. */
static void add_runs_elsewhere(struct figure *sum)
{
    while (figure_has_value(sum) && sum->runs_elsewhere) {
        struct figure nothing = *sum;

        nothing.value = nothing.running_ns = 0;
        figure_add_run(sum, &nothing);
        sum->runs_elsewhere--;
    }
}

static void add_run(figure_vec *sum, const figure_vec *run)
{
    for (size_t i = 0; i < run->count; i++) {
        if (i == sum->count)
            vec_push(sum, run->items[i])->repeats = (typeof(run->items->repeats)){0};
        if (figure_has_value(&run->items[i]))
            figure_add_run(&sum->items[i], &run->items[i]);
        else if (run->items[i].ran_elsewhere)
            sum->items[i].runs_elsewhere++;
        add_runs_elsewhere(&sum->items[i]);
    }
}

void figures_add_run(struct figures *sum, const struct figures *run)
{
    add_run(&sum->events, &run->events);
    add_run(&sum->metrics, &run->metrics);
    figures_rate(sum);
}

void figures_free(struct figures *figures)
{
    vec_each (figure, &figures->events)
        vec_free(&figure->repeats);
    vec_each (figure, &figures->metrics)
        vec_free(&figure->repeats);
    vec_free(&figures->events);
    vec_free(&figures->metrics);
}
