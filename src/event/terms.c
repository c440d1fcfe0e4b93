#include "event/terms.h"

#include <linux/perf_event.h>

#include "base/text.h"
#include "kernel/sysfs.h"

__attribute__((nonnull)) static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
    if (strcmp(name, "config") == 0)
        return &attr->config;
    if (strcmp(name, "config1") == 0)
        return &attr->config1;
    return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* `format` is like "config:0-7,32-35": the value's bits go, lowest first, to those places. */
static int deposit(const struct terms *terms, const char *key, char *format, uint64_t value,
                   struct error *err)
{
    __u64 *word = config_word(terms->attr, strsep(&format, ":"));
    struct cpu_list bits;

    if (!word || !format || !cpu_list_parse(format, &bits) || cpu_list_next(&bits, 63) >= 0)
        return error_set(err, EOPNOTSUPP,
                         "the format of %s's term '%s' is not one that perch knows",
                         terms->pmu_name, key);
    cpu_list_each (bit, &bits) {
        *word = (*word & ~(1ULL << bit)) | (value & 1) << bit;
        value >>= 1;
    }
    if (value)
        return error_usage(err, "the value of '%s' does not fit in its %zu bits", key,
                           cpu_list_count(&bits));
    return 0;
}

static int refuse_term(const struct terms *terms, const char *key, struct error *err)
{
    struct event_list *list = terms->list;
    struct suggestion suggestion = {.typed = key};
    AUTO_FREE string_vec names = {0};

    sysfs_list(list->topology->root, &list->arena, &names, PMU_DIRECTORY "/%s/format",
               terms->pmu_name);
    pmu_list_events(list->topology->root, terms->pmu_name, &list->arena, &names);
    vec_each (name, &names)
        suggestion_offer(&suggestion, *name);
    error_usage(err, "the PMU %s has no event or term '%s'", terms->pmu_name, key);
    if (suggestion.best)
        error_remedy(err, "Did you mean %s?", suggestion.best);
    return -ENOENT;
}

static int apply_field(const struct terms *terms, const char *term, struct error *err)
{
    char *text = arena_string(&terms->list->arena, term);
    const char *key = text_trim(strsep(&text, "="));
    struct perf_event_attr *attr = terms->attr;
    __u64 *word = config_word(attr, key);
    uint64_t value = 1;
    char format[128];

    text = text ? text_trim(text) : NULL;
    if (text && *text && strcmp(key, "name") == 0) {
        terms->event->name = text;
        return 0;
    }
    if (text && !number_parse_u64(text, &value))
        return error_usage(err, "the term '%s' takes a number, not '%s'", key, text);
    if (word) {
        *word = value;
    } else if (sysfs_read(terms->list->topology->root, format, sizeof(format),
                          PMU_DIRECTORY "/%s/format/%s", terms->pmu_name, key)) {
        return deposit(terms, key, format, value, err);
    } else if (strcmp(key, "period") == 0 || strcmp(key, "freq") == 0) {
        attr->freq = key[0] == 'f';
        attr->sample_period = value;
    } else if (text && strcmp(key, "event") == 0) {
        attr->config = value; /* Old kernels have no format/. */
    } else {
        return refuse_term(terms, key, err);
    }
    return 0;
}

static void read_scale(const struct terms *terms, const char *event)
{
    char text[64];

    if (sysfs_read(terms->list->topology->root, text, sizeof(text),
                   PMU_DIRECTORY "/%s/events/%s.scale", terms->pmu_name, event))
        number_parse_double(text, &terms->event->scale);
    if (sysfs_read(terms->list->topology->root, text, sizeof(text),
                   PMU_DIRECTORY "/%s/events/%s.unit", terms->pmu_name, event))
        terms->event->unit = arena_string(&terms->list->arena, text);
}

int terms_apply(const struct terms *terms, const char *term, struct error *err)
{
    char definition[256];
    char *rest = definition;
    int status = 0;

    if (!sysfs_read(terms->list->topology->root, definition, sizeof(definition),
                    PMU_DIRECTORY "/%s/events/%s", terms->pmu_name, term))
        return apply_field(terms, term, err);
    read_scale(terms, term);
    while (rest && !status) {
        const char *field = strsep(&rest, ",");

        /* A question mark is for the user to fill in, with a later term. */
        if (!text_ends_with(field, "=?"))
            status = apply_field(terms, field, err);
    }
    return status;
}

bool terms_has_event(const char *root, const char *pmu_name, const char *name)
{
    return pmu_name && !strchr(name, '.') &&
           sysfs_exists(root, PMU_DIRECTORY "/%s/events/%s", pmu_name, name);
}
