#include "record/events/metric_events.h"

#include "base/text.h"
#include "hardware/formula.h"

/* Why one of the named events cannot be sampled on the cluster, or NULL. */
static const char *find_obstacle(struct event_list *events, const struct cluster *cluster,
                                 const string_vec *names)
{
    AUTO_FREE_WITH(event_list_free) struct event_list trial = {.topology = events->topology};
    const char *obstacle = NULL;
    struct error failure;

    vec_each (name, names) {
        if (strcmp(*name, METRIC_SECONDS) == 0 || strcmp(*name, METRIC_CPU_SECONDS) == 0)
            obstacle = "it is a rate over time, which only stat measures";
        else if (event_list_parse(&trial, *name, &failure) != 0)
            obstacle = arena_string(&events->arena, failure.cause);
    }
    vec_each (event, &trial.events) {
        vec_each (encoding, &event->encodings) {
            if (encoding->unsupported && encoding->cluster == cluster - events->topology->clusters)
                obstacle = arena_string(&events->arena, encoding->unsupported);
        }
    }
    return obstacle;
}

static bool has_event(const struct event_list *events, const char *name)
{
    return vec_any(event, &events->events,
                   !event->modifiers[0] && event->canonical && strcmp(event->canonical, name) == 0);
}

/* Appends the events of the first formula that can be sampled. Returns why none can, or NULL. */
static const char *add_metric(struct event_list *events, const struct cluster *cluster,
                              const struct metric *metric, string_vec *needed)
{
    const char *obstacle = metric->missing ?: "this core has no formula for it";

    vec_each (formula, &metric->formulas) {
        AUTO_FREE string_vec names = {0};

        metric_formula_events(&cluster->core, *formula, &events->arena, &names);
        if (!(obstacle = find_obstacle(events, cluster, &names))) {
            vec_append(needed, &names);
            break;
        }
    }
    return obstacle;
}

static int add_word(struct event_list *events, const char *word, string_vec *needed,
                    struct error *err)
{
    struct suggestion suggestion = {.typed = word};
    const char *obstacle = NULL;
    bool has_added = false;

    topology_each (cluster, events->topology) {
        vec_each (metric, &cluster->core.metrics) {
            suggestion_offer(&suggestion, metric->name);
            if (metric_matches(metric, word)) {
                const char *cause = add_metric(events, cluster, metric, needed);

                has_added |= !cause;
                obstacle = obstacle ?: cause;
            }
        }
    }
    if (has_added)
        return 0;
    if (obstacle) {
        error_set(err, ENOENT, "cannot sample the metric %s: %s", word, obstacle);
        return error_remedy(err, "`perch list metric` shows what this board can give.");
    }
    error_usage(err, "unknown metric %s", word);
    if (suggestion.best)
        error_remedy(err, "Did you mean %s?", suggestion.best);
    return -EINVAL;
}

static void add_events(struct event_list *events, const string_vec *names, bool only_cycles)
{
    struct error ignored;

    vec_each (name, names) {
        bool is_cycles = strcmp(*name, "cpu_cycles") == 0 || strcmp(*name, "cycles") == 0;

        if ((is_cycles || !only_cycles) && !has_event(events, *name))
            event_list_parse(events, *name, &ignored);
    }
}

int metric_events_add(struct event_list *events, const string_vec *lists, struct error *err)
{
    AUTO_FREE string_vec needed = {0};
    int status = 0;

    vec_each (list, lists) {
        AUTO_FREE char *copy = string_copy(*list);
        char *rest = copy;

        for (char *word; !status && (word = strsep(&rest, ", "));)
            status = *word ? add_word(events, word, &needed, err) : 0;
    }
    /* Cycles come first, since a view of one event shows the first. */
    add_events(events, &needed, true);
    add_events(events, &needed, false);
    return status;
}
