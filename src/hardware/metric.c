#include "hardware/metric.h"

#include <math.h>
#include <strings.h>

bool metric_matches(const struct metric *metric, const char *word)
{
    for (const char *group = metric->groups; *group; group += strspn(group, " ")) {
        size_t length = strcspn(group, " ");

        if (strncasecmp(group, word, length) == 0 && !word[length])
            return true;
        group += length;
    }
    return strcasecmp(metric->name, word) == 0 || strcasecmp(word, "all") == 0;
}

bool metric_fit(const struct metric *metric, double *value)
{
    /* Counts that are read moments apart may stray a little. */
    const double slack = 0.05;

    if (strcmp(metric->unit, "%") != 0)
        return true;
    if (fabs(*value - 0.5) > 0.5 + slack)
        return false;
    *value = fmin(fmax(*value, 0), 1);
    return true;
}

struct rating metric_step(const struct metric *metric, double value)
{
    vec_each (step, &metric->steps) {
        bool is_first = step == metric->steps.items;

        if (step == vec_last(&metric->steps) ||
            (is_first ? value < step->limit : value <= step->limit))
            return step->rating;
    }
    return (struct rating){0};
}

struct rating metric_rate(const struct metric *metric, double value)
{
    return metric_qualify(metric, metric_step(metric, value));
}

struct rating metric_qualify(const struct metric *metric, struct rating rating)
{
    if (rating.level == RATING_GOOD && metric->confirmed_by.count)
        return (struct rating){"inconclusive", RATING_NONE};
    return rating;
}

const char *rating_level_name(enum rating_level level)
{
    static const char *const names[] = {NULL, "good", "fair", "poor", "severe"};

    return names[level];
}

struct number_text metric_format(const char *unit, double value)
{
    const char *suffix = "";

    if (strcmp(unit, "%") == 0) {
        value *= 100;
        suffix = "%";
    } else if (strcmp(unit, "B/s") == 0) {
        suffix = value >= 1e9 ? " GB/s" : " MB/s";
        value /= value >= 1e9 ? 1e9 : 1e6;
    } else if (strcmp(unit, "GHz") == 0) {
        suffix = " GHz";
    }
    return format_short("%.*f%s", value > 0 && value < 0.1 ? 3 : 2, value, suffix);
}
