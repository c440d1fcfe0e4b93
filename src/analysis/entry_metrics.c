#include "analysis/entry_metrics.h"

#define ALL_CORES UINT64_MAX

/* A series as a formula sees it. */
struct operand {
    const char *name; /* NULL if it is none of the core's events */
    unsigned scope;   /* user, kernel or both: a ratio across scopes would be wrong */
};

/* Samples from several kinds of core, or from an unnamed one, take the architecture's metrics. */
static const char *choose_core(const struct profile *profile, const struct capture *capture)
{
    const struct arch_ops *arch = capture_arch(capture);
    const char *core = NULL;
    bool is_mixed = false;

    vec_each (series, &profile->series) {
        if (series->core) {
            is_mixed |= core && strcmp(core, series->core) != 0;
            core = series->core;
        }
    }
    if (core && !is_mixed)
        return core;
    return arch == &arch_arm64 ? "armv8" : arch == &arch_arm ? "armv7" : "generic";
}

/* A bit for the kind of core that an attribute is limited to; all of them if it does not say. */
static uint64_t cores_of(const struct capture_event *event, struct intern *kinds)
{
    const struct perf_event_attr *attr = &event->attr;
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    uint64_t pmu = is_generic ? attr->config >> 32 : attr->type >= PERF_TYPE_MAX ? attr->type : 0;

    if (event->core)
        return 1ULL << intern_string(kinds, event->core) % 64;
    return pmu ? 1ULL << intern_bytes(kinds, &pmu, sizeof(pmu)) % 64 : ALL_CORES;
}

static struct operand operand_of(const struct core *core, const struct series *series,
                                 const struct perf_event_attr *attr)
{
    const struct core_event *event = core_find_spelling(core, series->canonical ?: series->name);

    return (struct operand){event && series->samples ? event->name : NULL,
                            (unsigned)attr->exclude_user << 1 | attr->exclude_kernel};
}

/* An event that was left off a kind of core on which the program ran would give too low a ratio. */
static struct operand *list_operands(const struct core *core, const struct profile *profile,
                                     const struct capture *capture)
{
    struct operand *operands = memory_alloc(profile->series.count, sizeof(*operands));
    AUTO_FREE uint64_t *covered = memory_alloc(profile->series.count, sizeof(*covered));
    struct intern kinds = {0};
    uint64_t busy = 0;

    vec_each (entry, &capture->events) {
        const struct capture_event *event = *entry;
        uint64_t cores = cores_of(event, &kinds);
        bool has_samples = event->index < profile->series_of_event.count &&
                           profile->series_of_event.items[event->index];

        for (size_t i = 0; i < profile->series.count; i++) {
            if (strcmp(profile->series.items[i].name, event->name) != 0)
                continue;
            operands[i] = operand_of(core, &profile->series.items[i], &event->attr);
            covered[i] |= cores;
            busy |= operands[i].name && has_samples && cores != ALL_CORES ? cores : 0;
        }
    }
    for (size_t i = 0; i < profile->series.count; i++) {
        if (busy & ~covered[i])
            operands[i].name = NULL;
    }
    intern_free(&kinds);
    return operands;
}

static bool find_operand(const struct operand *operands, size_t count, const char *event,
                         struct sampled_metric *found)
{
    for (uint32_t series = 0; series < count; series++) {
        const struct operand *operand = &operands[series];

        if (operand->name && strcmp(operand->name, event) == 0 &&
            (!found->series.count || operand->scope == operands[found->series.items[0]].scope)) {
            found->counts[found->series.count] = (struct named_count){event, 1};
            vec_push(&found->series, series);
            return true;
        }
    }
    return false;
}

static bool add_formula(struct entry_metrics *metrics, const struct metric *metric,
                        const char *formula, const struct operand *operands, size_t count)
{
    struct sampled_metric found = {.metric = metric, .formula = formula};
    struct core *core = &metrics->core;
    string_vec events = {0};
    struct metric_value trial;

    metric_formula_events(core, formula, &core->arena, &events);
    found.counts = arena_alloc(&core->arena, events.count * sizeof(*found.counts));

    bool is_usable = events.count > 1;

    vec_each (event, &events)
        is_usable = is_usable && find_operand(operands, count, *event, &found);
    /* One that also needs the time fails here. */
    if (is_usable && metric_formula_evaluate(core, formula, found.counts, events.count, &trial))
        vec_push(&metrics->metrics, found);
    else
        vec_free(&found.series);
    vec_free(&events);
    return found.series.count;
}

void entry_metrics_init(struct entry_metrics *metrics, const struct profile *profile,
                        const struct capture *capture)
{
    *metrics = (struct entry_metrics){0};
    if (profile->series.count < 2 || capture_fact(capture, FACT_EVENTS_TAKE_TURNS))
        return;
    core_load(&metrics->core, choose_core(profile, capture));

    AUTO_FREE struct operand *operands = list_operands(&metrics->core, profile, capture);

    vec_each (metric, &metrics->core.metrics) {
        vec_each (formula, &metric->formulas) {
            if (add_formula(metrics, metric, *formula, operands, profile->series.count))
                break;
        }
    }
}

void entry_metrics_free(struct entry_metrics *metrics)
{
    vec_each (metric, &metrics->metrics)
        vec_free(&metric->series);
    vec_free(&metrics->metrics);
    core_free(&metrics->core);
}

bool entry_metrics_value(const struct entry_metrics *metrics, size_t index,
                         const struct tally *by_series, double *value)
{
    const struct sampled_metric *metric = &metrics->metrics.items[index];
    struct metric_value result;

    for (size_t i = 0; i < metric->series.count; i++) {
        const struct tally *tally = &by_series[metric->series.items[i]];

        if (tally->samples < METRIC_LEAST_SAMPLES)
            return false;
        metric->counts[i].value = (double)tally->weight;
    }
    if (!metric_formula_evaluate(&metrics->core, metric->formula, metric->counts,
                                 metric->series.count, &result))
        return false;
    *value = result.value;
    return true;
}
