#include "count/import/rating.h"

#include <math.h>

#include "count/import/perf_event_name.h"
#include "hardware/formula.h"

#define TASK_CLOCK "task-clock"
#define NEGLIGIBLE_SHARE 0.02

/* An event under the name that formulas know it by. */
struct operand {
    const char *name;
    enum counted_mode mode;
    const struct figure *figure;
};

/* The total, or one part. */
struct rater {
    struct stat_result *result;
    struct figures *figures;
    const struct core *core;
    VEC(struct operand) operands;
    double cpu_s;
};

static const char *keep(const struct rater *rater, const char *text)
{
    return text ? arena_string(&rater->result->arena, text) : NULL;
}

static void list_operands(struct rater *rater, bool is_system_wide)
{
    vec_each (event, &rater->figures->events) {
        struct perf_event_name name = perf_event_name_split(event->name, &rater->result->arena);
        const struct core_event *row = perf_event_name_find(&name, rater->core);

        if (name.is_clock && figure_has_value(event))
            rater->cpu_s = event->value / 1000;
        /* On a whole CPU the clock runs when it is idle, too. */
        if (row || (name.is_clock && !is_system_wide))
            vec_push(&rater->operands, (struct operand){row ? row->name : TASK_CLOCK,
                                                        row ? name.mode : MODE_ALL, event});
    }
}

/* Finds the event in that mode, preferring one with a value. NULL if it is not listed. */
static const struct figure *find_operand(const struct rater *rater, const char *name,
                                         enum counted_mode mode)
{
    const struct stat_result *result = rater->result;
    /* Without time in the kernel, all counts are of user mode. */
    bool is_all_user = result->system.value < NEGLIGIBLE_SHARE * result->user.value;
    const struct figure *found = NULL;

    vec_each (operand, &rater->operands) {
        bool fits = operand->mode == mode ||
                    (is_all_user && mode == MODE_USER && operand->mode == MODE_ALL);

        if (fits && strcmp(operand->name, name) == 0 && !figure_has_value(found))
            found = operand->figure;
    }
    return found;
}

/* Changes `figure` only if every event of the formula is listed in that mode, counted or not. */
static bool try_formula(const struct rater *rater, const char *formula, const string_vec *names,
                        enum counted_mode mode, struct figure *figure)
{
    AUTO_FREE struct named_count *counts = memory_alloc(names->count + 2, sizeof(*counts));
    const struct figure *missing = NULL;
    struct metric_value result;
    double share = 1;
    bool is_user_only = false;

    counts[0] = (struct named_count){METRIC_SECONDS, rater->result->elapsed.value};
    counts[1] = (struct named_count){METRIC_CPU_SECONDS, mode == MODE_ALL ? rater->cpu_s : NAN};
    for (size_t i = 0; i < names->count; i++) {
        const struct figure *operand = find_operand(rater, names->items[i], mode);

        if (!operand)
            return false;
        counts[i + 2] = (struct named_count){names->items[i], operand->value};
        missing = missing ?: figure_has_value(operand) ? NULL : operand;
        share = fmin(share, operand->share);
        is_user_only |= operand->is_user_only;
    }
    if (missing) {
        figure_set_missing(
            figure, missing->status,
            arena_format(&rater->result->arena, "needs %s: %s", missing->name, missing->reason));
        return true;
    }
    if (!metric_formula_evaluate(rater->core, formula, counts, names->count + 2, &result))
        return false;
    if (metric_fit(figure->metric, &result.value)) {
        figure_set_value(figure, result.value, share);
        figure->is_user_only = is_user_only;
    } else {
        figure_set_missing(figure, FIGURE_NOT_COUNTED, "its counts contradict each other");
    }
    return true;
}

/* Sets *figure. False if the input lists the events of none of the metric's formulas. */
static bool derive(const struct rater *rater, const struct metric *metric, struct figure *figure)
{
    AUTO_FREE string_vec names = {0};
    bool is_listed = false;

    *figure = (struct figure){.name = keep(rater, metric->name),
                              .unit = keep(rater, metric->unit),
                              .metric = metric,
                              .status = metric->missing ? FIGURE_UNSUPPORTED : FIGURE_NOT_COUNTED,
                              .value = NAN,
                              .reason = keep(rater, metric->missing)
                                            ?: "its events are not among the counts",
                              .note = keep(rater, core_metric_note(rater->core, metric))};
    vec_each (formula, &metric->formulas) {
        names.count = 0;
        metric_formula_events(rater->core, *formula, &rater->result->arena, &names);
        for (enum counted_mode mode = 0; mode < MODE_COUNT && !figure_has_value(figure); mode++)
            is_listed |= try_formula(rater, *formula, &names, mode, figure);
    }
    return is_listed;
}

/* The event to sample for the metric: the first that leads one of its formulas and was counted. */
static const char *lead_event(const struct rater *rater, const struct metric *metric)
{
    AUTO_FREE string_vec names = {0};

    vec_each (formula, &metric->formulas) {
        names.count = 0;
        metric_formula_events(rater->core, *formula, &rater->result->arena, &names);
        for (enum counted_mode mode = 0; mode < MODE_COUNT && names.count; mode++) {
            if (figure_has_value(find_operand(rater, names.items[0], mode)))
                return keep(rater, names.items[0]);
        }
    }
    return NULL;
}

static void add_to_total(struct rater *rater, double cpus_utilized)
{
    vec_each (metric, &rater->core->metrics) {
        struct figure figure;

        if (figure_find(&rater->figures->metrics, metric->name))
            continue;

        bool is_listed = derive(rater, metric, &figure);

        if (strcmp(metric->name, "cpus_utilized") == 0 && !figure_has_value(&figure) &&
            cpus_utilized >= 0)
            figure_set_value(&figure, cpus_utilized, 1);
        if (figure_has_value(&figure) ||
            (!rater->result->verdict.summary && (is_listed || metric_matches(metric, "default"))))
            vec_push(&rater->figures->metrics, figure);
    }
}

/* A part has the same metrics as the total, in the same order. */
static void add_to_part(struct rater *rater)
{
    const figure_vec *all = &rater->result->total.metrics;

    for (size_t i = rater->figures->metrics.count; i < all->count; i++) {
        const struct metric *metric = core_find_metric(rater->core, all->items[i].name);
        struct figure figure = figure_missing(all->items[i].name, all->items[i].unit,
                                              FIGURE_UNSUPPORTED, "this core has no such metric");

        if (metric)
            derive(rater, metric, &figure);
        vec_push(&rater->figures->metrics, figure);
    }
}

static void rate(const struct rater *rater)
{
    double busy_s = isnan(rater->cpu_s) ? rater->result->elapsed.value : rater->cpu_s;

    vec_each (figure, &rater->figures->metrics) {
        figure->metric = core_find_metric(rater->core, figure->name);
        figure->running_ns = isnan(busy_s) ? INFINITY : busy_s * NS_PER_S * figure->share;
        if (figure->metric) {
            figure->title = keep(rater, figure->metric->title);
            figure->lead_event = lead_event(rater, figure->metric);
        }
    }
    figures_rate(rater->figures);
    /* Nothing may point into the core once it is freed. */
    vec_each (figure, &rater->figures->metrics) {
        figure->rating.word = keep(rater, figure->rating.word);
        figure->metric = NULL;
    }
}

/* From cycles that were counted in more than one mode. */
static void find_kernel_share(const struct rater *rater)
{
    const char *name = core_find_event(rater->core, "cycles")->name;
    double cycles[MODE_COUNT];

    for (enum counted_mode mode = 0; mode < MODE_COUNT; mode++) {
        const struct figure *operand = find_operand(rater, name, mode);

        cycles[mode] = operand ? operand->value : NAN;
    }

    double all =
        isnan(cycles[MODE_ALL]) ? cycles[MODE_USER] + cycles[MODE_KERNEL] : cycles[MODE_ALL];
    double kernel = isnan(cycles[MODE_KERNEL]) ? all - cycles[MODE_USER] : cycles[MODE_KERNEL];

    if (kernel > 0 && all > 0 && !figure_has_value(&rater->result->system))
        rater->result->kernel_share = fmin(kernel / all, 1);
}

static void rate_figures(struct stat_result *result, struct figures *figures,
                         const struct core *core, bool is_system_wide, double cpus_utilized)
{
    struct rater rater = {result, figures, core, .cpu_s = NAN};

    list_operands(&rater, is_system_wide);
    if (figures == &result->total) {
        add_to_total(&rater, is_system_wide ? NAN : cpus_utilized);
        find_kernel_share(&rater);
    } else {
        add_to_part(&rater);
    }
    rate(&rater);
    vec_free(&rater.operands);
}

void rating_apply(struct stat_result *result, const struct verdict_context *context,
                  double cpus_utilized)
{
    const struct result_cluster *busiest = stat_result_busiest_cluster(result);
    AUTO_FREE_WITH(core_free) struct core main_core = {0};

    core_load(&main_core, busiest ? busiest->core : "");
    rate_figures(result, &result->total, &main_core, context->is_system_wide, cpus_utilized);
    vec_each (part, &result->parts) {
        const struct result_cluster *cluster = stat_result_cluster_of(result, part);
        AUTO_FREE_WITH(core_free) struct core own_core = {0};

        if (cluster)
            core_load(&own_core, cluster->core);
        rate_figures(result, &part->figures, cluster ? &own_core : &main_core,
                     context->is_system_wide, NAN);
    }
    verdict_decide(result, context);
}
