#include "profile/entry_metrics.h"

#include "base/number.h"
#include "hardware/formula.h"

#define ALL_CORES UINT64_MAX

/* Of an event's weight: a ratio is left out if more was sampled while another event was paused. */
#define LARGEST_UNPAIRED_SHARE 0.1

enum {
    MOST_ARM_COUNTERS = 7 /* on nearly every core */
};

/* A series as a formula sees it. */
struct operand {
    const char *name; /* NULL if it is none of the core's events */
    unsigned scope;   /* user, kernel or both: a ratio across scopes would be wrong */
    bool is_cycles;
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
    return arch ? arch->generic_core : "generic";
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
                                 const struct capture_event *source)
{
    const struct core_event *event = core_find_spelling(core, series->canonical ?: series->name);
    const struct perf_event_attr *attr = &source->attr;

    return (struct operand){event && series->samples ? event->name : NULL,
                            (unsigned)attr->exclude_user << 1 | attr->exclude_kernel,
                            capture_event_is_cycles(source)};
}

/* Drops an event that did not count on every kind of core that ran: its count is too low. */
static struct operand *list_operands(const struct core *core, const struct profile *profile,
                                     const struct capture *capture)
{
    struct operand *operands = memory_alloc(profile->series.count, sizeof(*operands));
    AUTO_FREE uint64_t *covered = memory_alloc(profile->series.count, sizeof(*covered));
    AUTO_FREE_WITH(intern_free) struct intern kinds = {0};
    uint64_t busy = 0;

    vec_each (entry, &capture->events) {
        const struct capture_event *event = *entry;
        uint64_t cores = cores_of(event, &kinds);
        bool has_samples = event->index < profile->series_of_event.count &&
                           profile->series_of_event.items[event->index];

        for (size_t i = 0; i < profile->series.count; i++) {
            if (strcmp(profile->series.items[i].name, event->name) != 0)
                continue;
            operands[i] = operand_of(core, &profile->series.items[i], event);
            covered[i] |= cores;
            busy |= operands[i].name && has_samples && cores != ALL_CORES ? cores : 0;
        }
    }
    for (size_t i = 0; i < profile->series.count; i++) {
        if (busy & ~covered[i])
            operands[i].name = NULL;
    }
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
            found->needs_cycles |= operand->is_cycles;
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
    AUTO_FREE string_vec events = {0};
    struct metric_value trial;

    metric_formula_events(core, formula, &core->arena, &events);
    found.counts = arena_alloc(&core->arena, events.count * sizeof(*found.counts));

    bool is_usable = events.count > 1;

    vec_each (event, &events)
        is_usable = is_usable && find_operand(operands, count, *event, &found);
    /* A formula that also needs the elapsed time fails here. */
    if (is_usable && metric_formula_evaluate(core, formula, found.counts, events.count, &trial))
        vec_push(&metrics->metrics, found);
    else
        vec_free(&found.series);
    return found.series.count;
}

/* Other recorders do not note multiplexing, so infer it from having more events than counters. */
static bool must_have_taken_turns(const struct core *core, const struct capture *capture,
                                  const struct operand *operands, size_t count)
{
    size_t core_events = 0;

    for (size_t i = 0; i < count; i++)
        core_events += operands[i].name != NULL;
    return !capture->note_version && core->is_arm && core_events > MOST_ARM_COUNTERS &&
           !(capture->events.items[0]->attr.sample_type & PERF_SAMPLE_READ);
}

void entry_metrics_init(struct entry_metrics *metrics, const struct profile *profile,
                        const struct capture *capture)
{
    *metrics = (struct entry_metrics){.took_turns = capture_fact(capture, FACT_EVENTS_TAKE_TURNS)};
    if (profile->series.count < 2 || metrics->took_turns)
        return;
    core_load(&metrics->core, choose_core(profile, capture));

    AUTO_FREE struct operand *operands = list_operands(&metrics->core, profile, capture);

    metrics->took_turns =
        must_have_taken_turns(&metrics->core, capture, operands, profile->series.count);
    if (metrics->took_turns)
        return;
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

/*
 * While cycles are paused, leaving out the other events' samples keeps a ratio right. But the
 * pauses may take more of one function's time than of another's, so that would skew a sum of
 * several.
 */
static enum metric_outcome count_operand(const struct sampled_metric *metric, uint32_t series,
                                         struct metric_samples samples, double *count)
{
    struct tally tally = samples.by_series[series];
    struct paused_weights paused =
        samples.paused ? samples.paused[series] : (struct paused_weights){0};
    uint64_t left_out = metric->needs_cycles ? paused.without_cycles : 0;
    uint64_t doubtful = paused.unpaired + (samples.is_uniform ? 0 : left_out);

    *count = (double)(tally.weight - left_out);
    if (tally.samples < METRIC_LEAST_SAMPLES)
        return METRIC_TOO_FEW_SAMPLES;
    if ((double)doubtful > *count * LARGEST_UNPAIRED_SHARE ||
        (double)tally.samples * (1 - share_of(left_out, tally.weight)) < METRIC_LEAST_SAMPLES)
        return METRIC_THROTTLED;
    return METRIC_HAS_VALUE;
}

enum metric_outcome entry_metrics_value(const struct entry_metrics *metrics, size_t index,
                                        struct metric_samples samples, double *value)
{
    const struct sampled_metric *metric = &metrics->metrics.items[index];
    enum metric_outcome outcome = METRIC_HAS_VALUE;
    struct metric_value result;

    for (size_t i = 0; i < metric->series.count; i++) {
        enum metric_outcome own =
            count_operand(metric, metric->series.items[i], samples, &metric->counts[i].value);

        outcome = MAX(outcome, own);
    }
    if (outcome != METRIC_HAS_VALUE)
        return outcome;
    if (!metric_formula_evaluate(&metrics->core, metric->formula, metric->counts,
                                 metric->series.count, &result))
        return METRIC_TOO_FEW_SAMPLES;
    *value = result.value;
    return METRIC_HAS_VALUE;
}

uint64_t entry_metrics_safe_samples(const struct profile *profile)
{
    AUTO_FREE uint64_t *paused = memory_alloc(profile->series.count + 1, sizeof(*paused));
    double most = METRIC_LEAST_SAMPLES;

    for (size_t row = 0; row < profile->paused.count; row++)
        paused[profile->rows.items[row].key.series] +=
            profile->paused.items[row].without_cycles + profile->paused.items[row].unpaired;
    for (size_t i = 0; i < profile->series.count; i++) {
        const struct series *series = &profile->series.items[i];

        most = MAX(most, share_of(paused[i], series->weight) * (double)series->samples /
                             LARGEST_UNPAIRED_SHARE);
    }
    return (uint64_t)most;
}
