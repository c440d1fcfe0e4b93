#include "count/aggregate.h"

#include <math.h>

#include "hardware/formula.h"

#define NOT_THERE "nothing ran on the CPUs that count it"

/* Less of the time than this on cores that lack a metric does not spoil its total. */
#define NEGLIGIBLE_SHARE 0.01

static bool is_selected(const struct value_table *table, int cluster)
{
    const struct value_filter *filter = &table->filter;

    return cluster == NO_CLUSTER ||
           ((filter->cluster < 0 || filter->cluster == cluster) &&
            (!filter->cpus || cpu_list_has(&table->topology->clusters[cluster].cpus,
                                           cpu_list_next(filter->cpus, -1))));
}

/* Time on CPUs that no PMU covers. The other clusters' counts are scaled up over it. */
static double uncovered_time(const struct value_table *table)
{
    double time = 0;

    for (size_t i = 0; i < table->topology->cluster_count; i++)
        time += table->topology->clusters[i].pmu_name ? 0 : table->time_on[i];
    return time;
}

static void set_value(struct figure *figure, double value, double running, double eligible)
{
    figure_set_value(figure, value, eligible > 0 ? MIN(1, running / eligible) : 1);
    figure->running_ns = running;
}

/* Why an encoding has no count, or NULL. */
static const char *failure_of(const struct plan *plan, const struct event *event,
                              const struct event_encoding *encoding, enum figure_status *status)
{
    bool follows_tasks = event->kind != EVENT_UNCORE && encoding->attr.type != EVENT_DURATION_TYPE;

    if (plan->missed_work && follows_tasks && !encoding->unsupported) {
        *status = FIGURE_NOT_COUNTED;
        return plan->missed_work;
    }
    *status = encoding->is_refused ? FIGURE_NOT_COUNTED : FIGURE_UNSUPPORTED;
    return encoding->unsupported ?: encoding->doubt;
}

/* Whether permissions or --all-user kept the kernel out. A clock event counts it regardless. */
static bool leaves_kernel_out(const struct plan *plan, const struct event_encoding *encoding)
{
    bool is_clock = encoding->attr.type == PERF_TYPE_SOFTWARE &&
                    (encoding->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
                     encoding->attr.config == PERF_COUNT_SW_TASK_CLOCK);
    bool was_asked = plan->modes == PLAN_ALL_USER && encoding->attr.exclude_kernel &&
                     !(encoding->changes & PERF_ALL_MODES) &&
                     encoding->attr.type < EVENT_DURATION_TYPE;

    return ((encoding->changes & PERF_USER_ONLY) || was_asked) && !is_clock;
}

static const char *no_turn(const struct value_table *table)
{
    return table->plan->has_other_users
               ? "it had no turn on the counters that other users of the PMU leave free: stop "
                 "them, or run for longer"
               : "it never had a turn on a counter: run for longer, or use --no-multiplex";
}

/* What a generic or raw name became, on each kind of core if they differ. */
static const char *describe_event(const struct value_table *table, const struct event *event)
{
    AUTO_FREE struct buffer text = {0};

    vec_each (encoding, &event->encodings) {
        if (encoding->cluster == NO_CLUSTER || encoding->unsupported)
            continue;

        const struct core *core = &table->topology->clusters[encoding->cluster].core;
        const struct core_event *row = core_find_event(core, encoding->canonical);
        const char *became = row && row->by_kernel ? row->meaning : encoding->canonical;

        if (!strstr(event->name, became) && !strstr(buffer_text(&text), became))
            buffer_print(&text, "%s%s", text.size ? " or " : "", became);
    }
    return text.size ? plan_text(table->plan, "%s", buffer_text(&text)) : NULL;
}

static struct figure sum_event(const struct value_table *table, size_t index)
{
    const struct event *event = &table->plan->list.events.items[index];
    struct figure figure = {.name = event->name,
                            .unit = event->unit,
                            .title = describe_event(table, event),
                            .is_from_wildcard = event->is_from_wildcard,
                            .is_implied = index >= table->plan->own_events};
    struct scaled_count total = {0};
    size_t counted_on = 0;
    bool has_failed = false;

    figure_set_missing(&figure, FIGURE_NOT_COUNTED, NOT_THERE);
    vec_each (encoding, &event->encodings) {
        enum figure_status status;
        const char *failure = failure_of(table->plan, event, encoding, &status);
        struct scaled_count sum = value_table_scale_alone(table, index, encoding->cluster);

        if (!is_selected(table, encoding->cluster))
            continue;
        if (failure) {
            bool has_pmu = encoding->cluster != NO_CLUSTER &&
                           table->topology->clusters[encoding->cluster].pmu_name;

            if (!has_failed || has_pmu)
                figure_set_missing(&figure, status, failure);
            has_failed = true;
            if (has_pmu && table->time_on[encoding->cluster] > 0)
                figure.note = "leaves out the cores that lack it";
        } else if (sum.was_opened) {
            counted_on++;
            figure.was_restricted |= (encoding->changes & PERF_USER_ONLY) != 0;
            figure.is_user_only |= leaves_kernel_out(table->plan, encoding);
            total.count += scaled_count_total(&sum);
            total.covered += sum.covered > 0 ? sum.eligible : 0;
            total.eligible += sum.eligible;
            total.running += sum.running;
        }
    }
    if (!counted_on) {
        figure.note = NULL;
        return figure;
    }

    bool is_everywhere =
        event->kind != EVENT_CORE || table->filter.cpus ||
        (table->filter.cluster < 0 && counted_on == table->topology->cluster_count);

    if (event->kind == EVENT_CORE && has_failed && !figure.note)
        total.eligible += uncovered_time(table);
    figure.ran_elsewhere = total.eligible <= 0 && !is_everywhere;
    if (total.running > 0 || (total.eligible <= 0 && is_everywhere))
        set_value(&figure, round(scaled_count_total(&total)) * event->scale, total.running,
                  total.eligible);
    else
        figure_set_missing(&figure, FIGURE_NOT_COUNTED,
                           total.eligible > uncovered_time(table) ? no_turn(table) : NOT_THERE);
    return figure;
}

/* A metric on one cluster. */
struct cluster_metric {
    struct figure figure;
    double weight;
    double eligible;
};

static void evaluate(const struct core *core, const struct plan_formula *formula,
                     const struct named_count *counts, size_t count, struct cluster_metric *local)
{
    struct figure *figure = &local->figure;
    struct metric_value result;

    if (!metric_formula_evaluate(core, formula->text, counts, count, &result)) {
        figure_set_missing(figure, FIGURE_NOT_COUNTED, "the count to divide by is zero");
    } else if (!metric_fit(formula->metric, &result.value)) {
        figure_set_missing(figure, FIGURE_NOT_COUNTED, "its counts contradict each other");
    } else {
        set_value(figure, result.value, figure->running_ns, local->eligible);
        local->weight = result.weight;
    }
}

/*
 * A ratio normally uses only the time in which all its events were counted together. But if one
 * event of a main metric was counted throughout, scaling the other by time is more accurate: cycles
 * and misses follow the time more closely than they follow the instructions.
 */
static bool scales_events_apart(const struct value_table *table, const struct plan_metric *metric,
                                int cluster)
{
    const event_numbers *inputs = &metric->on[cluster].inputs;
    bool has_exact = false;

    if (!metric->is_main || metric->is_global)
        return false;

    struct scaled_count together = value_table_scale(table, inputs->items[0], cluster, inputs);

    vec_each (input, inputs) {
        struct scaled_count alone = value_table_scale_alone(table, *input, cluster);

        has_exact |= alone.running >= alone.eligible;
    }
    return !together.was_opened || (has_exact && together.running < together.eligible);
}

static struct cluster_metric sum_metric_on(const struct value_table *table,
                                           const struct plan_metric *metric, int cluster)
{
    const struct plan_formula *formula = &metric->on[cluster];
    const struct core *core = &table->topology->clusters[cluster].core;
    struct plan *plan = table->plan;
    struct cluster_metric local = {.figure = {.name = metric->name, .unit = ""},
                                   .eligible = table->time_on[cluster]};
    struct figure *figure = &local.figure;
    AUTO_FREE struct named_count *counts = memory_alloc(formula->inputs.count + 2, sizeof(*counts));
    size_t count = 0;
    struct scaled_count lead = {0};
    bool have_all_run = true;

    figure_set_missing(figure, formula->status, formula->reason);
    if (formula->metric) {
        figure->metric = formula->metric;
        figure->title = formula->metric->title;
        figure->unit = formula->metric->unit;
    }
    if (!formula->metric || !formula->text)
        return local;

    bool is_apart = scales_events_apart(table, metric, cluster);

    vec_each (input, &formula->inputs) {
        const struct event *event = &plan->list.events.items[*input];
        const struct event_encoding *encoding = plan_encoding(plan, *input, cluster);
        enum figure_status status;
        const char *failure = failure_of(plan, event, encoding, &status);
        struct scaled_count sum =
            value_table_scale(table, *input, encoding->cluster,
                              is_apart ? &(event_numbers){input, 1, 1} : &formula->inputs);

        if (!count) {
            figure->lead_event = event->name;
            lead = sum;
        }
        figure->is_user_only |= leaves_kernel_out(plan, encoding);
        if (failure) {
            figure_set_missing(figure, status,
                               failure == plan->missed_work
                                   ? failure
                                   : plan_text(plan, "needs %s: %s", encoding->canonical, failure));
            return local;
        }
        if (!count || strcmp(counts[count - 1].name, encoding->canonical) != 0)
            counts[count++].name = encoding->canonical;
        /* Running counters are read one by one, and a delay between two must not bend a ratio. */
        counts[count - 1].value += scaled_count_total(&sum) * event->scale *
                                   (sum.eligible > 0 ? lead.eligible / sum.eligible : 1);
        have_all_run &= sum.running > 0;
        if (is_apart && sum.eligible > 0)
            lead.running = MIN(lead.running, lead.eligible * (sum.running / sum.eligible));
    }
    counts[count++] = (struct named_count){METRIC_SECONDS, lead.wall / NS_PER_S};
    counts[count++] = (struct named_count){METRIC_CPU_SECONDS, lead.eligible / NS_PER_S};
    local.eligible = lead.eligible;
    figure->running_ns = lead.running;
    figure->note = core_metric_note(core, formula->metric);
    if (have_all_run || (metric->is_global && lead.was_opened && lead.eligible <= 0))
        evaluate(core, formula, counts, count, &local);
    else
        figure_set_missing(figure, FIGURE_NOT_COUNTED,
                           lead.eligible > 0 ? no_turn(table) : NOT_THERE);
    return local;
}

/* Rates add up over clusters. Ratios are averaged by their divisors, giving the ratio of sums. */
static struct figure sum_metric(const struct value_table *table, const struct plan_metric *metric)
{
    /* The clusters where most of the time went, of those with a value and of those without. */
    struct cluster_metric main = {.eligible = -1}, absent = {.eligible = -1};
    double total = 0, weights = 0, running = 0, eligible = 0, lacking = 0;
    bool is_rate = false;

    for (int i = 0; i < (metric->is_global ? 1 : (int)table->topology->cluster_count); i++) {
        if (!metric->is_global && !is_selected(table, i))
            continue;

        struct cluster_metric local = sum_metric_on(table, metric, i);
        bool has_pmu = table->topology->clusters[i].pmu_name != NULL;

        eligible += local.eligible;
        if (!figure_has_value(&local.figure)) {
            lacking += metric->on[i].text || !has_pmu ? 0 : local.eligible;
            absent = local.eligible > absent.eligible ? local : absent;
            continue;
        }
        is_rate = strcmp(local.figure.unit, "B/s") == 0;
        total += local.figure.value * (is_rate ? 1 : local.weight);
        weights += local.weight;
        running += local.figure.running_ns;
        main = local.eligible > main.eligible ? local : main;
    }
    if (main.eligible < 0)
        return absent.figure;
    if (lacking > NEGLIGIBLE_SHARE * eligible) {
        absent.figure.reason = plan_text(
            table->plan, "only some of the cores that ran it have it: %s", absent.figure.reason);
        return absent.figure;
    }
    set_value(&main.figure, is_rate ? total : total / weights, running, eligible);
    return main.figure;
}

void aggregate_values(struct plan *plan, const counter_value_vec *values,
                      struct value_filter filter, struct figures *figures)
{
    AUTO_FREE_WITH(value_table_free) struct value_table table;

    value_table_init(&table, plan, values, filter);
    figures_free(figures);
    for (size_t event = 0; event < plan->list.events.count; event++)
        vec_push(&figures->events, sum_event(&table, event));
    vec_each (metric, &plan->metrics)
        vec_push(&figures->metrics, sum_metric(&table, metric));
    figures_rate(figures);
}
