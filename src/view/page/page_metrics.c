/* The metrics that the sampled events can give. The page works them out for each selection. */
#include "hardware/formula.h"
#include "profile/entry_metrics.h"
#include "view/page/page.h"

/* Which series each name in the formula stands for, however it is spelt there. */
static void write_operands(const struct core *core, const struct sampled_metric *sampled,
                           struct json *json)
{
    AUTO_FREE char *words = string_copy(sampled->formula);
    char *rest = words;

    json_object(json, "operands");
    for (char *word; (word = strtok_r(rest, " ()*/+", &rest));) {
        const struct core_event *event = core_find_event(core, word);

        for (size_t i = 0; event && i < sampled->series.count; i++) {
            if (strcmp(sampled->counts[i].name, event->name) == 0)
                json_u64(json, word, sampled->series.items[i]);
        }
    }
    json_end(json);
}

static void write_steps(const struct metric *metric, struct json *json)
{
    json_array(json, "steps");
    vec_each (step, &metric->steps) {
        struct rating rating = metric_qualify(metric, step->rating);

        json_object(json, NULL);
        json_double(json, "limit", step->limit);
        json_string(json, "rating", rating.word);
        json_string(json, "level", rating_level_name(rating.level));
        json_end(json);
    }
    json_end(json);
}

void page_write_metrics(const struct page *page, struct json *json)
{
    uint64_t least = entry_metrics_safe_samples(page->profile);
    AUTO_FREE_WITH(entry_metrics_free) struct entry_metrics metrics;

    entry_metrics_init(&metrics, page->profile, &page->replay->capture);
    json_u64(json, "metric_least_samples", least);
    json_bool(json, "is_throttled", least > METRIC_LEAST_SAMPLES);
    json_double(json, METRIC_SLOTS, metrics.core.slots);
    json_array(json, "metrics");
    vec_each (sampled, &metrics.metrics) {
        json_object(json, NULL);
        json_string(json, "name", sampled->metric->name);
        json_string(json, "title", sampled->metric->title);
        json_string(json, "unit", sampled->metric->unit);
        json_string(json, "note", sampled->metric->note);
        json_string(json, "formula", sampled->formula);
        write_operands(&metrics.core, sampled, json);
        write_steps(sampled->metric, json);
        json_end(json);
    }
    json_end(json);
}
